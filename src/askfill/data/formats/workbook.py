"""Reads a sheet of an Excel or OpenDocument workbook."""

import io
import logging
import re
import zipfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from askfill.core.arrays import Ints
from askfill.core.errors import InputError
from askfill.data.formats.dialect import HEAD_LINES, Record, without_title
from askfill.data.formats.file_bytes import UNPACKING_ERRORS, ZIP
from askfill.data.formats.sheet import Sheet, as_text
from askfill.data.formats.table import Table
from askfill.data.limits import check_bytes, check_sheet
from askfill.data.parsing.columns import object_column
from askfill.data.places import Places
from askfill.data.wording import counted, listed, option, quoted

# How a cell's name, such as AB12, is introduced.
_NAME = b' r="'
_MOST_LETTERS, _MOST_DIGITS = 7, 10
_BLOCK_BYTES = 1 << 20

log = logging.getLogger(__name__)


def open_workbook(source: str, data: bytes, name: str | None, *, insist: bool = True) -> Sheet:
    """The table on the sheet with this name or number, or else on the first that has one.

    Unless `insist` is set, a workbook with a single sheet needs no such name.
    """
    try:
        if data.startswith(ZIP):
            _check_size(source, data)
        merges = b"mimetype" not in data[:40]  # calamine does not list OpenDocument's
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
            load = partial(book.get_sheet_by_name, load_merged_cells=merges)
            worksheet = _worksheet(source, book, load, name, insist)
            cells = _cells(source, worksheet, worksheet.merged_cell_ranges if merges else [])
    except (CalamineError, *UNPACKING_ERRORS) as error:
        raise InputError(
            f"{source} cannot be read as a workbook ({error}). Save it again as .xlsx, without a "
            "password."
        ) from None
    first_row = worksheet.start[0] + 1 if worksheet.start else 1
    texts = (Record(first_row + k, [*map(as_text, row.tolist())]) for k, row in enumerate(cells))
    found = list(islice((record for record in texts if record.reach), HEAD_LINES))
    if not found or cells.shape[1] < 2:
        raise InputError(
            f"{source}: the sheet {quoted(worksheet.name)} has fewer than two columns. "
            f"Give each field a cell of its own, or name another sheet with {option('sheet')}."
        )
    head = without_title(found)
    notes = [f"skipped {counted(len(found) - len(head), 'title line')}"] * (head != found)
    cells = cells[head[0].line - first_row :]
    places = Places.numbered(f"{source}, row", range(head[0].line, head[0].line + len(cells)))
    sheet = Sheet.of(Table(source, [], cells.T, places, notes), head)
    # A cell beyond the last header cannot come from a stray separator, as it could in text.
    return replace(sheet, headers=sheet.headers + [""] * (sheet.width - len(sheet.headers)))


def _check_size(source: str, data: bytes) -> None:
    """calamine sets memory aside for every cell up to the farthest, so find that one first."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    check_bytes(source, sum(member.file_size for member in archive.infolist()))
    for name in filter(re.compile(r"worksheets/[^/]+\.xml$").search, archive.namelist()):
        rows = columns = 0
        with archive.open(name) as file:
            tail = b""
            while block := file.read(_BLOCK_BYTES):
                block = tail + block
                rows, columns = map(max, (rows, columns), _farthest(block))
                check_sheet(source, rows, columns)
                tail = block[-32:]


def _farthest(xml: bytes) -> tuple[int, int]:
    """The highest row and column in the names of cells.

    >>> _farthest(b'<row r="99"><c r="AB7"/><c r="C12"/>')
    (12, 28)
    """
    octets = np.frombuffer(xml + bytes(_MOST_LETTERS + _MOST_DIGITS + len(_NAME)), np.uint8)
    fours = np.ndarray(len(xml), "<u4", octets, strides=1)
    starts = np.flatnonzero(octets[_NAME.index(b"=") :] == ord("="))
    starts = starts[fours[starts] == int.from_bytes(_NAME, "little")]
    columns, starts = _numbers_at(octets, starts + len(_NAME), "A", 26, _MOST_LETTERS)
    rows, _ = _numbers_at(octets, starts[columns > 0], "0", 10, _MOST_DIGITS)
    return int(rows.max(initial=0)), int(columns.max(initial=0))


def _numbers_at(
    octets: NDArray[Any], at: Ints, least: str, base: int, most: int
) -> tuple[Ints, Ints]:
    """The numbers that start at some places, and where they end. Letters count from 1."""
    numbers = np.zeros(len(at), np.int64)
    for _ in range(most):
        digits = octets[at] - np.uint8(ord(least))
        if not (going := digits < base).any():
            break
        numbers = np.where(going, numbers * base + digits + least.isalpha(), numbers)
        at = at + going
    return numbers, at


def _worksheet(
    source: str,
    book: CalamineWorkbook,
    load: Callable[[str], CalamineSheet],
    name: str | None,
    insist: bool,
) -> CalamineSheet:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if name is not None and (insist or len(names) > 1):
        by_key = {str(k + 1): known for k, known in enumerate(names)}
        by_key |= {known.strip().casefold(): known for known in names}
        if name.casefold() not in by_key:
            raise InputError(
                f"{source} has no sheet {quoted(name)}. Give {option('sheet')} one of "
                f"{listed(names)}, or its number, counted from 1."
            )
        return load(by_key[name.casefold()])
    visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    filled = (sheet for sheet in map(load, visible) if sheet.width > 1)
    if (first := next(filled, None)) is None:
        raise InputError(
            f"{source} has no sheet with two columns or more. Give each field a cell of its own."
        )
    if next(filled, None) is not None:
        log.warning(
            "%s has the sheets %s. The first with a table, %s, is read; name another with %s, "
            "or as in book.xlsx#NAME.",
            *(source, listed(visible), quoted(first.name), option("sheet")),
        )
    return first


def _cells(source: str, worksheet: CalamineSheet, merged_ranges: Any) -> NDArray[Any]:
    """The used area, with errors as their text and merged cells repeated down their column."""
    top, left = worksheet.start or (0, 0)
    check_sheet(source, top + worksheet.height, worksheet.width)
    # Row by row, since a list of them all would keep the garbage collector busy.
    entries = list(chain.from_iterable(worksheet.iter_rows(preserve_errors=True)))
    if CellError in set(map(type, entries)):
        entries = [x.value if isinstance(x, CellError) else x for x in entries]
    cells = object_column(entries).reshape(-1, worksheet.width or 1)[-worksheet.height :]
    for (first, column), (last, end) in merged_ranges:
        merged = cells[max(first - top, 0) : last - top + 1, column - left : end - left + 1]
        # Only ids: a merged measurement is still one measurement.
        if merged.size and column == end and (column - left < 2 or type(merged[0, 0]) is str):
            merged[:] = merged[0, 0]
    return cells
