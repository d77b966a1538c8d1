"""The goal "cells" for rows that are apart: the summed squared error of each one's own targets."""

import numpy as np

from askfill.bayes.uses.averages import COLS, ROWS
from askfill.bayes.uses.excerpt import CellExcerpt
from askfill.core.arrays import Doubles, Floats
from askfill.core.cells import Cells
from askfill.samplers.cell_goal import CellGoal
from askfill.samplers.request import Request


class RowGoal(CellGoal):
    """A `sample` stands for the targets, each of its cells for `multiples` of them."""

    excerpt: CellExcerpt

    def __init__(
        self,
        excerpt: CellExcerpt,
        request: Request,
        sample: Cells,
        multiples: Floats,
        rng: np.random.Generator,
    ) -> None:
        self._sample, self._multiples = excerpt.places(sample.rows, sample.cols), multiples
        super().__init__(excerpt, request, rng)

    def _squared_slopes(self) -> tuple[Doubles, Doubles]:
        slopes = self.excerpt.of_all.slopes
        return np.ones(len(self.excerpt.rows)), np.square(slopes / self.unit) + 1e-12

    def _count_targets(self, rng: np.random.Generator) -> None:
        (rows, cols), by_col = self._sample, self._weights[COLS].copy()
        by_col[cols] *= self._multiples
        self._add(Cells(rows, cols), self._weights[ROWS], by_col)
        counts = self.request.targets.row_counts[self.excerpt.rows]
        self._add_up(rows, cols, self._multiples, counts.astype(float))
