"""Wide tables: a line for each row and a column for each column."""

import re
from typing import Any

import numpy as np
import pandas as pd

from askfill.core.arrays import Doubles
from askfill.core.errors import InputError
from askfill.data.formats.dialect import is_summary
from askfill.data.formats.memory import FrameTable
from askfill.data.formats.sheet import Sheet, as_text
from askfill.data.formats.table import Table
from askfill.data.ids import Ids, as_labels
from askfill.data.layouts.assignment import named_columns
from askfill.data.layouts.options import Reading
from askfill.data.layouts.row_ids import find_id_column, first_entries, holds_words
from askfill.data.layouts.totals import ungraded_columns, without_totals
from askfill.data.observations import Observations
from askfill.data.parsing.columns import entries_of, holds_numbers
from askfill.data.parsing.dates import is_date
from askfill.data.parsing.numerals import is_gap, is_value, is_verdict
from askfill.data.roles import ends_in_id, is_unnamed, is_vague, role_of, word_of
from askfill.data.wording import option, quoted

_NOTES = ("note", "notes", "comment", "comments", "remark", "remarks")
_LIKE_A_MEASUREMENT = re.compile(r"[<>~≤≥=$€£ ]*[-+]?[.,]?\d|#")
_ENOUGH_TO_TELL = 20


def read_wide(table: Table, reading: Reading) -> Observations:
    """Read a wide table, whose row ids are in a column, in its index, or are line numbers."""
    for role, names in reading.names.items():
        if names and role not in ("row", "ignore"):
            raise InputError(f"{option(role)} is for long tables. Leave it out for a wide one.")
    if "row" in reading.names:
        id_columns = named_columns(table, "row", reading.names["row"])
    else:
        id_columns = [k for k in [find_id_column(table)] if k is not None]
    if isinstance(table, Sheet):
        table = table.checked("line")
        table = without_totals(table, id_columns[:1]) if id_columns else table
    ignored = named_columns(table, "ignore", reading.names.get("ignore", ()))
    columns = [k for k in range(len(table.headers)) if k not in id_columns and k not in ignored]
    # First, since repeated ids are the sign of a long table, whose other columns are no values.
    row_ids, row_name = _row_ids(table, id_columns)
    columns, grid, beyond = _grid(table, _without_bookkeeping(table, columns), reading)
    if isinstance(table, Sheet) and not table.has_header and _starts_with_counts(grid):
        table.notes.append("the first column counts each line's values")
        columns, grid, beyond = columns[1:], grid[:, 1:], None if beyond is None else beyond[:, 1:]
    col_labels = _col_labels(table, columns)
    cells = np.flatnonzero(~np.isnan(grid))
    rows = cells // max(len(columns), 1)
    cols = cells - rows * len(columns)  # far sooner than a remainder
    left_out = sorted({*range(len(table.headers))} - {*columns, *id_columns})
    return Observations(
        row_ids,
        Ids(col_labels),
        rows.astype(np.int32),
        cols.astype(np.int32),
        grid.take(cells) if grid.flags.c_contiguous else grid[rows, cols],
        clock=reading.clock,
        row_name="row" if is_unnamed(row_name) or not table.has_header else row_name,
        col_name=str((isinstance(table, FrameTable) and table.labels.name) or "col"),
        source=table.source,
        ignored=tuple(table.name([k]) for k in left_out),
        notes=tuple(table.notes),
        beyond=None if beyond is None else beyond[rows, cols],
    )


def _grid(
    table: Table, columns: list[int], reading: Reading
) -> tuple[list[int], Doubles, Doubles | None]:
    """Those of the columns that hold values, the values, and which are bounds."""
    try:
        return columns, *table.measurements(columns, reading.gaps)
    except InputError as error:
        measured = [k for k in columns if not _holds_only_words(table, k, reading)]
        if not 0 < len(columns) - len(measured) <= len(measured):
            remedy = f"If the column holds no values, leave it out with {option('ignore')}."
            raise InputError(f"{error} {remedy}") from None
    return _grid(table, measured, reading)


