"""Sets of cells, by position. Only `Cells.flags` grows with rows times columns."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from askfill.core.arrays import Flags, Floats, Ints, Positions
from askfill.core.sparse import Groups, counts_of, group, group_with
from askfill.core.threads import ALONE, Workers

Shape = tuple[int, int]
_Array = TypeVar("_Array", bound=NDArray[Any])

_COL_BITS = 32
# With more cells a row than this, it is quicker to search for each row than to count them.
_WORTH_A_SEARCH = 30
# Fewer cells than this are sorted sooner than a table's rows and columns are gone through.
_FEW = 2000
# Slicing these takes a tenth of the time of broadcasting.
_ONES, _ZEROS = np.broadcast_to(1, 1 << 40), np.broadcast_to(0.0, 1 << 40)


def keys_of(rows: Positions, cols: Positions) -> Ints:
    """One integer a cell, in order of row and then column, whatever the table's shape."""
    return (rows.astype(np.int64) << _COL_BITS) + cols


def in_cell_order(
    shape: Shape, rows: Positions, cols: Positions, cargo: _Array, workers: Workers = ALONE
) -> tuple[Groups, _Array]:
    """Each row's columns in ascending order, and the observations' `cargo`, stably, in that."""
    by_col, cargo = group_with(cols, rows, cargo, shape[1], workers)
    return group_with(by_col.partners, by_col.owners(workers), cargo, shape[0], workers)


@dataclass(frozen=True, eq=False)
class Cells:
    """Distinct cells, in order of row and then column."""

    rows: Positions
    cols: Positions

    @classmethod
    def of(cls, rows: Positions, cols: Positions) -> Cells:
        """The distinct cells among these."""
        keys = np.sort(keys_of(rows, cols))
        keys = keys[np.diff(keys, prepend=-1) > 0]
        return cls((keys >> _COL_BITS).astype(np.int32), keys.astype(np.int32))

    @classmethod
    def of_rows(cls, by_row: Groups, workers: Workers) -> Cells:
        """From each row's columns, which ascend."""
        cells = cls(by_row.owners(workers), by_row.partners)
        vars(cells)["_starts"] = by_row.starts[:-1]
        return cells

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def keys(self) -> Ints:
        return keys_of(self.rows, self.cols)

    def where(self, keep: Flags) -> Cells:
        return Cells(self.rows[keep], self.cols[keep])

    def find(self, rows: Positions, cols: Positions) -> Ints:
        """Where each of some cells is in this set, or -1."""
        if not len(self):
            return np.full(len(rows), -1)
        wanted = keys_of(rows, cols)
        places = np.minimum(np.searchsorted(self.keys, wanted), len(self) - 1)
        return np.where(self.keys[places] == wanted, places, -1)

    def flags(self, shape: Shape) -> Flags:
        """A whole table, true in these cells."""
        flags = np.zeros(shape, bool)
        flags[self.rows, self.cols] = True
        return flags

    def by_row(self, count: int) -> Groups:
        """Each of `count` rows' columns."""
        starts = np.full(count + 1, len(self))
        starts[: len(self._starts)] = self._starts[: count + 1]
        return Groups(starts, self.cols)

    @cached_property
    def _starts(self) -> Ints:
        """Where each row begins, at least up to the last that has a cell."""
        count = int(self.rows[-1]) + 1 if len(self) else 0
        if len(self) > _WORTH_A_SEARCH * count:
            return self.rows.searchsorted(np.arange(count, dtype=np.int32))
        counts = counts_of(self.rows, count)
        return np.asarray(counts.cumsum() - counts)

    def by_col(self, count: int) -> tuple[Groups, Ints]:
        """Each of `count` columns' rows, and the order that puts the cells so."""
        return group(self.cols, self.rows, count)


@dataclass(frozen=True, eq=False)
class Measured:
    """Observations with each cell's replicates merged.

    Attributes
    ----------
    means, counts, scatter
        For each of `cells`: the mean of its values, their number, and their standard deviation
        about that mean (dividing by the count).
    """

    shape: Shape
    cells: Cells
    means: Floats
    counts: Ints
    scatter: Floats

    @classmethod
    def merge(
        cls,
        shape: Shape,
        rows: Positions,
        cols: Positions,
        values: Floats,
        workers: Workers = ALONE,
    ) -> Measured:
        is_new = np.ones(len(values), bool)
        if len(values) < min(sum(shape), _FEW):
            order = keys_of(rows, cols).argsort(kind="stable")
            cells, values = Cells(rows.take(order), cols.take(order)), values.take(order)
            np.not_equal(cells.keys[1:], cells.keys[:-1], out=is_new[1:])
        else:
            by_row, values = in_cell_order(shape, rows, cols, values, workers)
            cells = Cells.of_rows(by_row, workers)
            np.not_equal(cells.cols[1:], cells.cols[:-1], out=is_new[1:])
            is_new[by_row.starts[by_row.starts < len(values)]] = True
        if is_new.all():
            return cls.single(shape, cells, values)
        firsts = np.flatnonzero(is_new)
        counts = np.diff(firsts, append=len(values))
        # Taken from a cell's first value, so that equal replicates give exactly that value.
        offsets = values - np.repeat(values[firsts], counts)
        centres = np.add.reduceat(offsets, firsts) / counts
        lengths = np.hypot.reduceat(offsets - np.repeat(centres, counts), firsts)
        means = values[firsts] + centres
        return cls(shape, cells.where(is_new), means, counts, lengths / np.sqrt(counts))

    @classmethod
    def single(cls, shape: Shape, cells: Cells, values: Floats) -> Measured:
        """One value in each cell."""
        counts, scatter = _ONES[: len(values)], _ZEROS[: len(values)]
        return cls(shape, cells, values, counts, scatter)

    def __len__(self) -> int:
        return len(self.means)

    @cached_property
    def occupied(self) -> tuple[Flags, Flags]:
        """Which rows and columns have a cell. A last, false entry stands for any later one."""
        rows = self.cells.by_row(self.shape[0] + 1).sizes
        return rows > 0, counts_of(self.cells.cols, self.shape[1] + 1) > 0

    def starts(self) -> Ints:
        """Where each cell's observations begin, in cell order; empty if each cell has one."""
        return (
            np.append(0, np.cumsum(self.counts)) if self.has_replicates else np.zeros(0, np.int64)
        )

    @cached_property
    def has_replicates(self) -> bool:
        is_broadcast = not self.counts.strides[0]
        return bool((self.counts[:1] if is_broadcast else self.counts).max(initial=1) > 1)
