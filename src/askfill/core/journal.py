"""Arrays that grow a few lines at a time, at a cost that does not depend on their length."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from askfill.core.arrays import Ints, Positions
from askfill.core.sparse import Groups, group, spans

_Array = TypeVar("_Array", bound=NDArray[Any])

# Lines after the index are scanned, and so many of them cost about as much as one look-up.
_MOST_UNINDEXED = 50_000


def with_room(array: _Array, length: int, fill: float = 0) -> _Array:
    """The array, if it is that long, or else a copy with half as much room again."""
    if length <= len(array):
        return array
    longer = np.zeros((length + length // 2 + 8, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    if fill:
        longer[len(array) :] = fill
    return longer  # type: ignore[return-value]


class Journal:
    """Named columns of equal length, of which one is `rows`. Lines are only ever added.

    >>> journal = Journal(rows=np.int32([1, 0]), values=np.array([2.5, 7.0]))
    >>> journal.add(rows=[1], values=[4.0])
    >>> journal.append(1, 6.0)
    >>> journal["values"][journal.lines_of(np.int32([1]))].tolist()
    [2.5, 4.0, 6.0]
    """

    def __init__(self, **columns: NDArray[Any]) -> None:
        self._columns, self._count = columns, len(columns["rows"])
        self._index = Groups(np.zeros(1, np.int64), np.zeros(0, np.int32))

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._columns[name][: self._count]

    def add(self, **columns: Any) -> None:
        start, self._count = self._count, self._count + len(columns["rows"])
        for name, old in self._columns.items():
            self._columns[name] = with_room(old, self._count)
            self._columns[name][start : self._count] = columns[name]

    def append(self, *line: float) -> None:
        """Add one line, given in the order of the columns."""
        at, self._count = self._count, self._count + 1
        for name, entry in zip(self._columns, line, strict=True):
            if at == len(column := self._columns[name]):
                column = self._columns[name] = with_room(column, self._count)
            column[at] = entry

    def lines_of(self, rows: Positions) -> Ints:
        """The lines of some distinct rows; those of each row are in the order they were added."""
        every = self["rows"]
        if len(every) - len(self._index.partners) > _MOST_UNINDEXED:
            self._index, _ = group(every, np.arange(len(every), dtype=np.int32), every.max() + 1)
        starts, lines = self._index
        _, places = spans(starts.take(rows, mode="clip"), starts.take(rows + 1, mode="clip"))
        recent = every[len(lines) :]
        found = recent == rows[0] if len(rows) == 1 else np.isin(recent, rows)
        return np.concatenate([lines[places], len(lines) + np.flatnonzero(found)])
