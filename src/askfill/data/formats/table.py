"""Columns under headers, whatever they came from, and their conversion to ids and numbers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from askfill.core.arrays import Doubles, Flags, Positions
from askfill.core.errors import InputError
from askfill.data.ids import Ids
from askfill.data.parsing.columns import (
    CellError,
    Column,
    arrow_text,
    distinct_tuples,
    entries_of,
    factorized,
    is_missing,
    object_column,
)
from askfill.data.parsing.text_grid import TextGrid
from askfill.data.parsing.values import Gaps, values_of
from askfill.data.places import Places
from askfill.data.roles import names_dates
from askfill.data.spelling import PART_SEPARATOR, compound_id
from askfill.data.times import Clock, serial_dates, times_of
from askfill.data.wording import option, quoted


@dataclass(frozen=True, eq=False)
class Table:
    """A table whose meaning is not settled yet. Columns go by number, since headers may repeat.

    Attributes
    ----------
    columns
        A list of columns, or a columns x lines array or `TextGrid`.
    notes
        What was left out or assumed so far in reading.
    expect_comma
        Whether `1,234` has a decimal comma, where no other value settles it.
    """

    source: str
    headers: list[str]
    columns: Any
    places: Places
    notes: list[str] = field(default_factory=list)
    has_header: bool = True
    expect_comma: bool = False
    _codes: dict[int, tuple[Positions, Column]] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.places)

    def name(self, columns: Sequence[int]) -> str:
        """The header of a column, or those of the parts of a compound id."""
        return PART_SEPARATOR.join([self.headers[k] or f"column {k + 1}" for k in columns])

    def refusal(self, line: int, column: int, problem: str) -> InputError:
        """The error for a problem in one cell."""
        name = quoted(self.headers[column]) if self.headers[column] else column + 1
        return InputError(f"{self.places[line]}, column {name}: {problem}.")

    def take(self, lines: Any) -> Self:
        """Some of the lines, given as positions or a slice."""
        whole = isinstance(self.columns, np.ndarray | TextGrid)
        columns = self.columns[:, lines] if whole else [cells[lines] for cells in self.columns]
        return replace(self, columns=columns, places=self.places.take(lines))

    def codes(self, column: int) -> tuple[Positions, Column]:
        """A column's entries numbered by first appearance, with -1 for a blank; and the entries."""
        if column not in self._codes:
            self._codes[column] = self._numbered(column)
        return self._codes[column]

    def _numbered(self, column: int) -> tuple[Positions, Column]:
        cells = self.columns[column]
        try:
            codes, distinct = factorized(cells)
        except (TypeError, NotImplementedError):
            raise self.refusal(0, column, "ids must be text or numbers. Convert them") from None
        if distinct.dtype.kind in "OU" and "" in (entries := entries_of(distinct)):
            blank = entries.index("")
            codes = np.where(codes == blank, -1, codes - (codes > blank)).astype(np.int32)
            return codes, object_column(entries[:blank] + entries[blank + 1 :])
        return codes, distinct

    def ids(self, *columns: int) -> tuple[Ids, Positions]:
        """The ids in order of first appearance, and each line's position among them.

        Several columns make compound ids.
        """
        parts = [self.codes(column) for column in columns]
        for column, (codes, _) in zip(columns, parts, strict=True):
            if len(codes) and codes[line := int(codes.argmin())] < 0:
                raise self.refusal(line, column, "the id is missing. Fill it in or remove the line")
        codes, distinct = parts[0]
        if len(parts) > 1:
            codes, firsts = distinct_tuples([codes for codes, _ in parts])
            pieces = [entries_of(entries[numbers[firsts]]) for numbers, entries in parts]
            distinct = [compound_id(piece) for piece in zip(*pieces, strict=True)]
        elif arrow_text(self.columns[columns[0]]) is not None or _is_of_one_type(distinct):
            return Ids(distinct), codes
        ids, positions = Ids.empty().extended(list(distinct))  # which merges 7 and "7"
        return ids, positions[codes]

    def numbers(self, columns: Sequence[int]) -> Doubles:
        """A new lines x columns array of finite numbers, with NaN for gaps."""
        numbers, beyond = self.measurements(columns, None)
        for line, k in np.argwhere(beyond)[:1] if beyond is not None else ():
            problem = f"{quoted(self.columns[columns[k]][line])} is a bound. Give a number"
            raise self.refusal(int(line), columns[k], problem)
        return numbers

    def amounts(
        self, column: int, noun: str, is_valid: Callable[[Doubles], Flags], remedy: str
    ) -> Doubles:
        """A column's numbers, such as costs or weights, once all are known to be valid."""
        numbers = self.numbers([column]).ravel()
        if not (valid := is_valid(numbers)).all():
            number = numbers[line := int(valid.argmin())]
            shown = "missing" if np.isnan(number) else f"{number:g}"
            raise self.refusal(line, column, f"the {noun} is {shown}. {remedy}")
        return numbers

    def measurements(
        self, columns: Sequence[int], gaps: Gaps | None
    ) -> tuple[Doubles, Doubles | None]:
        """Like `numbers`, but some may be bounds; see `Values.beyond`.

        `gaps` is None where the caller has no `missing` option for a message to suggest.
        """
        chosen = self._chosen(list(columns))
        try:
            numbers, percentages, beyond = values_of(chosen, gaps or (), self.expect_comma)
        except CellError as error:
            k, line = divmod(error.position, len(self))
            problem = f"{quoted(chosen[k][line])} {error.reason}"
            if error.could_be_gap:
                problem += ". Correct it"
                if gaps is not None:
                    problem += f", or declare it a gap with {option('missing', 'CODE')}"
            raise self.refusal(line, columns[k], problem) from None
        if percentages:
            self.notes.append("read percentages as fractions (50% is 0.5)")
        return numbers.T, None if beyond is None else beyond.T

    def times(
        self, columns: Sequence[int], clock: Clock | None, order: str | None = None
    ) -> tuple[Doubles | None, Clock | None]:
        """The times in a column, or in one of days and one of hours; None if all are blank."""
        cells = self.columns[columns[0]]
        if len(columns) > 1:
            parts = zip(*(entries_of(self.columns[k]) for k in columns), strict=True)
            cells = object_column([" ".join(map(_day_or_hour, part)) for part in parts])
        try:
            expect_dates = names_dates(self.name(columns)) and (clock is None or clock.dated)
            if expect_dates and (dates := serial_dates(cells, self.expect_comma)) is not None:
                self.notes.append("read the dates as a spreadsheet's day numbers")
                cells = dates
            times, clock = times_of(cells, clock, order, self.expect_comma)
        except CellError as error:
            reason = error.reason
            if error.could_be_gap:
                reason = "is not a finite number like the times before it. Write them all one way"
            problem = f"{quoted(cells[error.position])} {reason}"
            raise self.refusal(error.position, columns[0], problem) from None
        except TypeError:  # from cells that cannot be hashed, such as lists
            raise self.refusal(
                0, columns[0], "times must be dates or numbers. Convert them"
            ) from None
        return (None, None) if np.isnan(times).all() else (times, clock)

    def _chosen(self, columns: list[int]) -> Any:
        if not isinstance(self.columns, np.ndarray | TextGrid):
            return [self.columns[k] for k in columns]
        run = range(columns[0], columns[-1] + 1) if columns else range(0)
        return self.columns[slice(run.start, run.stop) if columns == list(run) else columns]


def _is_of_one_type(cells: Column) -> bool:
    return bool(cells.dtype != object or len(set(map(type, cells))) < 2)


def _day_or_hour(entry: object) -> str:
    return "" if is_missing(entry) else str(entry).removesuffix(" 00:00:00")
