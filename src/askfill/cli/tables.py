"""The commands that answer from a table: fill, ask, top and means."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import askfill
from askfill.cli.inputs import Source, read_source
from askfill.cli.options import (
    Asking,
    Completer,
    Completing,
    Data,
    Fitting,
    Level,
    Output,
    Reading,
    Rows,
    Sampler,
    named_method,
    with_groups,
)
from askfill.cli.terminal import command, deliver
from askfill.core.checks import check_share, check_whole
from askfill.core.errors import InputError

if TYPE_CHECKING:
    from askfill.data.ids import Ids
    from askfill.data.observations import Observations

commands = typer.Typer()


@commands.command()
@with_groups
def fill(
    data: Data,
    reading: Reading,
    completing: Completing,
    cells: Annotated[
        Path | None, Option(metavar="FILE", help="Estimate these cells, not every gap.")
    ] = None,
    wide: Annotated[
        bool, Option("--wide", help="Give the whole table, gaps filled, without intervals.")
    ] = False,
    level: Level = 0.9,
    threshold: Annotated[
        float | None, Option(metavar="X", help="Add the chance of a value above this.")
    ] = None,
    method: Completer = None,
    output: Output = None,
) -> None:
    """Estimate the unmeasured cells, with intervals."""
    from askfill.api.model import check_fillable
    from askfill.cli.filled_workbook import check_filled_workbook, write_filled_workbook
    from askfill.data.write import is_workbook

    with command():
        check_share("level", level)
        if cells and wide:
            raise InputError("--wide gives every cell and --cells only some. Choose one.")
        if threshold is not None and wide:
            raise InputError("--wide has no place for the chances of --threshold. Choose one.")
        method, options = named_method(method, completing.given())
        source = read_source(data, reading, output, options, [cells])
        observations = _with_values(source)
        as_workbook = cells is None and is_workbook(output)
        if cells is None:
            check_fillable(observations)
        if as_workbook:
            check_filled_workbook(observations, wide)
        model = source.model(method, options)
        if cells:
            deliver([model.predict(cells, level=level, threshold=threshold)], output)
        elif output and as_workbook:
            write_filled_workbook(output, model, level, threshold, wide)
        elif wide:
            deliver([model.fill()], output, index=True)
        else:
            deliver(model.predict_gaps(level=level, threshold=threshold), output)


@commands.command()
@with_groups
def ask(
    asking: Asking,
    reading: Reading,
    fitting: Fitting,
    data: Annotated[
        list[Path] | None,
        Argument(metavar="DATA", help="What is measured so far, or a saved model."),
    ] = None,
    budget: Annotated[
        float | None,
        Option("--budget", "-n", metavar="N", help="How many cells, or how much cost."),
    ] = None,
    method: Sampler = "variance",
    output: Output = None,
    rows: Rows = None,
) -> None:
    """Choose the cells to measure next.

    The file that -o writes has an empty value column. Fill it in, and pass it beside the data,
    or to askfill tell.
    """
    from askfill.data.orders import check_unanswered, order_sheet

    with command():
        method, options = named_method(method, asking.given() | fitting.given())
        source = read_source(data, reading, output, options)
        if output:
            check_unanswered(output)
        options |= {"rows": _ids(rows, source.data.row_ids)}
        picks = askfill.ask(source.whole, budget, method, **options)
        deliver([order_sheet(picks, len(source)) if output else picks], output)


@commands.command()
@with_groups
def top(
    data: Data,
    reading: Reading,
    completing: Completing,
    k: Annotated[int, Option("-k", help="How many columns for each row.")] = 10,
    rows: Rows = None,
    lowest: Annotated[bool, Option("--lowest", help="Rank from the lowest estimate.")] = False,
    level: Level = 0.9,
    method: Completer = None,
    output: Output = None,
) -> None:
    """List each row's best unmeasured columns."""
    with command():
        check_whole("k", k, 1)
        check_share("level", level)
        method, options = named_method(method, completing.given())
        source = read_source(data, reading, output, options)
        _with_values(source)
        model = source.model(method, options)
        deliver(
            [model.top(k, rows=_ids(rows, source.data.row_ids), lowest=lowest, level=level)], output
        )


@commands.command()
@with_groups
def means(
    data: Data,
    reading: Reading,
    completing: Completing,
    by: Annotated[str, Option(metavar="row|col|row_group", help="What to average.")] = "row",
    rows: Rows = None,
    cols: Annotated[list[str] | None, Option(metavar="IDS", help="Only these columns.")] = None,
    level: Annotated[float, Option(help="The chance that an interval holds the average.")] = 0.9,
    method: Completer = None,
    output: Output = None,
) -> None:
    """Average each row, column or skill over its measured and unmeasured cells."""
    from askfill.api.means import check_averages

    with command():
        check_averages(by, level)
        method, options = named_method(method, completing.given())
        source = read_source(data, reading, output, options)
        _with_values(source)
        model = source.model(method, options)
        ids = {"rows": _ids(rows, source.data.row_ids), "cols": _ids(cols, source.data.col_ids)}
        deliver([model.means(by, level=level, **ids)], output)


def _with_values(source: Source) -> Observations:
    observations = source.data
    if not len(source):
        raise InputError(
            f"{observations.source} has no measured values to estimate from. "
            "Choose a first batch with askfill ask."
        )
    return observations


def _ids(given: list[str] | None, ids: Ids) -> list[str] | None:
    """Ids separated by commas, unless the commas are part of an id."""
    if not given:
        return None
    known = ids.positions(given) >= 0
    parts = ([text] if whole else text.split(",") for text, whole in zip(given, known, strict=True))
    return [label.strip() for labels in parts for label in labels if label.strip()]