def _without_bookkeeping(table: Table, columns: list[int]) -> list[int]:
    """A file's columns without its notes, times, further ids and closing totals."""
    if not isinstance(table, Sheet) or not table.has_header:
        return columns

    def is_bookkeeping(k: int) -> bool:
        header = table.headers[k]
        if is_unnamed(header):  # a spacer, or the line numbers that pandas and R write first
            return not k or not len(table.codes(k)[1])
        if header[-1].isdigit():  # as none of the words below does
            return False
        is_time = role_of(header) == "time" and not is_vague(header) and holds_words(table, k)
        return word_of(header) in _NOTES or ends_in_id(header) or is_time

    ungraded = ungraded_columns(table.headers)
    columns = [k for k in columns if k not in ungraded and not is_bookkeeping(k)] or columns
    last = len(columns)
    while last and is_summary(table.headers[columns[last - 1]]):
        last -= 1
    return columns[:last] if last > 1 else columns


def _holds_only_words(table: Table, column: int, reading: Reading) -> bool:
    """Whether a column describes the rows, rather than being values with a mistake among them."""
    if holds_numbers(table.columns[column]):
        return False
    if table.columns[column].dtype.kind == "M" or word_of(table.headers[column]) in _NOTES:
        return True
    firsts = [text for text in first_entries(table, column) if not is_gap(text)]
    if any(map(is_value, firsts)):
        return False
    if len(firsts) > 1 and all(map(is_date, firsts)):
        return True
    codes, distinct = table.codes(column)
    texts = [as_text(entry) for entry in entries_of(distinct)]
    words = [k for k, text in enumerate(texts) if not is_gap(text) and text not in reading.gaps]
    if any(_LIKE_A_MEASUREMENT.match(texts[k]) or is_verdict(texts[k]) for k in words):
        return False
    return bool(words) and 2 * np.isin(codes, words).sum() > len(table)


def _starts_with_counts(grid: Doubles) -> bool:
    counted = grid[~np.isnan(grid[:, :1]).all(axis=1)]  # a count may equal the code for a gap
    if len(counted) < _ENOUGH_TO_TELL or grid.shape[1] < 2:
        return False
    return bool((counted[:, 0] == np.count_nonzero(~np.isnan(counted[:, 1:]), axis=1)).all())


def _row_ids(table: Table, id_columns: list[int]) -> tuple[Ids, str]:
    if id_columns:
        name = table.name(id_columns) if table.headers[id_columns[0]] else ""
    elif isinstance(table, FrameTable):
        name = str(table.index.name or "")
        table, id_columns = table.index_table(), [0]
    else:
        return Ids(pd.RangeIndex(len(table))), ""
    ids, positions = table.ids(*id_columns)
    if len(ids) < len(positions):
        line = int(np.argmax(positions != np.arange(len(positions))))
        raise table.refusal(
            line,
            id_columns[0],
            f"the id {quoted(ids.at(positions[line]))} has a line already, and a wide table has "
            f"one for each row. Rename it, or name the column of ids with {option('row')}. If each "
            f"line is one measurement, give {option('layout', 'long')}, or name the columns with "
            "--row, --col and --value",
        )
    return ids, name


def _col_labels(table: Table, columns: list[int]) -> Any:
    if not table.has_header:
        return pd.RangeIndex(len(columns))
    headers = [table.headers[k] for k in columns]
    if not isinstance(table, FrameTable) and all(headers) and len(set(headers)) == len(headers) > 0:
        return headers
    labels = as_labels(table.labels if isinstance(table, FrameTable) else table.headers)
    if len(columns) < len(labels):
        labels = as_labels(labels[columns].tolist()) if labels.dtype == object else labels[columns]
    unnamed = labels.isna() | np.array([not header for header in headers], dtype=bool)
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
    return labels.rename(None)
