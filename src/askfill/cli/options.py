"""The options that several commands share, in groups that are declared once."""

import functools
import inspect
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from askfill.completers.registry import COMPLETERS
from askfill.core.errors import InputError
from askfill.samplers.registry import SAMPLERS

Data = Annotated[
    list[Path],
    Argument(metavar="DATA", help="Tables (CSV, xlsx, Parquet; - for stdin), or a saved model."),
]
Output = Annotated[
    Path | None,
    Option("--output", "-o", metavar="FILE", help="Write here: .csv, .tsv, .gz, .parquet, .xlsx."),
]
Level = Annotated[float, Option(help="The chance that an interval holds a fresh measurement.")]
Rows = Annotated[
    list[str] | None,
    Option(metavar="IDS", help="Only these rows: ids separated by commas. May be repeated."),
]
Threads = Annotated[int | None, Option(metavar="N", help="One for each core, unless given.")]
Completer = Annotated[
    str | None,
    Option(metavar="NAME", help=f"{', '.join(COMPLETERS)}. Options may follow: grals:rank=5."),
]
Sampler = Annotated[
    str, Option(metavar="NAME", help=f"{', '.join(SAMPLERS)}. Options may follow: igcs:zeta=3.")
]

# These are for the library's calls themselves, and never for a method.
_ARGUMENTS = ("data", "method", "budget", "samplers", "parts", "client")


def _option(metavar: str, description: str) -> Any:
    return Option(metavar=metavar, help=description)


class Group:
    """Options that are passed on to the library under their own names, if they are given."""

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}

    def _with_none_as_false(self, *names: str) -> dict[str, Any]:
        none = [name for name in names if getattr(self, name) in ("none", ["none"], Path("none"))]
        return Group.given(self) | dict.fromkeys(none, False)


@dataclass
class Reading(Group):
    row: Annotated[list[str] | None, _option("NAME|none", "The header of the row ids.")]
    col: Annotated[
        list[str] | None, _option("NAME", "That of the column ids; drug,dose joins two.")
    ]
    value: Annotated[str | None, _option("NAME", "The header of the values.")]
    time: Annotated[str | None, _option("NAME|none", "The header of the times.")]
    group: Annotated[str | None, _option("NAME|none", "The header of the skills or topics.")]
    id: Annotated[str | None, _option("NAME|none", "The header of the answer ids.")]
    ignore: Annotated[list[str] | None, _option("NAME", "A column to leave out. May repeat.")]
    layout: Annotated[str | None, _option("long|wide", "The table's layout.")]
    header: Annotated[
        bool | None, Option("--header/--no-header", help="Whether the first line is a header.")
    ]
    missing: Annotated[list[str] | None, _option("CODE", "A value that means a gap. May repeat.")]
    dates: Annotated[str | None, _option("dmy|mdy|ymd", "The order in dates like 01/02/2024.")]
    sheet: Annotated[str | None, _option("NAME", "A workbook's sheet, by name or number.")]

    def given(self) -> dict[str, Any]:
        return self._with_none_as_false("row", "time", "group", "id")


@dataclass
class Fitting(Group):
    effort: Annotated[str | None, _option("quick|normal|best", "How hard to fit; normal.")]
    kind: Annotated[str | None, _option("number|ordinal|binary", "What the values are; inferred.")]
    transform: Annotated[str | None, _option("none|log", "Fit the values' logarithms; none.")]
    drift: Annotated[str | None, _option("auto|none", "Whether rows may change in time; auto.")]
    units: Annotated[str | None, _option("same|mixed", "Whether the columns share a unit.")]
    outliers: Annotated[str | None, _option("drop|keep", "For values far off the scale; drop.")]
    rank: Annotated[int | None, _option("N", "The number of factors; from the data.")]
    seed: Annotated[int | None, _option("N", "One seed gives one result; 0.")]
    threads: Threads
    device: Annotated[str | None, _option("cpu|cuda", "bayes, gcmc, nmc: where to compute; cpu.")]
    row_graph: Annotated[Path | None, _option("FILE|none", "Edges between similar rows.")]
    col_graph: Annotated[Path | None, _option("FILE|none", "Edges between similar columns.")]
    row_features: Annotated[Path | None, _option("FILE", "What is known about each row.")]
    col_features: Annotated[Path | None, _option("FILE", "What is known about each column.")]
    col_groups: Annotated[Path | None, _option("FILE", "Each column's skills or topics.")]
    alpha: Annotated[float | None, _option("X", "Graph methods: the row graph's weight.")]
    beta: Annotated[float | None, _option("X", "Graph methods: the column graph's weight.")]

    def given(self) -> dict[str, Any]:
        return self._with_none_as_false("row_graph", "col_graph")


