"""Decides whether a table is long or wide, and whether a file has a header."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from askfill.core.errors import InputError
from askfill.data.ids import as_labels, encode
from askfill.data.long import Names, Source
from askfill.data.numerals import is_number, is_value
from askfill.data.roles import is_unnamed, names_ids, role_of
from askfill.data.table import FrameSource, Table
from askfill.data.text_file import TextFile
from askfill.data.wording import counted, listed, option, quoted

_TIME = re.compile(r"\d{9,}|\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}([ T].*)?")
_NUMERIC_KINDS = ("integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty")


def is_long(source: Source, names: Names) -> bool:
    """Whether a table is long. Refuses one that could be read either way."""
    if names.keys() - {"row"} or _has_long_header(source.headers, names):
        return True
    if isinstance(source, FrameSource) and has_ids_in_index(source.frame):
        return False
    if len(source.headers) in (3, 4) and _starts_with_two_ids(as_long(source).load([0, 1])):
        return True
    if names or (wide_id_column(as_wide(source)) is None and isinstance(source, FrameSource)):
        return False
    if is_unnamed(source.headers[0]) or (len(source.headers) > 3 and _has_wide_header(source)):
        return False
    raise _both_readings(source)


def as_long(source: Source) -> Source:
    """The source with the header that it has if it is long: none, if the first line has a value."""
    if isinstance(source, FrameSource):
        return source
    first = source.headers
    if len(first) < 3 or not is_value(first[2]) or any(map(role_of, first[:2])):
        return source
    source = source.without_header()
    if len(first) == 4 and _TIME.fullmatch(first[3]):
        return replace(source, headers=[*source.headers[:3], "time"])
    return source


def as_wide(source: Source) -> Source:
    """The source with the header that it has if it is wide: none, if it starts with a number."""
    if isinstance(source, TextFile) and source.headers[0] and all(map(is_value, source.headers)):
        return source.without_header()
    return source


def wide_id_column(source: Source) -> int | None:
    """The column with a wide table's row ids; None if they are its index or its line numbers."""
    if isinstance(source, TextFile):
        return 0 if source.has_header else None
    if has_ids_in_index(source.frame) or not source.headers:
        return None
    numeric = infer_dtype(np.asarray(source.frame.iloc[:, 0].dropna())) in _NUMERIC_KINDS
    return None if numeric and not names_ids(source.headers[0]) else 0


def has_ids_in_index(frame: pd.DataFrame) -> bool:
    """Whether a frame's index is more than the numbers that pandas gives its lines."""
    return frame.index.name is not None or frame.index.dtype.kind != "i"


def _has_long_header(headers: list[str], names: Names) -> bool:
    roles = [role_of(header) for header in headers]
    found = {*roles, *names} & {"row", "col", "value"}
    return {"row", "col"} <= found or (len(found) == 2 and roles.count(None) <= 1)


def _starts_with_two_ids(table: Table) -> bool:
    """Whether the first two columns each repeat, while their pairs mostly do not."""
    if any(table.column(k).dtype.kind == "f" or table.column(k).hasnans for k in (0, 1)):
        return False
    (rows, row_labels), (cols, col_labels) = (encode(as_labels(table.column(k))) for k in (0, 1))
    pairs = len(pd.unique(rows * np.int64(len(col_labels)) + cols))
    return max(len(row_labels), len(col_labels)) < len(rows) < 2 * pairs


def _has_wide_header(source: Source) -> bool:
    return isinstance(source, FrameSource) or not is_number(source.headers[0])


def _both_readings(source: Source) -> InputError:
    long, wide = as_long(source), as_wide(source)
    if wide_id_column(wide) is None:
        as_grid = "every field is a value, and rows and columns are numbered from 0"
    else:
        columns = counted(len(wide.headers) - 1, "column")
        as_grid = (
            f"row ids are under {quoted(wide.headers[0])}, "
            f"beside {columns} of values ({listed(wide.headers[1:])})"
        )
    as_lines = "each line is a row id, a column id and a value"
    if len(long.headers) >= 3:
        as_lines += f" (columns {listed(long.headers[:3])})"
    return InputError(
        f"{source.source} could be long or wide. With {option('layout', 'long')}, {as_lines}. "
        f"With {option('layout', 'wide')}, {as_grid}. Say which it is."
    )
