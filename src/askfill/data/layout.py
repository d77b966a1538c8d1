"""Decides whether a table is long or wide, and whether a file has a header."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from askfill.core.errors import InputError
from askfill.data.ids import as_labels, encode
from askfill.data.long import Names, Source
from askfill.data.numerals import is_fraction, is_number, is_value
from askfill.data.roles import is_unnamed, names_ids, role_of
from askfill.data.table import FrameSource, Table
from askfill.data.text_file import TextFile
from askfill.data.wording import counted, listed, option, quoted

_TIME = re.compile(r"\d{9,}|\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}([ T].*)?")
_DECIMAL = re.compile(r"-?\d+([.,]\d+)?")
_NUMERIC_KINDS = ("integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty")


def is_long(source: Source, names: Names) -> bool:
    """Whether a table is long. Refuses one that could be read either way."""
    if names.keys() - {"row"} or _has_long_header(source, names):
        return True
    if isinstance(source, FrameSource) and has_ids_in_index(source.frame):
        return False
    if len(source.headers) in (3, 4) and _starts_with_two_ids(as_long(source, names).load([0, 1])):
        return True
    if names or (isinstance(source, FrameSource) and wide_id_column(source) is None):
        return False
    if is_unnamed(source.headers[0]) or (len(source.headers) > 3 and _has_wide_header(source)):
        return False
    raise _both_readings(source)


def as_long(source: Source, names: Names) -> Source:
    """The source with the header that it has if it is long: none, if the first line has a value."""
    first = source.headers
    if isinstance(source, FrameSource) or len(first) < 3:
        return source
    named = any(
        role_of(word) or (word in names.values() and not word.isdigit()) for word in first[:2]
    )
    if named or not (is_value(first[2]) or is_number(first[0])):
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
        if source.has_header:
            _refuse_values_as_ids(source)
        return 0 if source.has_header else None
    if has_ids_in_index(source.frame) or not source.headers:
        return None
    numeric = infer_dtype(np.asarray(source.frame.iloc[:, 0].dropna())) in _NUMERIC_KINDS
    return None if numeric and not names_ids(source.headers[0]) else 0


def has_ids_in_index(frame: pd.DataFrame) -> bool:
    """Whether a frame's index is more than the numbers that pandas gives its lines."""
    return frame.index.name is not None or frame.index.dtype.kind != "i"


def _has_long_header(source: Source, names: Names) -> bool:
    roles = ["row" if header == names.get("row") else role_of(header) for header in source.headers]
    if "row" in roles and "col" in roles:
        return True
    ids = [k for k, role in enumerate(roles) if role in ("row", "col")]
    unknown = [k for k, role in enumerate(roles) if role is None]
    if len(ids) != 1 or roles.count("value") != 1 or len(unknown) > 1:
        return False
    if not unknown:
        return True
    # "model, suite, accuracy" is long, but "model, latency, accuracy" may well be wide.
    table = source.load([*ids, *unknown])
    other_ids = table.column(unknown[0]).astype(str).dropna().unique()
    return not table.column(ids[0]).is_unique or not all(map(is_value, other_ids))


def _starts_with_two_ids(table: Table) -> bool:
    """Whether the first two columns each repeat, while their pairs mostly do not."""
    if any(table.column(k).dtype.kind == "f" or table.column(k).hasnans for k in (0, 1)):
        return False
    (rows, row_labels), (cols, col_labels) = (encode(as_labels(table.column(k))) for k in (0, 1))
    pairs = len(pd.unique(rows * np.int64(len(col_labels)) + cols))
    return max(len(row_labels), len(col_labels)) < len(rows) <= 1.25 * pairs


def _has_wide_header(source: Source) -> bool:
    """Whether the first line is plainly a header, rather than a row like the others."""
    corner, *col_ids = source.headers
    if isinstance(source, FrameSource) or names_ids(corner) or not all(map(is_value, col_ids)):
        return True
    if any(map(str.isdigit, corner)) or not all(map(str.isdecimal, col_ids)):
        return False
    numbers = np.array(col_ids, dtype=float)
    below = [field.strip() for record in source.head[1:] for field in record.fields[1:]]
    values = [float(field.replace(",", ".")) for field in below if _DECIMAL.fullmatch(field)]
    like_values = (numbers >= min(values, default=1)) & (numbers <= max(values, default=0))
    return bool((np.diff(numbers) == 1).all() or like_values.mean() < 0.5)


def _refuse_values_as_ids(file: TextFile) -> None:
    corner = file.headers[0]
    if names_ids(corner) and (corner or not all(map(is_value, file.headers))):
        return
    below = [record.fields[0] for record in file.head[1:]]
    if all(map(is_value, below)) and any(map(is_fraction, below)):
        raise InputError(
            f"{file.source}: the first column, {quoted(corner)}, seems to hold values, where a "
            f"wide table has its row ids. Add a column of ids, or name theirs with {option('row')}."
        )


def _both_readings(source: Source) -> InputError:
    long, wide = as_long(source, {}), as_wide(source)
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
