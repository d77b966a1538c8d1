"""The cells that can be measured: a list of them, or every gap in some rows."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from askfill.core.arrays import Flags, Floats, Ints, Positions
from askfill.core.cells import Cells, Shape


@dataclass(frozen=True, eq=False)
class Listed:
    """Cells that the user named, with what each costs if that was given."""

    shape: Shape
    cells: Cells
    cost: Floats | None = None

    @property
    def count(self) -> int:
        return len(self.cells)

    @property
    def row_counts(self) -> Ints:
        return np.bincount(self.cells.rows, minlength=self.shape[0])

    def holds(self, cells: Cells) -> Flags:
        return self.cells.find(cells.rows, cells.cols) >= 0

    def listed(self) -> Listed:
        return self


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
        taken = np.bincount(self.taken.rows, minlength=self.shape[0])
        return np.where(self.open_rows, self.shape[1] - taken, 0)

    def holds(self, cells: Cells) -> Flags:
        return self.open_rows[cells.rows] & (self.taken.find(cells.rows, cells.cols) < 0)

    def listed(self) -> Listed:
        return Listed(self.shape, self.at(np.arange(self.count)))

    def sample(self, count: int, rng: np.random.Generator) -> Listed:
        """Up to `count` of the gaps, each as likely as any other."""
        ranks = rng.choice(self.count, min(count, self.count), replace=False, shuffle=False)
        return Listed(self.shape, self.at(np.sort(ranks)))

    def without(self, rows: Positions, cols: Positions, open_rows: Flags) -> Gaps:
        """What is left once these cells are taken too, in rows that are still open."""
        taken = Cells.of(np.append(self.taken.rows, rows), np.append(self.taken.cols, cols))
        return Gaps(self.shape, taken, self.open_rows & open_rows)

    def at(self, ranks: Ints) -> Cells:
        """The gaps with these ascending ranks, counting along each open row in turn."""
        places = ranks + np.searchsorted(self._gaps_before, ranks, side="right")
        lines, cols = np.divmod(places, max(self.shape[1], 1))
        return Cells(np.flatnonzero(self.open_rows)[lines].astype(np.int32), cols.astype(np.int32))

    @cached_property
    def _gaps_before(self) -> Ints:
        """For each taken cell of an open row, how many gaps come before it."""
        taken = self.taken.where(self.open_rows[self.taken.rows])
        places = (np.cumsum(self.open_rows) - 1)[taken.rows] * self.shape[1] + taken.cols
        return np.asarray(places - np.arange(len(places)))


Pool: TypeAlias = Listed | Gaps
