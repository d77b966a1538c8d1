"""The cells that can be measured: a list of them, or every gap in some rows."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from askfill.core.arrays import Flags, Floats, Ints, Positions
from askfill.core.cells import Cells, Shape
from askfill.core.sparse import spans

_ENDS: tuple[Literal["left", "right"], ...] = ("left", "right")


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
        return self.where(cells.find(self.cells.rows, self.cells.cols) < 0)

    def transposed(self) -> Listed:
        return Listed(self.shape[::-1], _transposed(self.cells, self.shape[1]))


@dataclass(frozen=True, eq=False)
class Gaps:
    """Every cell of the `open_rows` that is not among `taken`. They may be too many to list."""

    shape: Shape
    taken: Cells
    open_rows: Flags
    cost: None = None

    @property
    def count(self) -> int:
        return int(self.row_counts.sum())

    @cached_property
    def row_counts(self) -> Ints:
        return np.where(self.open_rows, self.shape[1] - self.taken.by_row(self.shape[0]).sizes, 0)

    @cached_property
    def col_counts(self) -> Ints:
        taken = np.bincount(self._taken_here.cols, minlength=self.shape[1])
        return np.count_nonzero(self.open_rows) - taken

    def holds(self, cells: Cells) -> Flags:
        return self.open_rows[cells.rows] & (self._taken_here.find(cells.rows, cells.cols) < 0)

    def listed(self) -> Listed:
        rows = np.flatnonzero(self.row_counts).astype(np.int32)
        if len(rows) != 1:
            return Listed(self.shape, self.at(np.arange(self.count)))
        cols = np.delete(np.arange(self.shape[1], dtype=np.int32), in_rows(self.taken, rows).cols)
        return Listed(self.shape, Cells(rows.repeat(len(cols)), cols))

    def sample(self, count: int, rng: np.random.Generator) -> Listed:
        """Up to `count` of the gaps, each as likely as any other."""
        return Listed(self.shape, self.at(_ranks(self.count, count, rng)))

    def without(self, cells: Cells) -> Gaps:
        return Gaps(self.shape, union(self._taken_here, cells), self.open_rows)

    def within(self, open_rows: Flags) -> Gaps:
        return Gaps(self.shape, self.taken, self.open_rows & open_rows)

    def transposed(self) -> Gaps:
        """These gaps by column, with the open rows numbered from 0."""
        places = np.cumsum(self.open_rows, dtype=np.int32) - np.int32(1)
        taken = Cells(places[self._taken_here.rows], self._taken_here.cols)
        shape = self.shape[1], int(np.count_nonzero(self.open_rows))
        return Gaps(shape, _transposed(taken, shape[0]), np.ones(shape[0], bool))

    def at(self, ranks: Ints) -> Cells:
        """The gaps with these ascending ranks, counting along each open row in turn."""
        places = ranks + np.searchsorted(self._gaps_before, ranks, side="right")
        lines, cols = np.divmod(places, max(self.shape[1], 1))
        return Cells(np.flatnonzero(self.open_rows)[lines].astype(np.int32), cols.astype(np.int32))

    @cached_property
    def _taken_here(self) -> Cells:
        if self.open_rows.all():
            return self.taken
        return in_rows(self.taken, np.flatnonzero(self.open_rows).astype(np.int32))

    @cached_property
    def _gaps_before(self) -> Ints:
        """For each taken cell of an open row, how many gaps come before it."""
        taken = self._taken_here
        places = (np.cumsum(self.open_rows) - 1)[taken.rows] * self.shape[1] + taken.cols
        return np.asarray(places - np.arange(len(places)))


Pool: TypeAlias = Listed | Gaps


def in_rows(cells: Cells, rows: Positions) -> Cells:
    """The cells of some ascending rows, at a cost that the other rows do not add to."""
    _, places = spans(*(np.searchsorted(cells.rows, rows, end) for end in _ENDS))
    return Cells(cells.rows[places], cells.cols[places])


def union(*parts: Cells) -> Cells:
    rows, cols = [part.rows for part in parts], [part.cols for part in parts]
    return Cells.of(np.concatenate(rows), np.concatenate(cols))


def _ranks(total: int, count: int, rng: np.random.Generator) -> Ints:
    return np.sort(rng.choice(total, min(count, total), replace=False, shuffle=False))


def _transposed(cells: Cells, col_count: int) -> Cells:
    by_col = cells.by_col(col_count)[0]
    return Cells(by_col.owners(), by_col.partners)