@dataclass
class Completing(Fitting):
    penalty: Annotated[float | None, _option("X", "gmc, grals, imc, lowems: shrinkage; chosen.")]
    tau: Annotated[float | None, _option("X", "svt: the threshold on singular values.")]
    delta: Annotated[float | None, _option("X", "svt: the step size.")]
    epochs: Annotated[int | None, _option("N", "gcmc, nmc: the most passes over the data.")]
    hidden: Annotated[int | None, _option("N", "gcmc, nmc: the width of the hidden layer.")]
    dropout: Annotated[float | None, _option("X", "gcmc, nmc: the share of units dropped.")]
    learning_rate: Annotated[float | None, _option("X", "gcmc, nmc: the step size.")]
    link: Annotated[str | None, _option("logistic|probit", "lowems: from score to chance.")]
    bins: Annotated[int | None, _option("N", "lowems: how many periods time is cut into.")]
    kappa: Annotated[float | None, _option("X", "lowems: how fast the past fades; chosen.")]
    bound: Annotated[float | None, _option("X", "lowems: the largest size of a score.")]
    noise: Annotated[float | None, _option("X", "lowems: the scale of the link.")]
    drifting: Annotated[str | None, _option("rows|cols", "lowems: the side that changes; rows.")]


@dataclass
class Asking(Group):
    candidates: Annotated[Path | None, _option("FILE", "Cells on offer, maybe with a cost.")]
    targets: Annotated[Path | None, _option("FILE", "The cells that matter.")]
    per_row: Annotated[int | None, _option("N", "The most picks in one row.")]
    per_col: Annotated[int | None, _option("N", "The most picks in one column.")]
    max_rows: Annotated[int | None, _option("N", "The most rows with picks.")]
    pending: Annotated[Path | None, _option("FILE", "Cells on order, such as an unfilled sheet.")]
    declined: Annotated[Path | None, _option("FILE", "Cells that got no answer.")]
    chance: Annotated[
        str | None, _option("NAME|learn", "The candidates' column of chances of an answer.")
    ]
    until: Annotated[float | None, _option("X", "Stop at this expected error.")]
    threshold: Annotated[float | None, _option("X", "highest, lowest: what a hit lies beyond.")]
    remeasure: Annotated[bool | None, Option("--remeasure", help="Allow measured candidates.")]
    goal: Annotated[
        str | None, _option("NAME", "cells, row_means, col_means, mastery, highest or lowest.")
    ]
    zeta: Annotated[int | None, _option("N", "igcs: picks on each visit to a block; 1.")]
    q: Annotated[float | None, _option("X", "igcs: the column blocks' share of a sample; 0.5.")]
    bandwidth: Annotated[int | None, _option("N", "pg, gwc, loc: how many smooth modes matter.")]
    slack: Annotated[int | None, _option("N", "pg: nodes kept beyond the bandwidth.")]
    nu: Annotated[float | None, _option("X", "loc: the width of its kernel.")]


def with_groups(function: Callable[..., None]) -> Callable[..., None]:
    """Show each `Group` parameter of a command to Typer as that group's options."""
    keyword = inspect.Parameter.KEYWORD_ONLY
    declared = inspect.signature(function, eval_str=True).parameters.values()
    groups: dict[str, Any] = {p.name: p.annotation for p in declared if is_dataclass(p.annotation)}
    parameters = [p.replace(kind=keyword) for p in declared if p.name not in groups] + [
        inspect.Parameter(option.name, keyword, default=None, annotation=option.type)
        for group in groups.values()
        for option in fields(group)
    ]

    @functools.wraps(function)
    def command(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(*(values.pop(option.name) for option in fields(group)))
        function(**values)

    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {p.name: p.annotation for p in parameters}
    return command


def named_method(text: str | None, options: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """A method's name, and some options with any that follow that name after colons.

    >>> named_method("igcs: zeta=3:q=0.4", {"seed": 1})
    ('igcs', {'seed': 1, 'zeta': 3, 'q': 0.4})
    """
    if text is None:
        return None, options
    name, *own = (part.strip() for part in text.split(":"))
    pairs = [option.partition("=") for option in own]
    if any(not sign or key in _ARGUMENTS for key, sign, _ in pairs):
        raise InputError(f"Cannot read {text!r}. Write the method's options as in igcs:zeta=3.")
    return name, options | {key.replace("-", "_"): _value(given) for key, _, given in pairs}


def named_methods(texts: list[str]) -> list[tuple[str, dict[str, Any]]]:
    """Several, separated by commas."""
    return [named_method(entry, {}) for entry in ",".join(texts).split(",")]


def _value(text: str) -> object:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return {"true": True, "false": False}.get(text.lower(), text)
