"""Decides whether a table is long or wide, and whether a file has a header."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from askfill.core.errors import InputError
from askfill.data.formats.memory import FrameTable
from askfill.data.formats.sheet import Sheet
from askfill.data.formats.table import Table
from askfill.data.ids import Ids
from askfill.data.layouts.assignment import columns_for
from askfill.data.layouts.options import Reading
from askfill.data.layouts.row_ids import find_id_column, is_distinct
from askfill.data.parsing.columns import distinct_tuples, entries_of
from askfill.data.parsing.numerals import is_number, is_value, is_verdict
from askfill.data.roles import ends_in_id, is_unnamed, names_ids, role_of
from askfill.data.wording import counted, listed, option, quoted

_TIME = re.compile(r"\d{9,}(\.\d*)?|\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}([ T].*)?")
_DECIMAL = re.compile(r"-?\d+([.,]\d+)?")
_ENOUGH_LINES = 100_000


def is_long(table: Table, reading: Reading) -> bool:
    """Whether a table is long. Refuses one that could be read either way."""
    if reading.layout:
        return reading.layout == "long"
    named = {role for role, names in reading.names.items() if names}
    if named - {"row", "ignore"} or not isinstance(table, Sheet | FrameTable):
        return True
    if has_long_header(table, reading):
        return True
    if isinstance(table, FrameTable) and table.has_ids_in_index:
        return False
    has_no_ids = "row" in reading.names and "row" not in named
    narrow = len(_first_line(table)) in (3, 4)
    if narrow and not reading.names and reading.col_ids is not None:
        return not _has_known_columns(as_long(table, reading), reading.col_ids)
    if narrow and not has_no_ids and _starts_with_two_ids(as_long(table, reading)):
        return True
    if "row" in reading.names or _starts_with_values(table):
        return False
    if is_unnamed(table.headers[0]) or (len(table.headers) > 3 and _is_plain(table, reading)):
        return False
    raise _both_readings(table, reading)


def has_long_header(table: Table, reading: Reading) -> bool:
    """Whether the header names both ids, or one id and the value with little else to be meant."""
    roles = [role_of(header) for header in table.headers]
    if "row" in roles and "col" in roles:
        return True
    for role, names in {**reading.known, **reading.names}.items():
        for k in (k for name in names for k in columns_for(name, table.headers)):
            roles[k] = role
    if "row" in roles and "col" in roles:
        return True
    ids = [k for k, role in enumerate(roles) if role in ("row", "col")]
    unknown = [k for k, role in enumerate(roles) if role is None]
    if len(ids) != 1 or roles.count("value") != 1:
        return False
    if not unknown:
        return True
    (key,) = ids
    if len(unknown) > 1:  # a `user_id` that repeats is neither a wide table's ids nor its values
        return (
            roles[key] == "row" and ends_in_id(table.headers[key]) and not is_distinct(table, key)
        )
    # "model, suite, accuracy" is long, but "model, latency, accuracy" may well be wide.
    others = map(str, entries_of(table.codes(unknown[0])[1]))
    return len(table.codes(key)[1]) < len(table) or not all(map(is_value, others))


def as_long(table: Table, reading: Reading) -> Table:
    """The table with the header that it has if it is long: none, if the first line has a value."""
    if not isinstance(table, Sheet) or reading.header or len(_first_line(table)) < 3:
        return table
    if reading.header is None and not _starts_with_a_line(table, reading):
        return table
    first, table = table.headers, table.without_header()
    is_named = any("4" in names for names in reading.names.values())
    if len(first) == len(table.headers) == 4 and _TIME.fullmatch(first[3]) and not is_named:
        return replace(table, headers=[*table.headers[:3], "time"])
    return table


def as_wide(table: Table, reading: Reading) -> Table:
    """The table with the header that it has if it is wide: none, if it is all values."""
    if not isinstance(table, Sheet) or reading.header:
        return table
    if reading.header is None and _is_plain(table, reading):
        return table
    if all(is_value(text) or is_verdict(text) for text in table.headers):
        return table.without_header(blank_lines=not reading.names.get("row"))
    if reading.header is None:
        raise InputError(
            f"{table.source}: the first line, {listed(table.headers)}, could be a header or a row. "
            "Say which with --header or --no-header (header=True or False)."
        )
    return table.without_header()


def _first_line(table: Table) -> list[str]:
    """The headers, and the blanks after them that would be gaps if there is no header."""
    if not isinstance(table, Sheet):
        return table.headers
    return table.headers + table.head[0].fields[len(table.headers) : table.width]


def _starts_with_a_line(sheet: Sheet, reading: Reading) -> bool:
    first = _first_line(sheet)
    given = [name for names in (*reading.names.values(), *reading.known.values()) for name in names]
    if any(role_of(word) or (word in given and not word.isdigit()) for word in first[:2]):
        return is_number(first[2]) and any(first[k] in sheet.head_column(k) for k in (0, 1))
    if is_value(first[2]) or is_number(first[0]):
        return True
    # "correct" may be the header of the values, or the first of them.
    like_ids = (first[k] in sheet.head_column(k) or re.search(r"\d", first[k]) for k in (0, 1))
    in_words = is_verdict(first[2]) and any(map(is_verdict, sheet.head_column(2)))
    return in_words and ((role_of(first[2]) is None and len(first[2]) > 1) or any(like_ids))


def _has_known_columns(table: Table, col_ids: Ids) -> bool:
    """Whether the headers of a narrow table are columns of the one that it adds to."""
    if isinstance(table, FrameTable) and isinstance(table.labels, pd.RangeIndex):
        return len(col_ids) == len(table.headers)
    return table.has_header and bool((col_ids.positions(table.headers[1:]) >= 0).any())


def _starts_with_values(table: Table) -> bool:
    return isinstance(table, FrameTable) and find_id_column(table) is None


def _starts_with_two_ids(table: Table) -> bool:
    """Whether the first two columns each repeat, while their pairs mostly do not."""
    if any(table.columns[k].dtype.kind == "f" for k in (0, 1)):
        return False
    (rows, row_labels), (cols, col_labels) = table.codes(0), table.codes(1)
    # A line of totals may end the table.
    if (rows[:-1] < 0).any() or (cols[:-1] < 0).any():
        return False
    _, pairs = distinct_tuples([rows[:_ENOUGH_LINES], cols[:_ENOUGH_LINES]])
    repeat = max(len(row_labels), len(col_labels)) < len(rows)
    return repeat and min(len(rows), _ENOUGH_LINES) <= 1.25 * len(pairs)


def _is_plain(table: Table, reading: Reading) -> bool:
    """Whether it is plain what the first line of a wide table is: a header, unless told."""
    corner, *col_ids = table.headers
    if not isinstance(table, Sheet) or reading.header is not None or names_ids(corner):
        return True
    if not all(is_value(text) or (len(text) > 1 and is_verdict(text)) for text in col_ids):
        return True
    if any(map(str.isdigit, corner)) or not all(map(is_number, col_ids)):
        return False
    if not all(map(_DECIMAL.fullmatch, col_ids)):
        return False
    numbers = np.array([float(text.replace(",", ".")) for text in col_ids])
    below = [field.strip() for record in table.head[1:] for field in record.fields[1:]]
    values = [float(field.replace(",", ".")) for field in below if _DECIMAL.fullmatch(field)]
    like_values = (numbers >= min(values, default=1)) & (numbers <= max(values, default=0))
    # A word above numbered ids is a header too.
    numbered = all(re.search(r"\d", text) for text in table.head_column(0))
    whole = all(map(str.isdecimal, col_ids))
    return numbered or (whole and bool((np.diff(numbers) == 1).all() or like_values.mean() < 0.5))


def _both_readings(table: Table, reading: Reading) -> InputError:
    long, (corner, *others) = as_long(table, reading), table.headers
    if isinstance(long, Sheet):
        long.checked("line")
    if isinstance(table, Sheet) and all(map(is_value, table.headers)):
        as_grid = "every field is a value, and rows and columns are numbered from 0"
    else:
        columns = counted(len(others), "column")
        as_grid = (
            f"row ids are under {quoted(corner)}, beside {columns} of values ({listed(others)})"
        )
    as_lines = "each line is a row id, a column id and a value"
    if len(long.headers) >= 3:
        as_lines += f" (columns {listed(long.headers[:3])})"
    return InputError(
        f"{table.source} could be long or wide. With {option('layout', 'long')}, {as_lines}. "
        f"With {option('layout', 'wide')}, {as_grid}. Say which it is."
    )
