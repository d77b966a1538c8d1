"""Turns any table that askfill takes into checked observations."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from askfill.core.errors import InputError
from askfill.data.ids import Ids
from askfill.data.layout import as_long, as_wide, is_long
from askfill.data.long import read_long
from askfill.data.matrices import stored_values
from askfill.data.memory import array_table, lines_table
from askfill.data.observations import Observations
from askfill.data.reading import Reading
from askfill.data.sources import open_table
from askfill.data.table import Table
from askfill.data.wide import read_wide

_LINE = "a line. Give (row, col, value) or (row, col, value, time), or a dict with such keys"


def read(
    source: Any,
    *,
    row: Any = None,
    col: Any = None,
    value: Any = None,
    time: Any = None,
    group: Any = None,
    id: Any = None,
    ignore: Any = None,
    layout: str | None = None,
    header: bool | None = None,
    missing: str | float | Iterable[str | float] | None = None,
    dates: str | None = None,
) -> Observations:
    """Read and check a partly measured table.

    Parameters
    ----------
    source
        The path of a delimited file, a workbook, a Parquet or Matrix Market file, or "-" for
        standard input; a pandas, polars or Arrow table; a 2-D NumPy array with NaN for gaps; a
        SciPy sparse matrix; a list of (row, col, value[, time]) tuples or of dicts; or
        `Observations`, which are returned as they are. A list of tables is read as one.
    row, col, value, time, group, id
        The headers of a long table's columns, where they are not recognised. A list of headers
        makes a compound id, and False does without a time, a group or an answer id. In a wide
        table, `row` names the column of ids, and False numbers the rows.
    ignore
        The headers of columns to leave out.
    layout : {"long", "wide"}, optional
        One line per observation, or one line per row. By default the header and the ids decide.
    header
        Whether a file's first line is a header, where that is not plain.
    missing
        One or more codes that stand for a gap, such as 99, besides blanks, NA and the like.
    dates : {"dmy", "mdy", "ymd"}, optional
        The order in dates such as 01/02/2024, where no date shows it.

    Raises
    ------
    InputError
        If the table is malformed, or could be read in more than one way.

    Examples
    --------
    >>> ratings = {"user": ["ann", "ann", "bob"], "movie": [7, 9, 7], "rating": [4, 0, 5]}
    >>> read(pd.DataFrame(ratings))
    <Observations: 2 users x 2 movies, 3 ratings from 0 to 5>
    """
    names = {"row": row, "col": col, "value": value, "time": time, "group": group, "id": id}
    reading = Reading.of(names | {"ignore": ignore}, layout, header, missing, dates)
    if isinstance(source, list) and source and isinstance(source[0], list):
        raise InputError(
            "Cannot read a table from a list of lists. Pass a NumPy array for a wide table, or "
            "(row, col, value) tuples for a long one."
        )
    return read_as(source, reading)


def read_as(source: Any, reading: Reading, name: str = "the frame") -> Observations:
    """Read a table with checked options. `name` is what messages call a frame."""
    if isinstance(source, Observations):
        return source
    if hasattr(type(source), "tocoo"):
        return _read_sparse(source, "the sparse matrix", reading)
    if isinstance(source, np.ndarray) and not source.dtype.names:
        reading = reading if reading.names or reading.layout else replace(reading, layout="wide")
        return _read_table(array_table(source), reading)
    headers = [header for names in reading.names.values() for header in names]
    table = open_table(source, name, headers)
    return _read_table(_listed(source) if table is None else table, reading)


def _listed(source: Any) -> Table:
    if not isinstance(source, Iterable) or isinstance(source, bytes):
        raise InputError(
            f"Cannot read a table from a {type(source).__name__}. Pass a path, a frame, a 2-D "
            "NumPy array, a SciPy sparse matrix or a list of (row, col, value) tuples."
        )
    lines = [source] if isinstance(source, Mapping) else source
    return lines_table(lines, "the list", ("row", "col", "value", "time"), 3, _LINE)


def _read_table(table: Table, reading: Reading) -> Observations:
    if is_long(table, reading):
        return read_long(as_long(table, reading), reading)
    return read_wide(as_wide(table, reading), reading)


def _read_sparse(matrix: Any, source: str, reading: Reading) -> Observations:
    if reading.names or reading.layout == "long":
        raise InputError("A sparse matrix is wide and has no headers. Leave those options out.")
    entries = stored_values(matrix, source, reading.gaps)
    row_ids, col_ids = (Ids(pd.RangeIndex(count)) for count in matrix.shape)
    return Observations(row_ids, col_ids, *entries, clock=reading.clock, source=source)
