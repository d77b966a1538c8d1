"""Blocks of present estimates at once, by matrix products."""

from functools import cached_property

import numpy as np

from askfill.bayes.filtering.beliefs import as_product, regressors
from askfill.bayes.filtering.filter import Outcome
from askfill.bayes.intervals import Moments
from askfill.bayes.posterior import Posterior
from askfill.core.arrays import Doubles, Floats, Ints, Positions
from askfill.core.kernels import kernel
from askfill.core.threads import ALONE, Workers

# Fewer rows than this do not repay laying the columns' covariances out for a product.
_FEW_ROWS = 4


class Grid:
    """The estimates in some columns, as if each cell were unmeasured. Any thread may ask."""

    def __init__(self, posterior: Posterior, cols: Positions) -> None:
        self._posterior, self._cols = posterior, cols
        self._slots = posterior.cols.slots_of(self._cols)
        self._means = posterior.cols.means.take(self._slots, axis=0)
        self._right = as_product(self._means[:0], self._means)[1].T
        self._classes, self._examples = posterior.effects.classes(cols)

    def estimates(self, rows: Positions, out: Doubles | None = None) -> Doubles:
        """A line for each row, in `out` or a new array."""
        if out is None:
            out = np.empty((len(rows), len(self._cols)))
        if (levels := self._posterior.levels) is None:
            self._numbers(rows, out)
        elif len(rows) < _FEW_ROWS:
            out.flat[:] = fresh_estimates(self._posterior, *_pairs(rows, self._cols), ALONE)
        else:
            out[:] = levels.expected(*self._by_products(rows))
        return out

    def _numbers(self, rows: Positions, out: Doubles) -> None:
        posterior, scores = self._posterior, self._latent(rows, self._effects(rows))
        shifts, scales, (least, most) = self._restoring
        has_wild = _restore(scores, shifts, scales, posterior.scaling.limits, least, most, out)
        if posterior.scaling.logarithmic:
            posterior.scaling.finish(out)
        if has_wild:  # these are drawn back
            i, j = np.divmod(np.flatnonzero((scores < least) | (scores > most)), len(self._cols))
            out[i, j] = posterior.predict(rows[i], self._cols[j], 0.5, ALONE).estimate

    def _by_products(self, rows: Positions) -> tuple[Floats, Floats]:
        """The latent values' means and variances."""
        posterior = self._posterior
        out, (means, covariances) = self._effects(rows), posterior.present(rows)
        (k, m), w, rates = self._upper, regressors(means), posterior.motion.rates
        noise = posterior.rows.noise[posterior.rows.slots_of(rows)] * (rates.noise + rates.cell)
        squares = np.column_stack([covariances[:, k, m], w[:, k] * w[:, m], noise])
        variances = squares.astype(np.float32) @ self._squares
        if out is not None:
            variances += self._by_column(out.effect_variance)
        return self._latent(rows, out), variances

    def scores(self, rows: Positions) -> Floats:
        """Like `estimates`, but only their order within a row counts, and no limit makes ties."""
        posterior = self._posterior
        if posterior.levels is not None:
            return self.estimates(rows)
        scores = self._latent(rows, self._effects(rows))
        shifts, scales = posterior.scaling.at(self._cols)
        return scores if len(shifts) == 1 else np.asarray(scores * scales + shifts)

    def _effects(self, rows: Positions) -> Outcome | None:
        """Each row's effects in each class of columns, if it has any."""
        posterior = self._posterior
        if not (posterior.effects.of_rows or posterior.effects.groups):
            return None
        effects = posterior.effects.without_cells()
        entries = posterior.entries(*_pairs(rows, self._examples), effects=effects)
        return posterior.expect(entries, ALONE)

    def _latent(self, rows: Positions, out: Outcome | None) -> Floats:
        beliefs = self._posterior.rows
        left = as_product(beliefs.means.take(beliefs.slots_of(rows), axis=0), self._means[:0])[0]
        scores: Floats = left @ self._right
        if out is not None:
            scores += self._by_column(out.effect)
        return scores

    @cached_property
    def _restoring(self) -> tuple[Doubles, Doubles, Floats]:
        """Each column's shift and scale, and the plausible range where no limit is tighter."""
        scaling, (least, most) = self._posterior.scaling, self._posterior.plausible
        shifts, scales = scaling.at(self._cols)
        if (shifts + least * scales).max() <= scaling.limits[0]:
            least = -np.inf
        if (shifts + most * scales).min() >= scaling.limits[1]:
            most = np.inf
        count = len(self._cols)
        return np.full(count, shifts), np.full(count, scales), np.array([least, most], np.float32)

    @cached_property
    def _upper(self) -> tuple[Ints, ...]:
        return np.triu_indices(self._means.shape[1] - 1)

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


def fresh_moments(
    posterior: Posterior, rows: Positions, cols: Positions, workers: Workers
) -> Moments:
    """Of some cells as if each were unmeasured, so that its own effect is part of the noise."""
    entries = posterior.entries(rows, cols, effects=posterior.effects.without_cells())
    out, rates = posterior.expect(entries, workers), posterior.motion.rates
    noise = entries.noise * (1 + rates.cell / rates.noise)
    return Moments(out.score + out.effect, out.linear, out.cross, out.effect_variance, noise)


def fresh_estimates(
    posterior: Posterior, rows: Positions, cols: Positions, workers: Workers
) -> Floats:
    """Like a `Grid`'s, for a list of cells. A wild one is drawn all the way back."""
    moments = fresh_moments(posterior, rows, cols, workers)
    if posterior.levels is None:
        return posterior.scaling.restore(moments.mean.clip(*posterior.plausible), cols)
    return posterior.levels.expected(moments.mean, moments.variance)


def _pairs(rows: Positions, cols: Positions) -> tuple[Positions, Positions]:
    return np.repeat(rows, len(cols)), np.tile(cols, len(rows))


@kernel
def _restore(
    scores: Floats,
    shifts: Doubles,
    scales: Doubles,
    limits: tuple[float, float],
    least: float,
    most: float,
    out: Doubles,
) -> bool:
    """Write scores in the user's units. Returns whether any is beyond `least` or `most`."""
    has_wild = False
    for n in range(len(scores)):
        for j in range(len(shifts)):
            has_wild |= (scores[n, j] < least) | (scores[n, j] > most)
            out[n, j] = min(max(shifts[j] + scales[j] * scores[n, j], limits[0]), limits[1])
    return has_wild
