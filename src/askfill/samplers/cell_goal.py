"""The goal "cells": the summed squared error of the targets that are still unmeasured."""

import numpy as np

from askfill.bayes.filtering.beliefs import Beliefs
from askfill.bayes.uses.averages import COLS, ROWS
from askfill.bayes.uses.excerpt import Excerpt, Places, Responses
from askfill.core.arrays import Doubles, Flags, Floats, Positions
from askfill.core.cells import Cells
from askfill.core.kernels import aligned_zeros, kernel
from askfill.core.sparse import Groups, sums_by
from askfill.core.steps import add_outer
from askfill.samplers.forecast import Forecast
from askfill.samplers.greedy import SQUARES, Totals
from askfill.samplers.pools import Gaps
from askfill.samplers.request import Request

# So many rows stand for all in a column's weight, and so many columns in a row's.
_PROBES = 8
# Where the targets' error has no closed form, it is estimated from so many of them.
_SAMPLE = 30_000


class CellGoal(Forecast):
    """A target's squared error is its latent one times a weight for its row and one for its column.

    Where rows drift, no target stays exact once it is measured.
    """

    leaves = True

    def __init__(self, excerpt: Excerpt, request: Request, rng: np.random.Generator) -> None:
        super().__init__(SQUARES, excerpt, request)
        posterior = excerpt.posterior
        if posterior.levels is None:
            self.unit, scales = posterior.scaling.error_scales(excerpt.cols)
            self._weights = np.ones(len(excerpt.rows)), scales**2
        else:
            self._weights = self._squared_slopes()
        given = request.importance
        self._importance = np.ones(len(excerpt.cols)) if given is None else given[excerpt.cols]
        self._weights[COLS][:] *= self._importance
        self._give(ROWS, demand=aligned_zeros(*excerpt.covariances[ROWS].shape))
        self._count_targets(rng)

    def stakes(self, cells: Cells, places: Places, responses: Responses) -> tuple[Floats, Floats]:
        posterior, (i, j) = self.excerpt.posterior, places
        counted = self.request.targets.holds(cells) * (not posterior.drifts)
        own = self._weights[ROWS][i] * self._weights[COLS][j] * counted
        if posterior.levels is None:
            return own, own
        errors = responses.errors / responses.whole / self.unit**2
        return own, counted * self._importance[j] * errors

    def _count_targets(self, rng: np.random.Generator) -> None:
        """Fill in the demands and the totals."""
        excerpt, targets, given = self.excerpt, self.request.targets, self.request.multiples
        multiples = np.ones(len(excerpt.rows)) if given is None else given[excerpt.rows]
        by_row, by_col = self._weights[ROWS] * multiples, self._weights[COLS]
        self._give(COLS, demand=aligned_zeros(*excerpt.covariances[COLS].shape))
        if isinstance(targets, Gaps) and _are_most(targets):
            if not targets.row_counts[targets.open_rows].all():
                targets = targets.within(targets.row_counts > 0)
            self._add_whole_rows(targets.open_rows[excerpt.rows], by_row)
            for cells in targets.taken_in_blocks():
                self._add(Cells(*excerpt.places(cells.rows, cells.cols)), -by_row, -by_col)
        else:
            cells = targets.listed().cells
            self._add(Cells(*excerpt.places(cells.rows, cells.cols)), by_row, by_col)
        self._weigh_demands()
        cells = (targets.sample(_SAMPLE, rng) if isinstance(targets, Gaps) else targets).cells
        rows, cols = excerpt.places(cells.rows, cells.cols)
        count, shares = targets.row_counts[excerpt.rows] @ multiples, multiples[rows]
        self._add_up(rows, cols, shares * (count / shares.sum()), np.array([count]))

    def _squared_slopes(self) -> tuple[Doubles, Doubles]:
        """Weights whose products are about the squared slopes of the values in the latent ones."""
        excerpt, posterior = self.excerpt, self.excerpt.posterior
        rows = np.flatnonzero(self.request.targets.row_counts[excerpt.rows]).astype(np.int32)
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

        by_row = np.ones(len(excerpt.rows))
        if len(rows) == 1:
            return by_row, squares(rows, cols)[0]
        by_row[rows] = squares(rows, typical(cols, posterior.cols, excerpt.cols)).mean(axis=1)
        probes = typical(rows, posterior.rows, excerpt.rows)
        return by_row / by_row[probes].mean(), squares(probes, cols).mean(axis=0)

    def _add(self, places: Cells, by_row: Floats, by_col: Floats) -> None:
        """Count some cells as targets, or with negative weights stop counting them.

        A row's demand takes the columns' weights, and a column's the rows'.
        """
        (_, rows, cols, strengths), (w, x) = self.state, self.excerpt.regressors

        def add(lines: Groups, vectors: Floats, weights: Floats, *demands: Floats) -> None:
            given = lines, vectors, weights, strengths.groups, *demands
            self.excerpt.workers.balanced(_add_demands, lines.starts * x.shape[1] ** 2, *given)

        add(places.by_row(len(w)), x, by_col, rows.demand, strengths.demand)
        if len(cols.demand):
            add(places.by_col(len(x))[0], w, by_row, cols.demand, strengths.demand[:0])

    def _add_whole_rows(self, chosen: Flags, by_row: Floats) -> None:
        """Count every cell of some rows as a target. The sums factor by row and by column."""
        (w, x), (_, rows, cols, strengths) = self.excerpt.regressors, self.state
        rows.demand[chosen] = x.T * self._weights[COLS] @ x
        cols.demand[...] = w.T * (by_row * chosen) @ w
        if strengths.demand.size:
            lines, groups, shares = self.excerpt.shares(np.arange(len(x), dtype=np.int32))
            weights = shares**2 * self._weights[COLS][lines]
            strengths.demand[chosen] = sums_by(groups, weights, len(strengths.priors))

    def _weigh_demands(self) -> None:
        """Put in each side's own weights."""
        _, rows, cols, strengths = self.state
        for axis, weights in zip((rows, cols), self._weights, strict=True):
            if (weights != 1).any():
                axis.demand[...] *= weights.astype(np.float32)[:, None, None]
        strengths.demand[...] *= self._weights[ROWS][:, None]

    def _add_up(self, rows: Positions, cols: Positions, multiples: Floats, counts: Doubles) -> None:
        """Make the totals of so many targets, from cells that each stand for some."""
        found = self.excerpt.responses(rows, cols)
        shared = found.slopes**2 * (found.whole - found.fixed + found.moments.cross)
        in_levels = self.excerpt.posterior.levels is not None
        weights = (self._importance / self.unit**2 if in_levels else self._weights[COLS])[cols]
        weights *= multiples
        errors = self._total(rows, weights * found.errors)
        floors = self._total(rows, weights * np.maximum(found.errors - shared, 0))
        self.totals = Totals(counts, errors, floors, counts.copy())


