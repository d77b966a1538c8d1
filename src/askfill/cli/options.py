"""The options that several commands share, in groups that are declared once."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from click import Argument, Option

from askfill.completers.registry import COMPLETERS
from askfill.core.errors import InputError
from askfill.samplers.registry import SAMPLERS

Given = dict[str, Any]
"""Those of a group's options that were given, under the library's names for them."""

# These are for the library's calls themselves, and never for a method.
_ARGUMENTS = ("data", "method", "budget", "samplers", "parts", "client")


def option(names: str, kind: type, metavar: str, description: str, **more: Any) -> Option:
    """An option that takes a value, under some names that are separated by spaces."""
    return Option(names.split(), type=kind, metavar=metavar, help=description, **more)


def switch(names: str, description: str, default: bool | None = False) -> Option:
    return Option([names], is_flag=True, default=default, help=description)


def paths(name: str, description: str, required: bool = True) -> Argument:
    return Argument([name], required, description, type=Path, nargs=-1)


DATA = paths("data", "Tables (CSV, xlsx, Parquet; - for stdin), or a saved model.")
OUTPUT = option("--output -o", Path, "FILE", "Write here: .csv, .tsv, .gz, .parquet, .xlsx.")
LEVEL = option(
    "--level", float, "X", "The chance that an interval holds a fresh measurement.", default=0.9
)
ROWS = option(
    "--rows",
    str,
    "IDS",
    "Only these rows: ids separated by commas. May be repeated.",
    multiple=True,
)
THREADS = option("--threads", int, "N", "One for each core, unless given.")
COMPLETER = option(
    "--method", str, "NAME", f"{', '.join(COMPLETERS)}. Options may follow: grals:rank=5."
)
SAMPLER = option(
    "--method",
    str,
    "NAME",
    f"{', '.join(SAMPLERS)}. Options may follow: igcs:zeta=3.",
    default="variance",
)

READING = (
    option("--row", str, "NAME|none", "The header of the row ids.", multiple=True),
    option("--col", str, "NAME", "That of the column ids; drug,dose joins two.", multiple=True),
    option("--value", str, "NAME", "The header of the values."),
    option("--time", str, "NAME|none", "The header of the times."),
    option("--group", str, "NAME|none", "The header of the skills or topics."),
    option("--id", str, "NAME|none", "The header of the answer ids."),
    option("--ignore", str, "NAME", "A column to leave out. May repeat.", multiple=True),
    option("--layout", str, "long|wide", "The table's layout."),
    switch("--header/--no-header", "Whether the first line is a header.", None),
    option("--missing", str, "CODE", "A value that means a gap. May repeat.", multiple=True),
    option("--dates", str, "dmy|mdy|ymd", "The order in dates like 01/02/2024."),
    option("--sheet", str, "NAME", "A workbook's sheet, by name or number."),
)
FITTING = (
    option("--effort", str, "quick|normal|best", "How hard to fit; normal."),
    option("--kind", str, "number|ordinal|binary", "What the values are; inferred."),
    option("--transform", str, "none|log", "Fit the values' logarithms; none."),
    option("--drift", str, "auto|none", "Whether rows may change in time; auto."),
    option("--units", str, "same|mixed", "Whether the columns share a unit."),
    option("--outliers", str, "drop|keep", "For values far off the scale; drop."),
    option("--rank", int, "N", "The number of factors; from the data."),
    option("--seed", int, "N", "One seed gives one result; 0."),
    THREADS,
    option("--device", str, "cpu|cuda", "bayes, gcmc, nmc: where to compute; cpu."),
    option("--row-graph", Path, "FILE|none", "Edges between similar rows."),
    option("--col-graph", Path, "FILE|none", "Edges between similar columns."),
    option("--row-features", Path, "FILE", "What is known about each row."),
    option("--col-features", Path, "FILE", "What is known about each column."),
    option("--col-groups", Path, "FILE", "Each column's skills or topics."),
    option("--alpha", float, "X", "Graph methods: the row graph's weight."),
    option("--beta", float, "X", "Graph methods: the column graph's weight."),
)
COMPLETING = (
    *FITTING,
    option("--penalty", float, "X", "gmc, grals, imc, lowems: shrinkage; chosen."),
    option("--tau", float, "X", "svt: the threshold on singular values."),
    option("--delta", float, "X", "svt: the step size."),
    option("--epochs", int, "N", "gcmc, nmc: the most passes over the data."),
    option("--hidden", int, "N", "gcmc, nmc: the width of the hidden layer."),
    option("--dropout", float, "X", "gcmc, nmc: the share of units dropped."),
    option("--learning-rate", float, "X", "gcmc, nmc: the step size."),
    option("--link", str, "logistic|probit", "lowems: from score to chance."),
    option("--bins", int, "N", "lowems: how many periods time is cut into."),
    option("--kappa", float, "X", "lowems: how fast the past fades; chosen."),
    option("--bound", float, "X", "lowems: the largest size of a score."),
    option("--noise", float, "X", "lowems: the scale of the link."),
    option("--drifting", str, "rows|cols", "lowems: the side that changes; rows."),
)
ASKING = (
    option("--candidates", Path, "FILE", "Cells on offer, maybe with a cost."),
    option("--targets", Path, "FILE", "The cells that matter."),
    option("--per-row", int, "N", "The most picks in one row."),
    option("--per-col", int, "N", "The most picks in one column."),
    option("--max-rows", int, "N", "The most rows with picks."),
    option("--pending", Path, "FILE", "Cells on order, such as an unfilled sheet."),
    option("--declined", Path, "FILE", "Cells that got no answer."),
    option("--chance", str, "NAME|learn", "The candidates' column of chances of an answer."),
    option("--until", float, "X", "Stop at this expected error."),
    option("--threshold", float, "X", "highest, lowest: what a hit lies beyond."),
    switch("--remeasure", "Allow measured candidates.", None),
    option("--goal", str, "NAME", "cells, row_means, col_means, mastery, highest or lowest."),
    option("--zeta", int, "N", "igcs: picks on each visit to a block; 1."),
    option("--q", float, "X", "igcs: the column blocks' share of a sample; 0.5."),
    option("--bandwidth", int, "N", "pg, gwc, loc: how many smooth modes matter."),
    option("--slack", int, "N", "pg: nodes kept beyond the bandwidth."),
    option("--nu", float, "X", "loc: the width of its kernel."),
)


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
