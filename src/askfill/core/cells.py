"""Sets of cells, by position. Nothing here grows with rows times columns."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from askfill.core.arrays import Flags, Floats, Ints, Positions
from askfill.core.sparse import Groups, group

Shape = tuple[int, int]

_COL_BITS = 32


def keys_of(rows: Positions, cols: Positions) -> Ints:
    """One integer a cell, in order of row and then column, whatever the table's shape."""
    return (rows.astype(np.int64) << _COL_BITS) + cols


def in_cell_order(shape: Shape, rows: Positions, cols: Positions) -> tuple[Groups, Ints]:
    """Each row's columns in ascending order, and the stable order that puts observations so."""
    by_col, first = group(cols, rows, shape[1])
    by_row, second = group(by_col.partners, by_col.owners(), shape[0])
    return by_row, first[second]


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

    def by_row(self, count: int) -> Groups:
        """Each of `count` rows' columns."""
        return Groups(np.searchsorted(self.rows, np.arange(count + 1, dtype=np.int32)), self.cols)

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
    def merge(cls, shape: Shape, rows: Positions, cols: Positions, values: Floats) -> Measured:
        by_row, order = in_cell_order(shape, rows, cols)
        cells, values = Cells(by_row.owners(), by_row.partners), values[order]
        is_new = np.ones(len(values), bool)
        is_new[1:] = (cells.cols[1:] != cells.cols[:-1]) | (cells.rows[1:] != cells.rows[:-1])
        if is_new.all():
            counts, scatter = np.broadcast_to(1, len(values)), np.broadcast_to(0.0, len(values))
            return cls(shape, cells, values, counts, scatter)
        firsts = np.flatnonzero(is_new)
        counts = np.diff(firsts, append=len(values))
        # Taken from a cell's first value, so that equal replicates give exactly that value.
        offsets = values - np.repeat(values[firsts], counts)
        centres = np.add.reduceat(offsets, firsts) / counts
        lengths = np.hypot.reduceat(offsets - np.repeat(centres, counts), firsts)
        means = values[firsts] + centres
        return cls(shape, cells.where(is_new), means, counts, lengths / np.sqrt(counts))

    def __len__(self) -> int:
        return len(self.means)

    @cached_property
    def occupied(self) -> tuple[Flags, Flags]:
        """Which rows and columns have a cell. A last, false entry stands for any later one."""
        rows, cols = (np.zeros(size + 1, bool) for size in self.shape)
        rows[self.cells.rows] = cols[self.cells.cols] = True
        return rows, cols

    def starts(self) -> Ints:
        """Where each cell's observations begin, in cell order; empty if each cell has one."""
        return (
            np.append(0, np.cumsum(self.counts)) if self.has_replicates else np.zeros(0, np.int64)
        )

    @cached_property
    def has_replicates(self) -> bool:
        return bool(self.counts.max(initial=1) > 1)