def _are_most(gaps: Gaps) -> bool:
    """Whether so many of their rows' cells are gaps that it is quicker to count the others."""
    return 2 * gaps.count > int(np.count_nonzero(gaps.open_rows)) * gaps.shape[1]


class Glance(CellGoal):
    """Rough gains within an excerpt whose rows and columns stand for all, as if none were measured.

    It forecasts no error.
    """

    def _count_targets(self, rng: np.random.Generator) -> None:
        excerpt, targets = self.excerpt, self.request.targets
        self._give(COLS, demand=aligned_zeros(*excerpt.covariances[COLS].shape))
        self._add_whole_rows(np.ones(len(excerpt.rows), bool), self._weights[ROWS])
        _, rows, cols, strengths = self.state
        for demand in (rows.demand, strengths.demand):
            demand *= targets.shape[COLS] / len(excerpt.cols)
        cols.demand[...] *= np.count_nonzero(targets.row_counts) / len(excerpt.rows)
        self._weigh_demands()


@kernel
def _add_demands(
    start: int,
    stop: int,
    lines: Groups,
    vectors: Floats,
    weights: Floats,
    groups: Groups,
    demand: Floats,
    of_strengths: Doubles,
) -> None:
    """Add each partner's weighted x x' to its line's demand, and its squared shares of groups."""
    for i in range(start, stop):
        for t in range(lines.starts[i], lines.starts[i + 1]):
            j = np.int64(lines.partners[t])
            add_outer(demand, i, vectors, j, weights[j])
            if of_strengths.size:
                first, last = groups.starts[j], groups.starts[j + 1]
                for k in range(first, last):
                    of_strengths[i, groups.partners[k]] += weights[j] / (last - first) ** 2
