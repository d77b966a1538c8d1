"""Columns under headers, from a frame or a file, and their conversion to ids and numbers."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from askfill.core.arrays import Positions
from askfill.core.errors import InputError
from askfill.data.ids import Ids, as_labels, encode
from askfill.data.numerals import NumeralError, numeric_codes, parse_numbers
from askfill.data.roles import role_of
from askfill.data.wording import option, quoted

Gaps: TypeAlias = Sequence[str]
"""The caller's own codes for a gap, such as `99` or `n.d.`."""


@dataclass(frozen=True)
class Table:
    """A table whose meaning is not settled yet. Columns go by number, since headers may repeat."""

    source: str
    headers: list[str]
    frame: pd.DataFrame
    expect_comma: bool = False

    def place(self, line: int) -> str:
        """Where a line is, in the user's terms."""
        return f"row {quoted(self.frame.index[line])}"

    def refusal(self, line: int, column: int, problem: str) -> InputError:
        """The error for a problem in one cell."""
        name = quoted(self.headers[column]) if self.headers[column] else column + 1
        return InputError(f"{self.source}, {self.place(line)}, column {name}: {problem}.")

    def column(self, column: int) -> pd.Series[Any]:
        """One column as it stands."""
        return self.frame.iloc[:, column]

    def ids(self, column: int) -> tuple[Ids, Positions]:
        """A column's ids in order of first appearance, and each line's position among them."""
        try:
            positions, labels = encode(as_labels(self.column(column)))
        except TypeError:
            raise self.refusal(0, column, "ids must be text or numbers. Convert them") from None
        missing = positions < 0
        if labels.dtype.kind == "O" and "" in labels:
            missing |= positions == labels.get_loc("")
        if missing.any():
            problem = "the id is missing. Fill it in or remove the line"
            raise self.refusal(int(missing.argmax()), column, problem)
        return Ids(labels), positions

    def numbers(self, columns: Sequence[int], gaps: Gaps | None = None) -> NDArray[np.float64]:
        """A new lines x columns array of finite numbers, with NaN for gaps.

        `gaps` is None where the caller has no `missing` option for a message to suggest.
        """
        block = self.frame.iloc[:, list(columns)] if len(columns) != 1 else self.column(columns[0])
        try:
            numbers = self._converted(block, gaps or ())
            if np.isinf(numbers).any():
                position = int(np.isinf(numbers).argmax())
                raise NumeralError(position, "is not finite", could_be_gap=True)
        except NumeralError as error:
            line, k = divmod(error.position, len(columns))
            problem = f"{quoted(self.frame.iat[line, columns[k]])} {error.reason}"
            if error.could_be_gap:
                problem += ". Correct it"
                if gaps is not None:
                    problem += f", or declare it a gap with {option('missing', 'CODE')}"
            raise self.refusal(line, columns[k], problem) from None
        return numbers.reshape(len(self.frame), len(columns))

    def _converted(self, block: pd.DataFrame | pd.Series[Any], gaps: Gaps) -> NDArray[np.float64]:
        dtypes = set(block.dtypes) if isinstance(block, pd.DataFrame) else {block.dtype}
        if all(dtype.kind in "biuf" for dtype in dtypes):
            numbers = np.array(block.to_numpy(np.float64, na_value=np.nan), order="C").ravel()
        else:
            numbers = self._parsed(block.to_numpy(object).ravel(), gaps)
        for code in numeric_codes(gaps):
            numbers[numbers == code] = np.nan
            if np.dtype(np.float32) in dtypes:
                numbers[numbers == float(np.float32(code))] = np.nan
        return numbers

    def _parsed(self, cells: NDArray[Any], gaps: Gaps) -> NDArray[np.float64]:
        numbers = np.full(len(cells), np.nan)
        numeric = np.array([isinstance(cell, int | float) for cell in cells], dtype=bool)
        numbers[numeric] = cells[numeric]
        written = np.flatnonzero(~numeric & pd.notna(cells))
        codes, texts = pd.factorize(np.array([str(cell) for cell in cells[written]], dtype=object))
        try:
            parsed = parse_numbers(texts.tolist(), gaps, expect_comma=self.expect_comma)
        except NumeralError as error:
            error.position = int(written[np.argmax(codes == error.position)])
            raise
        numbers[written] = parsed[codes]
        return numbers


@dataclass(frozen=True)
class FrameSource:
    """A frame, offered to the readers in the way that `TextFile` offers a file."""

    frame: pd.DataFrame
    source: str = "the frame"

    @classmethod
    def of(cls, frame: pd.DataFrame | pd.Series[Any], names: Collection[str]) -> FrameSource:
        """Wrap a frame. Where its index holds ids of a long table, they become columns."""
        if isinstance(frame, pd.Series):
            frame = frame.to_frame("value" if frame.name is None else frame.name)
        levels = [str(name) for name in frame.index.names if name is not None]
        id_roles = {role_of(name) for name in levels} & {"row", "col"}
        roles = id_roles | {role_of(str(label)) for label in frame.columns}
        stacked = frame.index.nlevels == 2 and frame.shape[1] == 1
        if stacked or set(levels) & set(names) or (id_roles and {"row", "col"} <= roles):
            frame = frame.reset_index(allow_duplicates=True)
        return cls(frame)

    @cached_property
    def headers(self) -> list[str]:
        """The column labels as text."""
        return [str(label).strip() for label in self.frame.columns]

    def load(self, ids: Sequence[int], numbers: Sequence[int] = ()) -> Table:
        """The frame's columns, which already have their types."""
        return Table(self.source, self.headers, self.frame)
