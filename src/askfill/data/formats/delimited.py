"""Delimited text. A regular file is parsed at once; the csv module takes the rest, line by line."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from askfill.core.arrays import Ints
from askfill.core.errors import InputError
from askfill.data.formats.dialect import (
    DOUBLE_COLON,
    HEAD_LINES,
    Record,
    find_separator,
    is_summary,
    lacks_corner,
    omits_last_gaps,
    records,
    without_title,
)
from askfill.data.formats.file_bytes import Content
from askfill.data.formats.quotes import with_own_quotes_kept
from askfill.data.formats.sheet import Sheet, ragged
from askfill.data.formats.table import Table
from askfill.data.limits import check_cells, check_line
from askfill.data.parsing.columns import FEW
from askfill.data.parsing.text_grid import TextGrid
from askfill.data.places import Places
from askfill.data.wording import counted

_HEAD_CHARACTERS = 1 << 20
_SMALL_BYTES, _MOST_GRID_BYTES, _SHORT_LINES = 1 << 15, 1 << 27, 2500
# Arrow parses blocks side by side. Each costs a little for every column, and must hold any line.
_BLOCKS, _LEAST_BLOCK_BYTES, _MOST_BLOCK_BYTES = 4, 1 << 18, 1 << 22
_SCAN_BYTES = 1 << 18
_LEAST_LINES_IN_BLOCK = 1000
_CELLS_AT_ONCE = 1 << 14
_UNCLOSED = "a quote that is never closed. Close or remove it."

_Parsed = tuple[list[Any] | TextGrid, range | Ints]
"""Columns of text, and the line on which each record starts."""


def open_delimited(source: str, data: Content, notes: list[str]) -> Sheet:
    """Find and parse the table in some lines of UTF-8."""
    line_count = _count_lines(source, data)
    lines = _first_lines(data)
    if (cut := find_separator(lines)) is None:
        raise InputError(
            f"{source} has only one column. "
            "Separate the columns with commas, semicolons, tabs, :: or | signs."
        )
    (separator, found), given = cut, data
    if separator == DOUBLE_COLON:
        data = bytes(data).replace(b"::", separator.encode())
    if quoted := _holds(data, b'"'):
        data = with_own_quotes_kept(data, separator)
    if data is not given:
        lines = _first_lines(data)
        found = [record for record in records(lines, separator) if record.reach]
    if lacks_corner(found, separator, quoted=data[:1] == b'"'):
        notes.append("the first column has no header")
        return open_delimited(source, b'""' + separator.encode() + bytes(data), notes)
    head = without_title(found)
    check_cells(source, line_count, max([len(record.fields) for record in head]))
    if len(head) < len(found):
        notes.append(f"skipped {counted(len(found) - len(head), 'title line')}")
    if title := lines[: head[0].line - 1]:
        data = data[len("".join(title).encode()) :]
        quoted = quoted and _holds(data, b'"')
    parsed = _parse_regular(data, separator, quoted, head, range(head[0].line, line_count + 1))
    columns, numbers = parsed or _parse_any(source, data, separator, head, notes)
    places = Places.numbered(f"{source}, line", numbers)
    whole = Table(source, [], columns, places, notes, expect_comma=separator == ";")
    return Sheet.of(whole, head)


def _parse_regular(
    data: Content, separator: str, quoted: bool, head: Sequence[Record], lines: range
) -> _Parsed | None:
    """None unless each record is one line, and all are equally long."""
    if _has_loose_spaces(data, separator, quoted) or (quoted and _ends_inside_quotes(data)):
        return None
    width = len(head[:2][-1].fields)
    if width > len(head[0].fields):  # a separator after every line but the header
        data = bytes(data).replace(
            b"\n", separator.encode() * (width - len(head[0].fields)) + b"\n", 1
        )
    as_grid = _suits_a_grid(len(data), len(lines), width)
    splits = as_grid and not quoted
    if splits and (grid := TextGrid.split(bytes(data), separator, len(lines), width)):
        return grid, lines
    names = [str(k) for k in range(width)]
    block = min(max(len(data) // _BLOCKS + 1, _LEAST_BLOCK_BYTES), _MOST_BLOCK_BYTES)
    block = max(block, min(_LEAST_LINES_IN_BLOCK * len(data) // len(lines), 1 << 28))
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(data),
            pyarrow.csv.ReadOptions(
                column_names=names, block_size=block, use_threads=len(data) > block
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator, quote_char=quoted and '"', newlines_in_values=quoted
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        return None
    numbers: range | Ints = lines
    if len(lines) != len(table):  # Arrow passes over empty lines
        ends = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n"))
        numbers = lines.start + np.flatnonzero(np.diff(ends, prepend=-1) > 1)
    if len(numbers) != len(table):
        return None
    return TextGrid.of(table) if as_grid and width > FEW else _wrapped(table.columns), numbers


def _suits_a_grid(size: int, lines: int, width: int) -> bool:
    """Arrow's reader is slow to start, also on each column, and takes as long for a gap as a value.

    Once under way it is quicker than a grid, and takes less memory.
    """
    is_short_or_sparse = lines < _SHORT_LINES or size < 2 * lines * width
    return size < _SMALL_BYTES or (size < _MOST_GRID_BYTES and width > FEW and is_short_or_sparse)


def _has_loose_spaces(data: Content, separator: str, quoted: bool) -> bool:
    """Whether there are spaces that align columns or precede a quote, which Arrow would keep."""
    if separator == " " and (data[:1] == b" " or _holds(data, b"  ") or _holds(data, b"\n ")):
        return True
    pattern = re.escape(separator.encode()) + b' +"'
    return quoted and _holds(data, b' "') and re.search(pattern, data) is not None


def _ends_inside_quotes(data: Content) -> bool:
    return data[data.rfind(b"\n", 0, len(data) - 1) + 1 :].count(b'"') % 2 == 1


def _parse_any(
    source: str, data: Content, separator: str, head: Sequence[Record], notes: list[str]
) -> _Parsed:
    width = max(record.reach for record in head)
    fewest = head[0].reach
    if omits_last_gaps(head, separator):
        fewest = 2
        notes.append("short lines end in gaps")
    checked = _checked(source, data, separator, head[0].line)
    found = _padded(source, checked, head[0], fewest, width, notes)
    blocks, numbers = [], []
    while block := list(islice(found, _CELLS_AT_ONCE // width + _LEAST_LINES_IN_BLOCK)):
        by_column = zip(*(record.fields for record in block), strict=True)
        blocks.append([pa.array(cells, pa.string()) for cells in by_column])
        numbers.append(np.array([record.line for record in block]))
    columns = [pa.chunked_array(chunks) for chunks in zip(*blocks, strict=True)]
    return _wrapped(columns), np.concatenate(numbers)


def _wrapped(columns: list[Any]) -> list[Any]:
    return [*map(pd.arrays.ArrowExtensionArray, columns)]


def _checked(source: str, data: Content, separator: str, first_line: int) -> Iterator[Record]:
    """The records, refusing a stray quote that would swallow the lines after it."""
    pending: list[str] = []

    def remembered() -> Iterator[str]:
        for line in _lines(data):
            pending.append(line)
            yield line

    line = first_line
    try:
        for record in records(remembered(), separator, first_line):
            if len(pending) > 1 or (record.fields and record.fields[-1].endswith("\n")):
                list(csv.reader(pending, delimiter=separator, skipinitialspace=True, strict=True))
            line += len(pending)
            pending.clear()
            yield record
    except csv.Error:
        raise InputError(f"{source}, line {line}: {_UNCLOSED}") from None


def _padded(
    source: str, found: Iterator[Record], header: Record, fewest: int, width: int, notes: list[str]
) -> Iterator[Record]:
    """The records with `width` fields each. Only totals and remarks may have under `fewest`."""
    least, last_line = header.reach, header.line
    remarks: list[Record] = []
    for record in found:
        count = len(record.fields)
        if count < least and not record.reach:
            continue
        if count < least and (remarks or _may_close(record, last_line)):
            remarks.append(record)
            if len(remarks) < HEAD_LINES:
                continue
        wrong = remarks[0] if remarks and record.reach else record
        if len(wrong.fields) < (least if remarks else fewest) or (
            count > width and record.reach > width
        ):
            raise ragged(f"{source}, line {wrong.line}", len(wrong.fields), least)
        last_line = record.line
        padding = [""] * (width - count)
        yield record if count == width else Record(record.line, record.fields[:width] + padding)
    if remarks:
        notes.append(f"skipped {counted(len(remarks), 'line')} under the table")


def _may_close(record: Record, last_line: int) -> bool:
    first = record.filled[0]
    stands_apart = record.line > last_line + 1 and len(record.filled) == 1
    return stands_apart or is_summary(first) or first.startswith(("#", "(", "```"))


def _count_lines(source: str, data: Content) -> int:
    """Count the lines, a block at a time, refusing one that is too long."""
    count, line_start, octets = 0, 0, np.frombuffer(data, np.uint8)
    for start in range(0, len(data), _SCAN_BYTES):
        stop = start + _SCAN_BYTES
        count += int(np.count_nonzero(octets[start:stop] == ord("\n")))
        line_start = max(line_start, data.rfind(b"\n", start, stop))
        check_line(source, min(stop, len(data)) - line_start)
    return count


def _lines(data: Content) -> Iterator[str]:
    return (line[0].decode() for line in re.finditer(rb".*\n", data))


def _holds(data: Content, part: bytes) -> bool:
    return data.find(part) >= 0


def _first_lines(data: Content) -> list[str]:
    lines, size = [], 0
    for line in islice(_lines(data), HEAD_LINES):
        lines.append(line)
        size += len(line)
        if size > _HEAD_CHARACTERS and len(lines) > 1:
            break
    return lines
