"""The table in a text file or a worksheet, where a header may be missing and ids are text."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow.compute as pc

from askfill.core.arrays import Flags, Positions
from askfill.core.errors import InputError
from askfill.data.formats.dialect import Record, subheader_of
from askfill.data.formats.formulas import unguarded
from askfill.data.formats.table import Table
from askfill.data.parsing.columns import (
    Column,
    arrow_text,
    bytes_of,
    entries_of,
    factorized,
    object_column,
    spread,
)
from askfill.data.parsing.numerals import is_value
from askfill.data.spelling import are_plain_texts, as_seen
from askfill.data.wording import counted


@dataclass(frozen=True, eq=False, kw_only=True)
class Sheet(Table):
    """A file's table without its blank lines. Its first line is the header until told otherwise.

    Attributes
    ----------
    head
        The first records as text, from the first line of the table on.
    whole
        Every line and column, those that are blank and the first line included.
    """

    head: Sequence[Record]
    whole: Table

    @classmethod
    def of(cls, whole: Table, head: Sequence[Record]) -> Sheet:
        """The table under the first line of `whole`."""
        whole, head = _without_margin(whole, head)
        body = _without_blank_lines(whole.take(slice(1, None)))
        while subheader := subheader_of(head):
            body, head = body.take(slice(1, None)), [head[0], *head[2:]]
            body.notes.append(f"skipped the {subheader} under the header")
        headers = [*map(_cleaned, head[0].fields[: head[0].reach])]
        parts = body.source, headers, body.columns, body.places, body.notes
        return cls(*parts, expect_comma=body.expect_comma, head=head, whole=whole)

    @cached_property
    def width(self) -> int:
        """The number of columns up to the last that is not blank."""
        width, least = len(self.columns), max([record.reach for record in self.head])
        while width > least and _is_blank(self.columns[width - 1]).all():
            width -= 1
        return width

    def without_header(self, *, blank_lines: bool = False) -> Sheet:
        """The same table with its first line as data, and its columns named 1, 2 and so on."""
        body = self.whole if blank_lines else _without_blank_lines(self.whole)
        headers = [str(k + 1) for k in range(self.width)]
        return replace(
            self, headers=headers, columns=body.columns, places=body.places, has_header=False
        )

    def from_record(self, start: int) -> Sheet:
        """The table whose header is a later record of the head."""
        first = np.searchsorted(self.whole.places.numbers[:1000], self.head[start].line)
        return Sheet.of(self.whole.take(slice(int(first), None)), self.head[start:])

    def head_column(self, column: int) -> list[str]:
        """The first entries under a column's header."""
        lines = (record.fields for record in self.head[int(self.has_header) :])
        return [fields[column].strip() for fields in lines if column < len(fields)]

    def checked(self, noun: str) -> Sheet:
        """This table, once it is known to have lines, and no cell beyond its last header."""
        if not len(self):
            raise InputError(
                f"{self.source} has a header but no {noun}s. Add some lines under the header."
            )
        if self.width > len(self.headers):
            line = int(_is_blank(self.columns[self.width - 1]).argmin())
            raise ragged(self.places[line], self.width, len(self.headers))
        return self

    def without_repeated_headers(self) -> Sheet:
        """The table without the headers that are left in it when files are joined end to end."""
        # By the second and third columns, since the first may start with a byte-order mark.
        if len(self.headers) < 3 or not self.has_header:
            return self
        _, second, third, *_ = self.head[0].fields
        if not _may_hold(self.columns[2], third):
            return self
        lines = np.flatnonzero(self.columns[1] == second)
        if not len(lines) or not len(
            lines := lines[np.flatnonzero(self.columns[2][lines] == third)]
        ):
            return self
        self.notes.append(f"skipped {counted(len(lines), 'repeat')} of the header")
        return self.take(np.delete(np.arange(len(self)), lines))

    def _numbered(self, column: int) -> tuple[Positions, Column]:
        """Entries that look the same are one, under the spelling that comes first."""
        codes, distinct = factorized(self.columns[column])
        if _are_clean(given := entries_of(distinct)):
            return codes, distinct
        cleaned = [_cleaned(as_text(entry)) for entry in given]
        merged, _ = factorized(object_column([as_seen(text) or None for text in cleaned]))
        found, firsts = np.unique(merged, return_index=True)
        return spread(merged, codes, -1), object_column([cleaned[k] for k in firsts[found >= 0]])


def ragged(place: str, count: int, width: int) -> InputError:
    """The error for a line with too few or too many fields."""
    remedy = (
        "Write a separator for each empty cell, and close every quote"
        if count < width
        else "Name every column, and quote any field that contains the separator"
    )
    fields, columns = counted(count, "field"), counted(width, "column")
    return InputError(f"{place}: {fields}, but the table has {columns}. {remedy}.")


def as_text(entry: Any) -> str:
    """A worksheet's cell as it would be typed.

    >>> as_text(7.0), as_text(datetime(2024, 3, 1))
    ('7', '2024-03-01')
    """
    if isinstance(entry, float) and entry.is_integer():
        return str(int(entry))
    return str(entry).removesuffix(" 00:00:00") if isinstance(entry, datetime) else str(entry)


def _cleaned(text: str) -> str:
    return unguarded(text.strip()) if "'" in text else text.strip()


def _are_clean(entries: list[Any]) -> bool:
    """Whether all are plain texts, and none is blank or guarded."""
    return are_plain_texts(entries) and all(entries) and "\n'" not in "\n".join(["", *entries])


def _is_blank(cells: Column) -> Flags:
    if (text := arrow_text(cells)) is None:
        return np.array([type(cell) is str and not cell.strip() for cell in cells.tolist()], bool)
    if not any(map(_may_have_blanks, text.chunks)):
        return np.zeros(len(text), bool)
    return np.asarray(pc.equal(pc.ascii_trim_whitespace(text), ""))


def _may_have_blanks(chunk: Any) -> bool:
    """Scanning all the bytes for a space is quicker than comparing each text."""
    octets, offsets = bytes_of(chunk)
    if (offsets[1:] == offsets[:-1]).any():
        return True
    if octets.min(initial=255) > ord(" "):
        return False
    # Only a text that is empty or starts with a space sorts before "!".
    return bool(pc.any(pc.less(chunk, "!")).as_py())


def _may_hold(cells: Column, entry: str) -> bool:
    """A column of numbers has no byte as high as a letter."""
    text, highest = arrow_text(cells), max(entry.encode(), default=0)
    return text is None or any(bytes_of(part)[0].max(initial=0) >= highest for part in text.chunks)


def _without_margin(whole: Table, head: Sequence[Record]) -> tuple[Table, Sequence[Record]]:
    """Drop the empty columns to the left, unless they could be gaps in a bare grid."""
    margin = 0
    if not all(map(is_value, head[0].fields)):
        while not head[0].fields[margin].strip() and _is_blank(whole.columns[margin]).all():
            margin += 1
    if not margin:
        return whole, head
    head = [Record(record.line, record.fields[margin:]) for record in head]
    return replace(whole, columns=whole.columns[margin:]), head


def _without_blank_lines(table: Table) -> Table:
    (blank,) = _is_blank(table.columns[0]).nonzero()
    for cells in table.columns[1:]:
        if not len(blank):
            break
        blank = blank[_is_blank(cells[blank])]
    return table.take(np.delete(np.arange(len(table)), blank)) if len(blank) else table
