"""The options that several commands share, in groups that are declared once."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

Data = Annotated[
    Path, Argument(metavar="DATA", help="A long or wide table: CSV or TSV, maybe gzipped.")
]
Output = Annotated[
    Path | None,
    Option("--output", "-o", metavar="FILE", help="Write here (.csv, .tsv, .gz), not to stdout."),
]
Level = Annotated[float, Option(help="The chance that an interval holds a fresh measurement.")]
Rows = Annotated[
    list[str] | None,
    Option(metavar="IDS", help="Only these rows: ids separated by commas. May be repeated."),
]
Completer = Annotated[str, Option(metavar="bayes|dual-graph", help="How to fill.")]


def _option(metavar: str, description: str) -> Any:
    return Option(metavar=metavar, help=description)


class Group:
    """Options that are passed on to the library under their own names, if they are given."""

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}


@dataclass
class Reading(Group):
    row: Annotated[str | None, _option("NAME", "The header of the row ids.")]
    col: Annotated[str | None, _option("NAME", "The header of the column ids.")]
    value: Annotated[str | None, _option("NAME", "The header of the values.")]
    time: Annotated[str | None, _option("NAME", "The header of the times.")]
    layout: Annotated[str | None, _option("long|wide", "The table's layout.")]
    missing: Annotated[list[str] | None, _option("CODE", "A value that means a gap. May repeat.")]


@dataclass
class Fitting(Group):
    effort: Annotated[str | None, _option("quick|normal|best", "How hard to fit; normal.")]
    kind: Annotated[str | None, _option("number|ordinal", "Ordinal keeps to the range seen.")]
    units: Annotated[str | None, _option("same|mixed", "Whether the columns share a unit.")]
    outliers: Annotated[str | None, _option("drop|keep", "For values far off the scale; drop.")]
    rank: Annotated[int | None, _option("N", "The number of factors; from the data.")]
    seed: Annotated[int | None, _option("N", "One seed gives one result; 0.")]
    threads: Annotated[int | None, _option("N", "One for each core, unless given.")]


@dataclass
class Graphs(Group):
    row_graph: Annotated[Path | None, _option("FILE|none", "Edges between rows.")]
    col_graph: Annotated[Path | None, _option("FILE|none", "Edges between columns.")]
    row_features: Annotated[Path | None, _option("FILE", "Features to build a row graph from.")]
    col_features: Annotated[Path | None, _option("FILE", "Likewise for the columns.")]
    alpha: Annotated[float | None, _option("X", "The row graph's weight; 0.1.")]
    beta: Annotated[float | None, _option("X", "The column graph's weight; 0.1.")]

    def given(self) -> dict[str, Any]:
        none = {name for name in ("row_graph", "col_graph") if getattr(self, name) == Path("none")}
        return super().given() | dict.fromkeys(none, False)


@dataclass
class Asking(Group):
    candidates: Annotated[Path | None, _option("FILE", "Cells on offer, maybe with a cost.")]
    targets: Annotated[Path | None, _option("FILE", "The cells that matter.")]
    per_row: Annotated[int | None, _option("N", "The most picks in one row.")]
    until: Annotated[float | None, _option("X", "Stop at this expected error.")]
    remeasure: Annotated[bool | None, Option("--remeasure", help="Allow measured candidates.")]
    goal: Annotated[str | None, _option("cells", "What should be accurate.")]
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
