"""Delimited text: the first lines are looked at, then pandas' parser reads the rest."""

from __future__ import annotations

import csv
import io
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from askfill.core.errors import InputError
from askfill.data.dialect import Record, find_separator, records, without_title
from askfill.data.file_bytes import MAX_COLUMNS, utf8_bytes
from askfill.data.formulas import unguarded
from askfill.data.ids import as_labels, as_seen, encode
from askfill.data.numerals import GAPS
from askfill.data.table import Table
from askfill.data.wording import counted

_FEW_COLUMNS = 20
_HEAD_LINES = 100
_HEAD_CHARACTERS = 1 << 20
_GAP_SPELLINGS = {*GAPS, *(gap.upper() for gap in GAPS), "NaN", "None"}
# Before 3.1, pandas' default parser could be wrong in a number's last digit.
_PANDAS = tuple(map(int, pd.__version__.split(".")[:2]))
_EXACT_FLOATS: dict[str, Any] = {"float_precision": "round_trip"} if _PANDAS < (3, 1) else {}


@dataclass(frozen=True)
class TextFile:
    """A delimited file, known by its first lines until `load` says which columns hold what."""

    source: str
    data: bytes = field(repr=False)
    separator: str
    headers: list[str]
    head: Sequence[Record]
    """The table's first records, the header included and blank ones left out."""
    title: Sequence[Record]
    has_header: bool = True

    @classmethod
    def open(cls, path: Path) -> TextFile:
        """Find the table in a file, taking its first line for the header."""
        data = utf8_bytes(path)
        lines = _first_lines(data)
        separator = find_separator(lines)
        if separator is None:
            raise InputError(
                f"{path} has only one column. "
                "Separate the columns with commas, semicolons, tabs or | signs."
            )
        head = [record for record in records(lines, separator) if record.reach]
        table = without_title(head)
        if len(table[0].fields) > MAX_COLUMNS:
            raise InputError(
                f"{path} has more than {MAX_COLUMNS:,} columns. Save it as a long table."
            )
        headers = [_cleaned(name) for name in table[0].fields[: table[0].reach]]
        return cls(str(path), data, separator, headers, table, head[: -len(table)])

    def without_header(self) -> TextFile:
        """The same file with its first line as data, and its columns named 1, 2 and so on."""
        width = max(record.reach for record in self.head)
        return replace(self, headers=[str(k + 1) for k in range(width)], has_header=False)

    def load(self, ids: Sequence[int], numbers: Sequence[int] = ()) -> Table:
        """Read the whole file, keeping the `ids` columns as text and dropping blank lines."""
        # Not "category", which turns 007 into 7 in recent versions of pandas.
        id_types = dict.fromkeys(ids, np.dtype(object))
        try:
            frame = self._parse(id_types | dict.fromkeys(numbers, np.dtype(float)), ids)
        except InputError:
            raise
        except ValueError:
            # Decimal commas, unusual gaps or mistakes: `Table.numbers` sorts them out.
            frame = self._parse(id_types | dict.fromkeys(numbers, np.dtype(object)), ids)
        for column in ids:
            frame[column] = _cleaned_ids(frame[column])
        if not ids:
            # Rows go by number here, so a line of nothing but gaps is still a row.
            frame = frame.loc[[len(record.fields) > 1 for record in self.body()]]
        elif frame[ids[0]].hasnans:
            unnamed = frame[frame[ids[0]].isna()]
            frame = frame.drop(unnamed.index[_blank(unnamed)])
        width = len(self.headers)
        # pandas pads short lines, so they show only as gaps in the last column.
        if frame[width - 1].hasnans or frame.iloc[:, width:].notna().any(axis=None):
            self._refuse_ragged_lines()
        expect_comma = self.separator == ";"
        return _FileTable(self.source, self.headers, frame.iloc[:, :width], expect_comma, file=self)

    def body(self) -> Iterator[Record]:
        """Every record under the header, blank ones included."""
        start = self.head[0].line
        found = records(islice(_lines(self.data), start - 1, None), self.separator, start)
        try:
            yield from islice(found, int(self.has_header), None)
        except csv.Error:
            raise InputError(
                f"{self.source} has a field of more than {csv.field_size_limit():,} characters. "
                "Look for a quote that is never closed."
            ) from None

    def _parse(self, types: dict[int, Any], ids: Sequence[int]) -> pd.DataFrame:
        width = max(len(self.headers), *(len(record.fields) for record in self.head))
        first = next(self.body(), None)
        if first is None:
            return pd.DataFrame(columns=range(width)).astype(types)
        spellings = _GAP_SPELLINGS
        if width > _FEW_COLUMNS:
            self._refuse_mostly_padding(width)
            # pandas spends time on each spelling in each column.
            spellings = spellings & {"", *(text for record in self.head for text in record.fields)}
        gaps: dict[Any, list[str]] = {k: [""] if k in ids else [*spellings] for k in range(width)}
        stream = io.BytesIO(self.data)
        stream.seek(sum(len(line.encode()) for line in islice(_lines(self.data), first.line - 1)))
        try:
            with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
                frame: pd.DataFrame = pd.read_csv(
                    stream,
                    sep=self.separator,
                    names=range(width),
                    dtype=types,
                    keep_default_na=False,
                    na_values=gaps,
                    skipinitialspace=True,
                    skip_blank_lines=False,
                    low_memory=width <= _FEW_COLUMNS,
                    **_EXACT_FLOATS,
                )
        except pd.errors.ParserError:
            self._refuse_ragged_lines(longest=width)
            raise InputError(
                f"{self.source} has a quote that is never closed. Close or remove it."
            ) from None
        return frame

    def _refuse_mostly_padding(self, width: int) -> None:
        """A table has a byte for each cell. With far fewer, padding lines would fill the memory."""
        line_count = max(self.data.count(b"\n"), self.data.count(b"\r"))
        if width * line_count > 8 * len(self.data) + _HEAD_CHARACTERS:
            self._refuse_ragged_lines()
            raise InputError(f"{self.source} is mostly blank lines or columns. Remove them.")

    def _refuse_ragged_lines(self, longest: int = MAX_COLUMNS) -> None:
        width = len(self.headers)
        for record in self.body():
            count = len(record.fields)
            if count == width or not record.reach:
                continue
            if not record.reach <= width <= count <= longest:
                remedy = (
                    "Write a separator for each empty cell, and close every quote"
                    if count < width
                    else "Name every column, and quote any field that contains the separator"
                )
                raise InputError(
                    f"{self.source}, line {record.line}: {counted(count, 'field')}, "
                    f"but the table has {counted(width, 'column')}. {remedy}."
                )


