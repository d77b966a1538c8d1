"""Whole rows of present estimates at once, by matrix products."""

from functools import cached_property

import numpy as np

from askfill.bayes.beliefs import as_product, regressors
from askfill.bayes.filter import Outcome
from askfill.bayes.posterior import Posterior
from askfill.core.arrays import Floats, Positions
from askfill.core.threads import Workers

# Fewer rows than this do not repay laying the columns' covariances out for a product.
_FEW_ROWS = 4


class Grid:
    """The estimates of unmeasured cells. Any thread may call `estimates`."""

    def __init__(self, posterior: Posterior, col_count: int) -> None:
        self._posterior, self._cols = posterior, np.arange(col_count, dtype=np.int32)
        self._slots = posterior.cols.slots_of(self._cols)
        self._means = posterior.cols.means[self._slots]
        self._right = as_product(self._means[:0], self._means)[1].T.copy()
        self._classes, self._examples = posterior.effects.classes(col_count)
        self._upper = np.triu_indices(self._means.shape[1] - 1)

    def estimates(self, rows: Positions) -> Floats:
        """A new array with a line for each row."""
        posterior, cols = self._posterior, self._cols
        if len(rows) < _FEW_ROWS:
            return self._exact(*_pairs(rows, cols)).reshape(len(rows), len(cols))
        out, (means, covariances) = self._effects(rows), posterior.present(rows)
        if posterior.levels is None:
            scores = self._latent(means.astype(float), out)
            least, most = posterior.plausible
            i, j = np.nonzero((scores < least) | (scores > most))
            posterior.scaling.restore(scores, cols)
            scores[i, j] = self._exact(rows[i], cols[j])  # these are drawn back
            return scores
        (k, m), w, rates = self._upper, regressors(means), posterior.motion.rates
        noise = posterior.rows.noise[posterior.rows.slots_of(rows)] * (rates.noise + rates.cell)
        squares = np.column_stack([covariances[:, k, m], w[:, k] * w[:, m], noise])
        variances = squares.astype(np.float32) @ self._squares
        if out is not None:
            variances += self._by_column(out.effect_variance)
        return posterior.levels.expected(self._latent(means, out), variances)

    def scores(self, rows: Positions) -> Floats:
        """Like `estimates`, but only their order within a row counts, and no limit makes ties."""
        posterior = self._posterior
        if posterior.levels is not None:
            return self.estimates(rows)
        scores = self._latent(
            posterior.rows.means[posterior.rows.slots_of(rows)], self._effects(rows)
        )
        shifts, scales = posterior.scaling.at(self._cols)
        return scores if len(shifts) == 1 else np.asarray(scores * scales + shifts)

    def _effects(self, rows: Positions) -> Outcome | None:
        """Each row's effects in each class of columns, if it has any."""
        posterior = self._posterior
        if not (posterior.drifts or posterior.effects.groups):
            return None
        with Workers(1) as alone:
            return posterior.expect(
                posterior.entries(*_pairs(rows, self._examples), cells=False), alone
            )

    def _latent(self, means: Floats, out: Outcome | None) -> Floats:
        scores: Floats = as_product(means, means[:0])[0] @ self._right
        if out is not None:
            scores += self._by_column(out.effect)
        return scores

    @cached_property
    def _squares(self) -> Floats:
        """A variance is <S_i, x x' + S_j over the factors> + <w w', S_j> + the noise."""
        (k, m), cols, x = self._upper, self._posterior.cols, regressors(self._means)
        own = cols.covariances[self._slots[:, None], k, m]
        twice = np.where(k == m, 1, 2).astype(np.float32)
        parts = (x[:, k] * x[:, m] + own * (k > 0)) * twice, own * twice, cols.noise[self._slots]
        return np.hstack([*parts[:2], parts[2][:, None]], dtype=np.float32).T

    def _by_column(self, by_class: Floats) -> Floats:
        by_class = by_class.reshape(-1, len(self._examples))
        return by_class if by_class.shape[1] == 1 else by_class.take(self._classes, axis=1)

    def _exact(self, rows: Positions, cols: Positions) -> Floats:
        with Workers(1) as alone:
            return self._posterior.predict(rows, cols, 0.5, alone).estimate


def _pairs(rows: Positions, cols: Positions) -> tuple[Positions, Positions]:
    return np.repeat(rows, len(cols)), np.tile(cols, len(rows))
