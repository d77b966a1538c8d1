"""The squared error expected on the targets, and how each row and column bears on it."""

from dataclasses import dataclass

import numpy as np

from askfill.bayes.posterior import Beliefs, Posterior
from askfill.core.arrays import Flags, Floats, Positions
from askfill.core.cells import Cells
from askfill.core.kernels import aligned_zeros
from askfill.core.sparse import add_outer_products
from askfill.core.threads import Workers
from askfill.samplers.greedy import Axis, Candidates, score
from askfill.samplers.pools import Gaps, Pool


@dataclass
class Totals:
    """Sums over the targets that are still unmeasured."""

    count: int = 0
    error: float = 0.0  # squared
    noise: float = 0.0  # the part of it that only measuring those very cells removes


class Forecast:
    """A working copy of the posterior, which picks update as if they had been measured.

    Squared errors are in `unit` squared. Every row and column has its own entry here, since picks
    tell apart even those that share the prior.
    """

    def __init__(self, posterior: Posterior, targets: Pool, workers: Workers) -> None:
        self._posterior, self.targets, self._workers = posterior, targets, workers
        every_row, every_col = (np.arange(size, dtype=np.int32) for size in targets.shape)
        self.unit, scales = posterior.scaling.error_scales(every_col)
        self._weights = scales**2
        self.rows, self.cols = _axis(posterior.rows, every_row), _axis(posterior.cols, every_col)
        self.totals = Totals()
        if isinstance(targets, Gaps):
            self._add_whole_rows(targets.open_rows, every_row, every_col)
            self._add(targets.taken.where(targets.open_rows[targets.taken.rows]), -1)
        else:
            self._add(targets.cells, 1)
        self.cols.demand[...] *= self._weights.astype(np.float32)[:, None, None]

    def candidates(self, cells: Cells) -> Candidates:
        moments = self._posterior.moments(cells.rows, cells.cols, self._workers)
        own = self._weights[cells.cols] * self.targets.holds(cells)
        return Candidates(cells.rows, cells.cols, moments.noise + moments.cross, own)

    def gains(self, cells: Candidates) -> Floats:
        """How much measuring each candidate now would lower the summed squared error."""
        gains = np.empty(len(cells.rows))

        def score_share(start: int, stop: int) -> None:
            score(start, stop, self.rows, self.cols, cells, self.workspace(), gains)

        self._workers.each(score_share, len(gains), 8 * self.rows.demand[0].size)
        return gains

    def workspace(self) -> Floats:
        return aligned_zeros(3, self.rows.regressors.shape[1])

    def _weighted_cols(self) -> Floats:
        return self.cols.regressors * np.sqrt(self._weights, dtype=np.float32)[:, None]

    def _add(self, cells: Cells, sign: int) -> None:
        """Count some cells as targets, or with a negative sign stop counting them."""
        by_row, (by_col, _) = cells.by_row(self.targets.shape[0]), cells.by_col(len(self._weights))
        add_outer_products(by_row, self._weighted_cols(), sign, self.rows.demand, self._workers)
        add_outer_products(by_col, self.rows.regressors, sign, self.cols.demand, self._workers)
        _, linear, cross, noise = self._posterior.moments(cells.rows, cells.cols, self._workers)
        self.totals.count += sign * len(cells)
        self.totals.error += sign * float(self._weights[cells.cols] @ (linear + cross + noise))
        self.totals.noise += sign * float(self._weights[cells.cols] @ noise)

    def _add_whole_rows(self, chosen: Flags, every_row: Positions, every_col: Positions) -> None:
        """Count every cell of some rows as a target. The sums factor by row and by column."""
        w, x = self.rows.regressors[chosen].astype(float), self._weighted_cols().astype(float)
        for_cols, for_rows = w.T @ w, x.T @ x
        self.rows.demand[chosen] = for_rows
        self.cols.demand[...] = for_cols
        s_rows = np.einsum("i,ikl->kl", chosen, self.rows.covariances, dtype=float)
        s_cols = np.einsum("j,jkl->kl", self._weights, self.cols.covariances, dtype=float)
        rows, cols = self._posterior.rows, self._posterior.cols
        noise = float(rows.noise[rows.slots_of(every_row)] @ chosen)
        noise *= float(cols.noise[cols.slots_of(every_col)] @ self._weights)
        linear = np.vdot(s_rows, for_rows) + np.vdot(s_cols, for_cols)
        cross = np.vdot(s_rows[1:, 1:], s_cols[1:, 1:])
        self.totals = Totals(len(w) * len(x), noise + linear + cross, noise)


def _axis(beliefs: Beliefs, positions: Positions) -> Axis:
    slots = beliefs.slots_of(positions)
    shape = (len(slots), *beliefs.covariances.shape[1:])
    covariances = beliefs.covariances.take(slots, axis=0, out=aligned_zeros(*shape), mode="clip")
    return Axis(beliefs.regressors()[slots], covariances, aligned_zeros(*shape))
