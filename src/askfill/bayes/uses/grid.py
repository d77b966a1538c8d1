"""Blocks of present estimates at once, by matrix products."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from askfill.bayes.filtering.beliefs import as_product, regressors
from askfill.bayes.filtering.filter import Outcome
from askfill.bayes.intervals import Moments
from askfill.bayes.posterior import Posterior
from askfill.core.arrays import Doubles, Floats, Index, Ints, Positions
from askfill.core.kernels import aligned_zeros, kernel, step
from askfill.core.lanes import WIDE, padded, store, wide_load, wide_splat, wide_spread
from askfill.core.threads import ALONE, Workers

# Fewer rows than this do not repay laying the columns' covariances out for a product.
_FEW_ROWS = 4
# Numbers are worked out for so many rows and columns at once, which stay in the nearest cache.
_TILE = _TILE_ROWS, _TILE_COLS = 4, 256
_NO_EFFECTS = np.zeros(0)


class _Columns(NamedTuple):
    """What turns a row's vector into its estimates. `right` is padded to pairs of wide vectors."""

    right: Floats
    classes: Ints
    shifts: Doubles
    scales: Doubles
    limits: tuple[float, float]
    plausible: tuple[np.float32, np.float32]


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
        posterior, found = self._posterior, self._effects(rows)
        effects = _NO_EFFECTS if found is None else found.effect
        by_class = effects.reshape(len(rows), len(effects) // len(rows))
        has_wild = _restore(self._left(rows), by_class, self._columns, aligned_zeros(*_TILE), out)
        if posterior.scaling.logarithmic:
            posterior.scaling.finish(out)
        if has_wild:  # these are drawn back
            i, j = np.divmod(np.flatnonzero(np.isnan(out)), len(self._cols))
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

    def _left(self, rows: Positions) -> Floats:
        beliefs = self._posterior.rows
        return as_product(beliefs.means.take(beliefs.slots_of(rows), axis=0), self._means[:0])[0]

    def _latent(self, rows: Positions, out: Outcome | None) -> Floats:
        scores: Floats = self._left(rows) @ self._right
        if out is not None:
            scores += self._by_column(out.effect)
        return scores

    @cached_property
    def _columns(self) -> _Columns:
        scaling, (least, most) = self._posterior.scaling, self._posterior.plausible
        (shifts, scales), count = scaling.at(self._cols), len(self._cols)
        # No estimate is wild on a side where a limit is tighter.
        if (shifts + least * scales).max() <= scaling.limits[0]:
            least = -np.inf
        if (shifts + most * scales).min() >= scaling.limits[1]:
            most = np.inf
        right = aligned_zeros(len(self._right), padded(count, 2 * WIDE))
        right[:, :count], units = self._right, (np.full(count, shifts), np.full(count, scales))
        plausible = np.float32(least), np.float32(most)
        return _Columns(right, self._classes, *units, scaling.limits, plausible)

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
    return Moments.of(out, entries.noise * (1 + rates.cell / rates.noise))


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
def _restore(left: Floats, effects: Doubles, columns: _Columns, tile: Floats, out: Doubles) -> bool:
    """Write some rows' estimates, with NaN for implausible ones, and say if there are any."""
    (lowest, highest), (least, most), has_wild = columns.limits, columns.plausible, False
    for first in range(0, out.shape[1], _TILE_COLS):
        at = slice(first, first + _TILE_COLS)
        classes, shifts, scales = columns.classes[at], columns.shifts[at], columns.scales[at]
        for n in range(len(left)):
            if not n % _TILE_ROWS:
                _multiply(left, n, columns.right, first, tile)
            scores, line = tile[n % _TILE_ROWS], out[n][at]
            for j in range(len(line) if effects.size else 0):
                scores[j] += effects[n, classes[j]]
            for j in range(len(line)):
                is_wild = (scores[j] < least) | (scores[j] > most)
                value = min(max(shifts[j] + scales[j] * scores[j], lowest), highest)
                line[j] = np.nan if is_wild else value
                has_wild |= is_wild
    return has_wild


@step
def _multiply(left: Floats, n: Index, right: Floats, first: Index, tile: Floats) -> None:
    """The tile of ``left @ right`` from row `n` and column `first`, with eight sums in step."""
    n1, n2, n3 = min(n + 1, len(left) - 1), min(n + 2, len(left) - 1), min(n + 3, len(left) - 1)
    for j in range(0, min(_TILE_COLS, right.shape[1] - first), 2 * WIDE):
        a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = wide_splat(0)
        for k in range(len(right)):
            a, b = wide_load(right, (k, first + j)), wide_load(right, (k, first + j + WIDE))
            x0, x1 = wide_spread(left, (n, k)), wide_spread(left, (n1, k))
            x2, x3 = wide_spread(left, (n2, k)), wide_spread(left, (n3, k))
            a0, a1, a2, a3 = a0 + x0 * a, a1 + x1 * a, a2 + x2 * a, a3 + x3 * a
            b0, b1, b2, b3 = b0 + x0 * b, b1 + x1 * b, b2 + x2 * b, b3 + x3 * b
        for line, (a, b) in enumerate(((a0, b0), (a1, b1), (a2, b2), (a3, b3))):
            store(tile, (line, j), a)
            store(tile, (line, j + WIDE), b)
