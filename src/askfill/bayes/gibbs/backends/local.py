"""The observations in this process's memory, once by row and once by column."""

from functools import cached_property

import numpy as np

from askfill.bayes.gibbs.space import Space
from askfill.bayes.gibbs.sweep import Conditions, Lines, Results, half_sweep
from askfill.bayes.gibbs.targets import Targets
from askfill.core.arrays import Floats, Positions
from askfill.core.cells import Cells, Shape
from askfill.core.sparse import Groups, group_with, partner_sums
from askfill.core.threads import Workers


class Local:
    def __init__(self, cells: Cells, values: Floats, shape: Shape, workers: Workers) -> None:
        self._cells, self._shape, self.space = cells, shape, Space(workers)
        by_row, values = cells.by_row(shape[0]), values.astype(np.float32, copy=False)
        by_col, col_values = group_with(cells.cols, cells.rows, values, shape[1], workers)
        self.lines = Lines(*by_row, values), Lines(*by_col, col_values)
        self.counts = by_row.sizes, by_col.sizes

    def partner_sums(self, axis: int, vectors: Floats) -> Floats:
        return partner_sums(Groups(*self.lines[axis][:2]), vectors, self.space.workers)

    def half_sweep(self, axis: int, given: Conditions, results: Results) -> None:
        half_sweep(self.lines[axis], given, results, self.space.workers)

    def follow(self, targets: Targets) -> None:
        rows, cols = self.lines
        if targets.change:
            rows = rows._replace(values=targets.values)
            cols = cols._replace(values=self.by_col(rows.values))
        weights = self.by_col(targets.weights) if len(targets.weights) else targets.weights
        self.lines = rows._replace(weights=targets.weights), cols._replace(weights=weights)

    def by_col(self, by_row: Floats) -> Floats:
        """A number for each cell, put in order of column."""
        order, by_col = self._col_order, np.empty_like(by_row)
        self.space.workers.blocks(
            lambda block: by_row.take(order[block], out=by_col[block], mode="wrap"), len(order)
        )
        return by_col

    @cached_property
    def _col_order(self) -> Positions:
        cols, lines = self._cells.cols, np.arange(len(self._cells), dtype=np.int32)
        return group_with(cols, lines, lines, self._shape[1], self.space.workers)[1]
