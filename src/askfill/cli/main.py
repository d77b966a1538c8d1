"""The commands."""

from __future__ import annotations

import atexit
import gc
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

import askfill
from askfill.cli import options as shared
from askfill.cli.terminal import command, deliver, log
from askfill.core.checks import check_level, check_whole
from askfill.core.errors import InputError

if TYPE_CHECKING:
    from askfill.data.observations import Observations

_READING = ("row", "col", "value", "time", "layout", "missing")
_FITTING = ("effort", "kind", "units", "outliers", "rank", "seed", "threads")
_FILES = ("data", "cells", "candidates", "targets")

app = typer.Typer(
    help="Tells you which cells of a table to measure next, and fills in the rest with intervals.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


@app.command()
def fill(
    context: typer.Context,
    data: shared.Data,
    cells: Annotated[
        Path | None, Option(metavar="FILE", help="Estimate these cells, not every gap.")
    ] = None,
    wide: Annotated[
        bool, Option("--wide", help="Give the whole table, gaps filled, without intervals.")
    ] = False,
    level: shared.Level = 0.9,
    output: shared.Output = None,
    row: shared.Row = None,
    col: shared.Col = None,
    value: shared.Value = None,
    time: shared.Time = None,
    layout: shared.Layout = None,
    missing: shared.Missing = None,
    effort: shared.Effort = "normal",
    kind: shared.Kind = None,
    units: shared.Units = None,
    outliers: shared.Outliers = "drop",
    rank: shared.Rank = None,
    seed: shared.Seed = 0,
    threads: shared.Threads = None,
) -> None:
    """Estimate the unmeasured cells, with intervals."""
    from askfill.api.model import check_fillable

    with command():
        check_level(level)
        if cells and wide:
            raise InputError("--wide gives every cell and --cells only some. Choose one.")
        observations = _read_values(context)
        if cells is None:
            check_fillable(observations)
        model = askfill.fit(observations, **_given(context, _FITTING))
        if cells:
            deliver([model.predict(cells, level=level)], output)
        elif wide:
            deliver([model.fill()], output, index=True)
        else:
            deliver(model.predict_gaps(level=level), output)


@app.command()
def ask(
    context: typer.Context,
    data: Annotated[
        Path | None, Argument(metavar="[DATA]", help="What is measured so far, if anything.")
    ] = None,
    budget: Annotated[
        float | None,
        Option("--budget", "-n", metavar="N", help="How many cells, or how much cost."),
    ] = None,
    candidates: Annotated[
        Path | None,
        Option(metavar="FILE", help="The cells that can be measured, maybe with a cost column."),
    ] = None,
    targets: Annotated[Path | None, Option(metavar="FILE", help="The cells that matter.")] = None,
    rows: shared.Rows = None,
    per_row: Annotated[int | None, Option(help="The most picks in one row.")] = None,
    until: Annotated[float | None, Option(help="Stop at this expected error.")] = None,
    remeasure: Annotated[
        bool, Option("--remeasure", help="Allow candidates that are measured already.")
    ] = False,
    goal: Annotated[str, Option(metavar="cells", help="What should be accurate.")] = "cells",
    method: Annotated[str, Option(metavar="variance|random", help="How to choose.")] = "variance",
    output: shared.Output = None,
    row: shared.Row = None,
    col: shared.Col = None,
    value: shared.Value = None,
    time: shared.Time = None,
    layout: shared.Layout = None,
    missing: shared.Missing = None,
    effort: shared.Effort = "normal",
    kind: shared.Kind = None,
    units: shared.Units = None,
    outliers: shared.Outliers = "drop",
    rank: shared.Rank = None,
    seed: shared.Seed = 0,
    threads: shared.Threads = None,
) -> None:
    """Choose the cells to measure next."""
    with command():
        observations = _read(context)
        asking = ("goal", "until", "candidates", "targets", "per_row", "remeasure")
        options = _given(context, asking + _FITTING)
        picks = askfill.ask(observations, budget, method, rows=_ids(rows, observations), **options)
        deliver([picks], output)


@app.command()
def top(
    context: typer.Context,
    data: shared.Data,
    k: Annotated[int, Option("-k", help="How many columns for each row.")] = 10,
    rows: shared.Rows = None,
    lowest: Annotated[bool, Option("--lowest", help="Rank from the lowest estimate.")] = False,
    level: shared.Level = 0.9,
    output: shared.Output = None,
    row: shared.Row = None,
    col: shared.Col = None,
    value: shared.Value = None,
    time: shared.Time = None,
    layout: shared.Layout = None,
    missing: shared.Missing = None,
    effort: shared.Effort = "normal",
    kind: shared.Kind = None,
    units: shared.Units = None,
    outliers: shared.Outliers = "drop",
    rank: shared.Rank = None,
    seed: shared.Seed = 0,
    threads: shared.Threads = None,
) -> None:
    """List each row's best unmeasured columns."""
    with command():
        check_whole("k", k, 1)
        check_level(level)
        model = askfill.fit(_read_values(context), **_given(context, _FITTING))
        deliver([model.top(k, rows=_ids(rows, model.data), lowest=lowest, level=level)], output)


@app.command()
def demo(seed: shared.Seed = 0) -> None:
    """Run the whole loop on a generated table."""
    from askfill.cli.demo import run_demo

    with command():
        check_whole("seed", seed, 0, 2**32 - 1)
        run_demo(seed)


def run() -> None:
    """The program's entry point."""
    # Importing pandas and numba makes many objects and little garbage. Sweeping them again and
    # again, and once more at exit, would take a fifth of a small job's time.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    app(prog_name="askfill")


def _given(context: typer.Context, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: context.params.get(name) for name in names}


def _read(context: typer.Context) -> Observations:
    """Check the output's place, then read the data and say how it was understood."""
    from askfill.data.write import check_output

    check_output(context.params["output"], _given(context, _FILES).values())
    if context.params["data"] is None:
        return askfill.Observations.empty()
    observations = askfill.read(context.params["data"], **_given(context, _READING))
    log.info("%s: %s", observations.source, observations.describe())
    return observations


def _read_values(context: typer.Context) -> Observations:
    observations = _read(context)
    if not len(observations):
        raise InputError(
            f"{observations.source} has no measured values to estimate from. "
            "Choose a first batch with askfill ask."
        )
    return observations


def _ids(given: list[str] | None, data: Observations) -> list[str] | None:
    """Ids separated by commas, unless the commas are part of an id."""
    if not given:
        return None
    known = data.row_ids.positions(given) >= 0
    parts = ([text] if whole else text.split(",") for text, whole in zip(given, known, strict=True))
    return [label.strip() for labels in parts for label in labels if label.strip()]
