"""Wide tables: a line for each row and a column for each column."""

from dataclasses import replace

import numpy as np
import pandas as pd

from askfill.core.errors import InputError
from askfill.data.ids import Ids, Labels, as_labels
from askfill.data.long import Source
from askfill.data.observations import Observations
from askfill.data.roles import is_unnamed, simplified
from askfill.data.table import Gaps, Table
from askfill.data.text_file import TextFile
from askfill.data.wording import option, quoted

_SUMMARIES = ("total", "totals", "grandtotal", "sum", "average", "mean")


def read_wide(source: Source, id_column: int | None, gaps: Gaps) -> Observations:
    """Read a wide table, whose row ids are in `id_column` or else are its index."""
    columns = [k for k in range(len(source.headers)) if k != id_column]
    table = source.load([] if id_column is None else [id_column], columns)
    notes: list[str] = []
    if isinstance(source, TextFile):
        if table.frame.empty:
            raise InputError(f"{source.source} has a header but no lines. Add a line for each row.")
        col_labels = pd.Index(source.headers) if source.has_header else table.frame.columns
        if id_column is not None:
            table, notes = without_summary(table, id_column)
    else:
        col_labels = as_labels(table.frame.columns)
    col_labels = col_labels[columns]
    if col_labels.dtype == object and id_column is not None:
        col_labels = as_labels(col_labels.tolist())
    _check_col_labels(table, col_labels, columns)
    if isinstance(source, TextFile) and id_column is None:
        row_ids, row_name = Ids(pd.RangeIndex(len(table.frame))), ""
    else:
        row_ids, row_name = _row_ids(table, id_column)
    grid = table.numbers(columns, gaps)
    measured = ~np.isnan(grid)
    rows, cols = (positions.astype(np.int32) for positions in np.nonzero(measured))
    return Observations(
        row_ids,
        Ids(col_labels.rename(None)),
        rows,
        cols,
        grid[measured],
        row_name="row" if is_unnamed(row_name) else row_name,
        col_name=str(table.frame.columns.name or "col"),
        source=table.source,
        notes=tuple(notes),
    )


def without_summary(table: Table, id_column: int) -> tuple[Table, list[str]]:
    """A file's table without a last line of totals, and a note if it had one."""
    last_id = str(table.column(id_column).iloc[-1])
    if simplified(last_id) not in _SUMMARIES or len(table.frame) == 1:
        return table, []
    return replace(table, frame=table.frame.iloc[:-1]), [
        f"skipped the last line, {quoted(last_id)}"
    ]


def _row_ids(table: Table, id_column: int | None) -> tuple[Ids, str]:
    if id_column is None:
        index = table.frame.index
        name = str(index.name or "")
        frame = pd.DataFrame({0: as_labels(index)}, index=index)
        table, id_column = Table(table.source, [name or "index"], frame), 0
    else:
        name = table.headers[id_column]
    ids, positions = table.ids(id_column)
    if len(ids) < len(positions):
        line = int(np.argmax(positions != np.arange(len(positions))))
        raise table.refusal(
            line,
            id_column,
            f"the id {quoted(ids.labels[positions[line]])} has a line already, and a wide table "
            f"has one for each row. Rename it, or give repeats as a long table with "
            f"{option('layout', 'long')}",
        )
    return ids, name


def _check_col_labels(table: Table, labels: Labels, columns: list[int]) -> None:
    unnamed = labels.isna() | np.array([not table.headers[k] for k in columns], dtype=bool)
    if unnamed.any():
        raise InputError(
            f"{table.source}: column {columns[unnamed.argmax()] + 1} has no header. "
            "Give it one or remove it."
        )
    if labels.has_duplicates:
        k = int(labels.duplicated().argmax())
        raise InputError(
            f"{table.source}: column {columns[k] + 1} repeats the header {quoted(labels[k])}. "
            "Rename it, or give repeats as a long table."
        )