@dataclass(frozen=True)
class _FileTable(Table):
    file: TextFile = field(kw_only=True)

    def place(self, line: int) -> str:
        # Counted only for a message, since blank lines and quoted line breaks shift the numbers.
        return f"line {next(islice(self.file.body(), self.frame.index[line], None)).line}"


def _lines(data: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")


def _first_lines(data: bytes) -> list[str]:
    lines, size = [], 0
    for line in islice(_lines(data), _HEAD_LINES):
        lines.append(line)
        size += len(line)
        if size > _HEAD_CHARACTERS and len(lines) > 1:
            break
    return lines


def _cleaned(text: str) -> str:
    return unguarded(text.strip())


def _cleaned_ids(column: pd.Series[Any]) -> pd.Categorical[Any]:
    """Ids that look the same are one id, under the spelling that comes first."""
    raw_codes, texts = encode(as_labels(column))
    cleaned = [_cleaned(text) for text in texts.tolist()]
    codes, _ = encode(pd.Index([as_seen(text) or None for text in cleaned], dtype=object))
    found, firsts = np.unique(codes, return_index=True)
    distinct = pd.Index([cleaned[k] for k in firsts[found >= 0]])
    return pd.Categorical.from_codes(np.append(codes, np.int32(-1))[raw_codes], distinct)


def _blank(frame: pd.DataFrame) -> Any:
    """Which lines of a frame hold nothing."""
    cells = frame.to_numpy(object)
    blank = pd.isna(cells)
    blank[~blank] = [not str(cell).strip() for cell in cells[~blank]]
    return blank.all(axis=1)
