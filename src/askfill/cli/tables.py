"""The commands that answer from a table: fill, ask, top and means."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import askfill
from askfill.cli.command import command
from askfill.cli.inputs import Source, read_source
from askfill.cli.options import (
    ASKING,
    COMPLETER,
    COMPLETING,
    DATA,
    FITTING,
    LEVEL,
    OUTPUT,
    READING,
    ROWS,
    SAMPLER,
    Given,
    named_method,
    option,
    paths,
    switch,
)
from askfill.cli.terminal import deliver
from askfill.core.checks import check_share, check_whole
from askfill.core.errors import InputError

if TYPE_CHECKING:
    from askfill.data.ids import Ids
    from askfill.data.observations import Observations


@command(
    DATA,
    option("--cells", Path, "FILE", "Estimate these cells, not every gap."),
    switch("--wide", "Give the whole table, gaps filled, without intervals."),
    LEVEL,
    option("--threshold", float, "X", "Add the chance of a value above this."),
    COMPLETER,
    OUTPUT,
    reading=READING,
    completing=COMPLETING,
)
def fill(
    data: list[Path],
    cells: Path | None,
    wide: bool,
    level: float,
    threshold: float | None,
    method: str | None,
    output: Path | None,
    reading: Given,
    completing: Given,
) -> None:
    """Estimate the unmeasured cells, with intervals."""
    from askfill.api.model import check_fillable
    from askfill.cli.filled_workbook import check_filled_workbook, write_filled_workbook
    from askfill.data.write import is_workbook

    check_share("level", level)
    if cells and wide:
        raise InputError("--wide gives every cell and --cells only some. Choose one.")
    if threshold is not None and wide:
        raise InputError("--wide has no place for the chances of --threshold. Choose one.")
    method, options = named_method(method, completing)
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


@command(
    paths("data", "What is measured so far, or a saved model.", required=False),
    option("--budget -n", float, "N", "How many cells, or how much cost."),
    SAMPLER,
    OUTPUT,
    ROWS,
    asking=ASKING,
    reading=READING,
    fitting=FITTING,
)
def ask(
    data: list[Path],
    budget: float | None,
    method: str,
    output: Path | None,
    rows: list[str],
    asking: Given,
    reading: Given,
    fitting: Given,
) -> None:
    """Choose the cells to measure next.

    The file that -o writes has an empty value column. Fill it in, and pass it beside the data,
    or to askfill tell.
    """
    from askfill.data.orders import check_unanswered, order_sheet

    method, options = named_method(method, asking | fitting)
    source = read_source(data, reading, output, options)
    if output:
        check_unanswered(output)
    options |= {"rows": _ids(rows, source.data.row_ids)}
    picks = askfill.ask(source.whole, budget, method, **options)
    deliver([order_sheet(picks, len(source)) if output else picks], output)


@command(
    DATA,
    option("-k", int, "N", "How many columns for each row.", default=10),
    ROWS,
    switch("--lowest", "Rank from the lowest estimate."),
    LEVEL,
    COMPLETER,
    OUTPUT,
    reading=READING,
    completing=COMPLETING,
)
def top(
    data: list[Path],
    k: int,
    rows: list[str],
    lowest: bool,
    level: float,
    method: str | None,
    output: Path | None,
    reading: Given,
    completing: Given,
) -> None:
    """List each row's best unmeasured columns."""
    check_whole("k", k, 1)
    check_share("level", level)
    method, options = named_method(method, completing)
    source = read_source(data, reading, output, options)
    _with_values(source)
    model = source.model(method, options)
    deliver(
        [model.top(k, rows=_ids(rows, source.data.row_ids), lowest=lowest, level=level)], output
    )


@command(
    DATA,
    option("--by", str, "row|col|row_group", "What to average.", default="row"),
    ROWS,
    option("--cols", str, "IDS", "Only these columns.", multiple=True),
    option("--level", float, "X", "The chance that an interval holds the average.", default=0.9),
    COMPLETER,
    OUTPUT,
    reading=READING,
    completing=COMPLETING,
)
def means(
    data: list[Path],
    by: str,
    rows: list[str],
    cols: list[str],
    level: float,
    method: str | None,
    output: Path | None,
    reading: Given,
    completing: Given,
) -> None:
    """Average each row, column or skill over its measured and unmeasured cells."""
    from askfill.api.means import check_averages

    check_averages(by, level)
    method, options = named_method(method, completing)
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


def _ids(given: list[str], ids: Ids) -> list[str] | None:
    """Ids separated by commas, unless the commas are part of an id."""
    if not given:
        return None
    known = ids.positions(given) >= 0
    parts = ([text] if whole else text.split(",") for text, whole in zip(given, known, strict=True))
    return [label.strip() for labels in parts for label in labels if label.strip()]
