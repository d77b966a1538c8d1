"""The cells that can be measured: a list of them, or every gap in some rows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from askfill.core.arrays import Flags, Floats, Ints, Positions
from askfill.core.cells import Cells, Shape
from askfill.core.kernels import kernel
from askfill.core.sparse import Groups, spans

NO_CELLS = Cells(np.zeros(0, np.int32), np.zeros(0, np.int32))

_CELLS_AT_ONCE = 500_000


@dataclass(frozen=True, eq=False)
class Listed:
    """Cells that the user named, with what each costs if that was given.

    In a shortlist, `fair` marks the cells that are there by lot.
    """

    shape: Shape
    cells: Cells
    cost: Floats | None = None
    fair: Flags | None = None

    @property
    def count(self) -> int:
        return len(self.cells)

    @cached_property
    def row_counts(self) -> Ints:
        return self.cells.by_row(self.shape[0]).sizes

    @cached_property
    def col_counts(self) -> Ints:
        return np.bincount(self.cells.cols, minlength=self.shape[1])

    def holds(self, cells: Cells) -> Flags:
        return self.cells.find(cells.rows, cells.cols) >= 0

    def flags(self) -> Flags:
        return self.cells.flags(self.shape)

    def listed(self) -> Listed:
        return self

    def at(self, ranks: Ints) -> Cells:
        return Cells(self.cells.rows[ranks], self.cells.cols[ranks])

    def where(self, keep: Flags | Ints) -> Listed:
        cost = None if self.cost is None else self.cost[keep]
        return Listed(self.shape, Cells(self.cells.rows[keep], self.cells.cols[keep]), cost)

    def sample(self, count: int, rng: np.random.Generator) -> Listed:
        return self.where(_ranks(self.count, count, rng))

    def without(self, cells: Cells) -> Listed:
        keep, found = np.ones(self.count, bool), self.cells.find(cells.rows, cells.cols)
        keep[found[found >= 0]] = False
        return self.where(keep)

    def within(self, open_rows: Flags) -> Listed:
        return self.where(open_rows[self.cells.rows])

    def transposed(self) -> Listed:
        return Listed(self.shape[::-1], _transposed(self.cells, self.shape[1]))


@dataclass(frozen=True, eq=False)
class Gaps:
    """Every cell of the `open_rows` that is neither `measured` nor `withheld`.

    They may be too many to list, and the measured cells too many to copy: only `taken` and
    `transposed` do that. No cell is both measured and withheld.
    """

    shape: Shape
    measured: Cells
    open_rows: Flags
    withheld: Cells = NO_CELLS
    cost: None = None

    @cached_property
    def count(self) -> int:
        return int(self.row_counts.sum())

    @cached_property
    def row_counts(self) -> Ints:
        if not len(self.withheld):
            return self._unmeasured
        return self._unmeasured - np.bincount(self._withheld_here.rows, minlength=self.shape[0])

    @cached_property
    def col_counts(self) -> Ints:
        counts = np.full(self.shape[1], np.count_nonzero(self.open_rows))
        for cells in self.taken_in_blocks():
            counts -= np.bincount(cells.cols, minlength=self.shape[1])
        return counts

    @cached_property
    def taken(self) -> Cells:
        """The cells of the open rows that are not gaps."""
        here = self.measured
        if not self.open_rows.all():
            here = in_rows(here, self._open)
        return union(here, self._withheld_here) if len(self.withheld) else here

    def taken_in_blocks(self) -> Iterator[Cells]:
        rows = self._open
        blocks = (self.shape[1] - self._unmeasured[rows]).cumsum() // _CELLS_AT_ONCE
        edges = (blocks[1:] > blocks[:-1]).nonzero()[0] + 1
        for start, stop in pairwise([0, *edges, len(rows)]):
            yield in_rows(self.measured, rows[start:stop])
        if len(self._withheld_here):
            yield self._withheld_here

    def holds(self, cells: Cells) -> Flags:
        free = self.open_rows.take(cells.rows) > self._passed(cells.rows, cells.cols, 0)[1]
        if len(self.withheld):
            free &= self.withheld.find(cells.rows, cells.cols) < 0
        return free

    def flags(self) -> Flags:
        return self.open_rows[:, None] & ~self.taken.flags(self.shape)

    def listed(self) -> Listed:
        return self._listed

    def sample(self, count: int, rng: np.random.Generator) -> Listed:
        """Up to `count` of the gaps, each as likely as any other."""
        if count >= self.count:
            return self._listed
        return Listed(self.shape, self.at(_ranks(self.count, count, rng)))

    def without(self, cells: Cells) -> Gaps:
        return replace(self, withheld=union(self.withheld, cells.where(self.holds(cells))))

    def within(self, open_rows: Flags) -> Gaps:
        return replace(self, open_rows=self.open_rows & open_rows)

    def transposed(self) -> Gaps:
        """These gaps by column, with the open rows numbered from 0."""
        places = np.cumsum(self.open_rows, dtype=np.int32) - np.int32(1)
        taken = Cells(places[self.taken.rows], self.taken.cols)
        shape = self.shape[1], int(np.count_nonzero(self.open_rows))
        return Gaps(shape, _transposed(taken, shape[0]), np.ones(shape[0], bool))

    def at(self, ranks: Ints) -> Cells:
        """The gaps with these ascending ranks, counting along each open row in turn."""
        if len(self.withheld):
            ranks = ranks + np.searchsorted(self._gaps_before_withheld, ranks, side="right")
        places = self._firsts.searchsorted(ranks, "right") - 1
        rows, steps = self._open[places], (ranks - self._firsts[places]).astype(np.int32)
        return Cells(rows, steps + self._passed(rows, steps, 1)[0])

    @cached_property
    def _listed(self) -> Listed:
        rows, cols = np.empty((2, self._unmeasured.sum()), np.int32)
        _list_gaps(self._by_row, self._open, self.shape[1], rows, cols)
        listed = Listed(self.shape, Cells(rows, cols))
        return listed.without(self.withheld) if len(self.withheld) else listed

    @cached_property
    def _open(self) -> Positions:
        return self.open_rows.nonzero()[0].astype(np.int32)

    @cached_property
    def _by_row(self) -> Groups:
        return self.measured.by_row(self.shape[0])

    @cached_property
    def _unmeasured(self) -> Ints:
        counts, rows, starts = np.zeros(self.shape[0], np.int64), self._open, self._by_row.starts
        counts[rows] = self.shape[1] - (starts[rows + 1] - starts[rows])
        return counts

    @cached_property
    def _firsts(self) -> Ints:
        """For each open row, how many unmeasured cells those before it have."""
        counts = self._unmeasured[self._open]
        return np.asarray(counts.cumsum() - counts)

    @cached_property
    def _withheld_here(self) -> Cells:
        return self.withheld.where(self.open_rows[self.withheld.rows])

    @cached_property
    def _gaps_before_withheld(self) -> Ints:
        cells = self._withheld_here
        firsts = self._firsts[self._open.searchsorted(cells.rows)]
        ranks = firsts + cells.cols - self._passed(cells.rows, cells.cols, 0)[0]
        return np.asarray(ranks - np.arange(len(ranks)))

    def _passed(self, rows: Positions, limits: Positions, slope: int) -> tuple[Positions, Flags]:
        counts, met = np.empty(len(rows), np.int32), np.empty(len(rows), bool)
        rows, limits = np.ascontiguousarray(rows, np.int32), np.ascontiguousarray(limits, np.int32)
        _count_up_to(self._by_row, rows, limits, slope, counts, met)
        return counts, met


Pool: TypeAlias = Listed | Gaps


def in_rows(cells: Cells, rows: Positions) -> Cells:
    """The cells of some ascending rows, at a cost that the other rows do not add to."""
    _, places = spans(cells.rows.searchsorted(rows), cells.rows.searchsorted(rows, "right"))
    return Cells(cells.rows[places], cells.cols[places])


def union(*parts: Cells) -> Cells:
    rows, cols = [part.rows for part in parts], [part.cols for part in parts]
    return Cells.of(np.concatenate(rows), np.concatenate(cols))


def _ranks(total: int, count: int, rng: np.random.Generator) -> Ints:
    return np.sort(rng.choice(total, min(count, total), replace=False, shuffle=False))


def _transposed(cells: Cells, col_count: int) -> Cells:
    by_col = cells.by_col(col_count)[0]
    return Cells(by_col.owners(), by_col.partners)


@kernel
def _count_up_to(
    by_row: Groups, rows: Positions, limits: Positions, slope: int, counts: Positions, met: Flags
) -> None:
    """How many of a row's cells have a column of at most the limit, and whether one is at it.

    With a `slope` of 1 the columns are numbered as the row's gaps are, skipping its cells.
    """
    low = 0
    for t in range(len(rows)):
        first, high = by_row.starts[rows[t]], by_row.starts[rows[t] + 1]
        # Where the limits ascend, the search gallops on from the last answer.
        goes_on = t > 0 and rows[t] == rows[t - 1] and limits[t] >= limits[t - 1]
        low, reach = (low, 0) if goes_on else (first, high)
        while low < high:
            middle = min((low + high) >> 1, low + reach)
            if by_row.partners[middle] - slope * (middle - first) <= limits[t]:
                low, reach = middle + 1, min(2 * reach + 1, high)
            else:
                high = middle
        counts[t], met[t] = low - first, low > first and by_row.partners[low - 1] == limits[t]


@kernel
def _list_gaps(
    by_row: Groups, open_rows: Positions, width: int, rows: Positions, cols: Positions
) -> None:
    at = 0
    for row in open_rows:
        start, first, last = at, 0, by_row.starts[row + 1]
        for t in range(by_row.starts[row], last + 1):
            stop = by_row.partners[t] if t < last else width
            run = cols[at : at + stop - first]
            for k in range(len(run)):
                run[k] = first + k
            first, at = stop + 1, at + len(run)
        rows[start:at] = row
