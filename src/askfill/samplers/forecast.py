"""The squared error expected on the targets, and how each row and column bears on it."""

from dataclasses import dataclass

import numpy as np

from askfill.bayes.beliefs import regressors
from askfill.bayes.posterior import Posterior
from askfill.core.arrays import Doubles, Flags, Floats, Positions
from askfill.core.cells import Cells
from askfill.core.kernels import aligned_zeros
from askfill.core.sparse import add_outer_products
from askfill.core.threads import Workers
from askfill.samplers.greedy import Axis, Candidates, score
from askfill.samplers.pools import Gaps, Pool

# So many rows stand for all in a column's weight, and so many columns in a row's.
_PROBES = 8
# Where the targets' error has no closed form, it is estimated from so many of them.
_SAMPLE = 30_000


@dataclass
class Totals:
    """Sums over the targets that are still unmeasured."""

    count: int = 0
    error: float = 0.0  # squared
    noise: float = 0.0  # the part of it that only measuring those very cells removes


class Forecast:
    """A working copy of the posterior, which picks update as if they had been measured.

    Squared errors are in `unit` squared. A target's is its latent one times a weight for its row
    and one for its column. Every row and column has its own entry here, since picks tell apart even
    those that share the prior. Where rows drift, no target stays exact once it is measured.
    """

    def __init__(
        self, posterior: Posterior, targets: Pool, rng: np.random.Generator, workers: Workers
    ) -> None:
        self._posterior, self.targets, self._workers = posterior, targets, workers
        every_row, every_col = (np.arange(size, dtype=np.int32) for size in targets.shape)
        self.unit, scales = posterior.scaling.error_scales(every_col)
        self._weights = np.ones(len(every_row)), scales**2
        if posterior.levels is not None:
            self._weights = self._squared_slopes(every_col, rng)
        slots = posterior.cols.slots_of(every_col)
        self.rows = _axis(*posterior.present(every_row))
        self.cols = _axis(posterior.cols.means[slots], posterior.cols.covariances[slots])
        if isinstance(targets, Gaps):
            self._add_whole_rows(targets.open_rows)
            self._add(targets.taken.where(targets.open_rows[targets.taken.rows]), -1)
        else:
            self._add(targets.cells, 1)
        for axis, weights in zip((self.rows, self.cols), self._weights, strict=True):
            axis.demand[...] *= weights.astype(np.float32)[:, None, None]
        self.totals = self._totals(rng)

    def candidates(self, cells: Cells) -> Candidates:
        posterior, (by_row, by_col) = self._posterior, self._weights
        moments = posterior.moments(cells.rows, cells.cols, self._workers)
        own = (
            by_row[cells.rows]
            * by_col[cells.cols]
            * self.targets.holds(cells)
            * (not posterior.drifts)
        )
        if posterior.levels is None:
            return Candidates(cells.rows, cells.cols, moments.variance - moments.linear, own, own)
        _, variance, information = posterior.levels.response(moments.mean, moments.variance)
        return Candidates(
            cells.rows,
            cells.cols,
            1 / information - moments.linear,
            own,
            (own > 0) * variance * information,
        )

    def gains(self, cells: Candidates) -> Doubles:
        """How much measuring each candidate now would lower the summed squared error."""
        gains = np.empty(len(cells.rows))

        def score_share(start: int, stop: int) -> None:
            score(start, stop, self.rows, self.cols, cells, self.workspace(), gains)

        self._workers.each(score_share, len(gains), 8 * self.rows.demand[0].size)
        return gains

    def workspace(self) -> Floats:
        return aligned_zeros(3, self.rows.regressors.shape[1])

    def _squared_slopes(self, cols: Positions, rng: np.random.Generator) -> tuple[Doubles, Doubles]:
        """Weights whose products are about the squared slopes of the values in the latent ones."""
        posterior, rows = self._posterior, np.flatnonzero(self.targets.row_counts).astype(np.int32)

        def mean_squares(rows: Positions, cols: Positions) -> Doubles:
            assert posterior.levels is not None
            rows, cols = np.broadcast_arrays(rows, cols)
            moments = posterior.moments(rows.flatten(), cols.flatten(), self._workers)
            slopes = posterior.levels.response(moments.mean, moments.variance)[0]
            return np.asarray(np.square(slopes).reshape(rows.shape).mean(axis=1) + 1e-12)

        by_row = np.ones(self.targets.shape[0])
        by_row[rows] = mean_squares(rows[:, None], rng.permutation(cols)[:_PROBES])
        by_col = mean_squares(rng.permutation(rows)[:_PROBES], cols[:, None])
        return by_row / by_row[rows].mean(), by_col

    def _weighted(self) -> list[Floats]:
        pairs = zip((self.rows, self.cols), self._weights, strict=True)
        return [axis.regressors * np.sqrt(w, dtype=np.float32)[:, None] for axis, w in pairs]

    def _add(self, cells: Cells, sign: int) -> None:
        """Count some cells as targets, or with a negative sign stop counting them."""
        (w, x), (rows, cols) = self._weighted(), self.targets.shape
        add_outer_products(cells.by_row(rows), x, sign, self.rows.demand, self._workers)
        add_outer_products(cells.by_col(cols)[0], w, sign, self.cols.demand, self._workers)

    def _add_whole_rows(self, chosen: Flags) -> None:
        """Count every cell of some rows as a target. The sums factor by row and by column."""
        w, x = (part.astype(float) for part in self._weighted())
        self.rows.demand[chosen], self.cols.demand[...] = x.T @ x, w[chosen].T @ w[chosen]

    def _totals(self, rng: np.random.Generator) -> Totals:
        targets, posterior = self.targets, self._posterior
        cells = (targets.sample(_SAMPLE, rng) if isinstance(targets, Gaps) else targets).cells
        moments = posterior.moments(cells.rows, cells.cols, self._workers)
        errors: Floats
        if posterior.levels is None:
            weights = self._weights[1][cells.cols]
            errors, noise = weights * moments.variance, weights * (moments.noise + moments.effects)
        else:
            slopes, errors, _ = posterior.levels.response(moments.mean, moments.variance)
            noise = np.maximum(errors - slopes**2 * (moments.linear + moments.cross), 0)
        return Totals(
            targets.count, *(targets.count * float(part.mean()) for part in (errors, noise))
        )


def _axis(means: Floats, covariances: Floats) -> Axis:
    return Axis(regressors(means), covariances, aligned_zeros(*covariances.shape))
