"""The goal "cells": the summed squared error of the targets that are still unmeasured."""

from functools import cached_property

import numpy as np

from askfill.bayes.filtering.beliefs import Beliefs
from askfill.bayes.uses.averages import COLS, ROWS
from askfill.bayes.uses.excerpt import Excerpt, Responses
from askfill.core.arrays import Doubles, Flags, Floats, Positions
from askfill.core.cells import Cells
from askfill.core.kernels import aligned_zeros
from askfill.core.sparse import add_outer_products, sums_by
from askfill.samplers.forecast import Forecast, Totals
from askfill.samplers.greedy import SQUARES
from askfill.samplers.pools import Gaps, Pool
from askfill.samplers.request import Request

# So many rows stand for all in a column's weight, and so many columns in a row's.
_PROBES = 8
# Where the targets' error has no closed form, it is estimated from so many of them.
_SAMPLE = 30_000


class CellGoal(Forecast):
    """A target's squared error is its latent one times a weight for its row and one for its column.

    `sample` stands for the targets, and may be all of them. Where rows drift, no target stays exact
    once it is measured.
    """

    leaves = True

    def __init__(
        self, excerpt: Excerpt, request: Request, sample: Pool, rng: np.random.Generator
    ) -> None:
        super().__init__(SQUARES, excerpt, request)
        posterior = excerpt.posterior
        if posterior.levels is None:
            self.unit, scales = posterior.scaling.error_scales(excerpt.cols)
            self._weights = np.ones(len(excerpt.rows)), scales**2
        else:
            self._weights = self._squared_slopes(sample.row_counts[excerpt.rows] > 0)
        given = request.importance
        self._importance = np.ones(len(excerpt.cols)) if given is None else given[excerpt.cols]
        self._weights[COLS][:] *= self._importance
        sides = (ROWS, COLS) if len(excerpt.rows) > 1 else (ROWS,)
        for side in sides:
            self._give(side, demand=aligned_zeros(*excerpt.covariances[side].shape))
        self._multiples: Floats = np.ones(len(excerpt.rows))
        if request.multiples is not None:
            self._multiples = request.multiples[excerpt.rows]
        self._count_targets(sample, rng)
        for side in sides:
            demand = (self.state.rows, self.state.cols)[side].demand
            demand *= self._weights[side].astype(np.float32)[:, None, None]
        self.state.strengths.demand[...] *= self._weights[ROWS][:, None]

    def stakes(self, cells: Cells, responses: Responses) -> tuple[Floats, Floats]:
        posterior, (i, j) = self.excerpt.posterior, self.excerpt.places(cells.rows, cells.cols)
        counted = self.request.targets.holds(cells) * (not posterior.drifts)
        own = self._weights[ROWS][i] * self._weights[COLS][j] * counted
        if posterior.levels is None:
            return own, own
        errors = responses.errors / responses.whole / self.unit**2
        return own, counted * self._importance[j] * errors

    def _count_targets(self, sample: Pool, rng: np.random.Generator) -> None:
        """Fill in the demands, but for their own side's weights, and the totals."""
        rows, targets = self.excerpt.rows, self.request.targets
        if isinstance(sample, Gaps) and _are_most(sample):
            if not sample.row_counts[sample.open_rows].all():
                sample = sample.within(sample.row_counts > 0)
            self._add_whole_rows(sample.open_rows[rows])
            for cells in sample.taken_in_blocks():
                self._add(cells, -1)
        else:
            self._add(sample.listed().cells, targets.count / sample.count)
        if isinstance(sample, Gaps):
            sample = sample.sample(_SAMPLE, rng)
        count = float(targets.row_counts[rows] @ self._multiples)
        error, floor = self._mean_errors(sample.cells)
        self.totals = Totals(count, count * error, count * floor, count)

    def _squared_slopes(self, wanted: Flags) -> tuple[Doubles, Doubles]:
        """Weights whose products are about the squared slopes of the values in the latent ones."""
        excerpt, posterior = self.excerpt, self.excerpt.posterior
        rows = np.flatnonzero(wanted).astype(np.int32)
        cols = np.arange(len(excerpt.cols), dtype=np.int32)

        def typical(places: Positions, beliefs: Beliefs, positions: Positions) -> Positions:
            """A few, from low biases to high ones."""
            order = np.argsort(beliefs.means[beliefs.slots_of(positions[places]), 0])
            count = min(_PROBES, len(order))
            return places[order[(2 * np.arange(count) + 1) * len(order) // (2 * count)]]

        def squares(rows: Positions, cols: Positions) -> Doubles:
            """Rows x columns."""
            slopes = excerpt.responses(rows.repeat(len(cols)), np.tile(cols, len(rows))).slopes
            return np.asarray(np.square(slopes / self.unit).reshape(len(rows), -1) + 1e-12)

        by_row = np.ones(len(wanted))
        if len(rows) == 1:
            return by_row, squares(rows, cols)[0]
        by_row[rows] = squares(rows, typical(cols, posterior.cols, excerpt.cols)).mean(axis=1)
        probes = typical(rows, posterior.rows, excerpt.rows)
        return by_row / by_row[probes].mean(), squares(probes, cols).mean(axis=0)

    @cached_property
    def _weighted(self) -> list[Floats]:
        weights = self._weights[ROWS] * self._multiples, self._weights[COLS]
        pairs = zip(self.excerpt.regressors, weights, strict=True)
        return [vectors * np.sqrt(w, dtype=np.float32)[:, None] for vectors, w in pairs]

    def _add(self, cells: Cells, multiple: float) -> None:
        """Count some cells as targets, or with a negative multiple stop counting them."""
        (w, x), (_, rows, cols, strengths) = self._weighted, self.state
        cells, workers = Cells(*self.excerpt.places(cells.rows, cells.cols)), self.excerpt.workers
        by_row = cells.by_row(len(w))
        add_outer_products(by_row, x, float(multiple), rows.demand, workers)
        if len(cols.demand):
            add_outer_products(cells.by_col(len(x))[0], w, float(multiple), cols.demand, workers)
        if strengths.demand.size:
            lines, groups, shares = self.excerpt.shares(cells.cols)
            pairs = cells.rows[lines].astype(np.int64) * len(strengths.priors) + groups
            weights = multiple * shares**2 * self._weights[COLS][cells.cols[lines]]
            strengths.demand.reshape(-1)[:] += sums_by(pairs, weights, strengths.demand.size)

    def _add_whole_rows(self, chosen: Flags) -> None:
        """Count every cell of some rows as a target. The sums factor by row and by column."""
        (w, x), (_, rows, cols, strengths) = (v.astype(float) for v in self._weighted), self.state
        rows.demand[chosen] = x.T @ x
        if len(cols.demand):
            cols.demand[...] = w[chosen].T @ w[chosen]
        if strengths.demand.size:
            lines, groups, shares = self.excerpt.shares(np.arange(len(x), dtype=np.int32))
            weights = shares**2 * self._weights[COLS][lines]
            strengths.demand[chosen] = sums_by(groups, weights, len(strengths.priors))

    def _mean_errors(self, cells: Cells) -> tuple[float, float]:
        """The mean squared error of some cells, and the part that other cells say nothing of."""
        rows, cols = self.excerpt.places(cells.rows, cells.cols)
        found = self.excerpt.responses(rows, cols)
        shared = found.slopes**2 * (found.whole - found.fixed + found.moments.cross)
        in_levels = self.excerpt.posterior.levels is not None
        weights = (self._importance / self.unit**2 if in_levels else self._weights[COLS])[cols]
        multiples = self._multiples[rows]
        weights = weights * multiples / multiples.sum()
        return float(weights @ found.errors), float(weights @ np.maximum(found.errors - shared, 0))


def _are_most(gaps: Gaps) -> bool:
    """Whether so many of their rows' cells are gaps that it is quicker to count the others."""
    return 2 * gaps.count > int(np.count_nonzero(gaps.open_rows)) * gaps.shape[1]


class Glance(CellGoal):
    """Rough gains within an excerpt whose rows and columns stand for all, as if none were measured.

    It forecasts no error.
    """

    def _count_targets(self, sample: Pool, rng: np.random.Generator) -> None:
        excerpt, (_, rows, cols, strengths) = self.excerpt, self.state
        self._add_whole_rows(np.ones(len(excerpt.rows), bool))
        for demand in (rows.demand, strengths.demand):
            demand *= sample.shape[COLS] / len(excerpt.cols)
        cols.demand[...] *= np.count_nonzero(sample.row_counts) / len(excerpt.rows)
