"""The Gibbs sampler's state, and one sweep of it.

    value_ij = a_i + b_j + u_i . v_j + noise,    with noise precision   tau * r_i * c_j

The chain holds only the rows and columns that have observations, and one more of each that has
none and so follows the prior.
"""

import numpy as np

from askfill.bayes.alignment import align
from askfill.bayes.multipliers import Multipliers
from askfill.bayes.pattern import Features, pattern_features
from askfill.bayes.prior import Prior
from askfill.bayes.replicates import Replication
from askfill.bayes.sweep import Conditions, Lines, Results, half_sweep
from askfill.core.arrays import Floats
from askfill.core.cells import Measured
from askfill.core.kernels import aligned_zeros
from askfill.core.lanes import padded
from askfill.core.sparse import Groups
from askfill.core.threads import Workers

_RELAXATION = 0.7
# The first sweeps, from a start that is no draw, hold tau here and do not over-relax.
_FIRST_SWEEPS = 2
_FIRST_PRECISION = 2.0
# Single precision cannot tell a noise variance below this share of the values' from zero.
_LEAST_NOISE = 1e-6
# Nor may a constant row pass for infinitely precise: it has this share of the average noise. Every
# row gets a third of that on top, lest the factors of a sparse table take up all of its noise.
_LEAST_SHARE = 0.03
_NO_WEIGHTS = np.zeros(0, np.float32)
_NO_COVARIANCES = np.zeros((0, 0, 0), np.float32)


class Side:
    """The rows, or the columns. `vectors` holds the latest draws, then their conditional means."""

    def __init__(
        self,
        groups: Groups,
        values: Floats,
        features: Features,
        rank: int,
        rng: np.random.Generator,
    ) -> None:
        self.lines = Lines(*groups, values, _NO_WEIGHTS)
        self.counts = groups.sizes
        self.prior = Prior(features, self.counts, rank)
        self.noise = Multipliers(self.counts.astype(np.float64))
        self.errors = np.zeros(len(self.counts), np.float32)
        self.vectors = aligned_zeros(2, len(self.counts), padded(rank + 2))
        start = features.embedding[:, :rank]
        self.vectors[0, :, 1 : rank + 1] = rng.normal(0, 0.1, (len(self.counts), rank))
        self.vectors[0, :, 1 : start.shape[1] + 1] += start

    def design(self, rank: int) -> Floats:
        """This side as the other's regressors."""
        scales = np.sqrt(self.noise.values, dtype=np.float32)
        design = aligned_zeros(*self.vectors.shape[1:])
        np.multiply(self.vectors[0], scales[:, None], out=design)
        design[:, rank + 1], design[:, 0] = -design[:, 0], scales
        return design


class Chain:
    """A chain on standardised values, whose last row and last column are empty."""

    def __init__(
        self,
        measured: Measured,
        rank: int,
        features: int,
        rng: np.random.Generator,
        workers: Workers,
    ) -> None:
        self._measured, self._rng, self._workers = measured, rng, workers
        self.rank, self.sweeps, self.precision = rank, 0, _FIRST_PRECISION
        by_row = measured.cells.by_row(measured.shape[0])
        by_col, self._col_order = measured.cells.by_col(measured.shape[1])
        row_features, col_features = pattern_features(by_row, by_col, features, rng, workers)
        values = measured.means.astype(np.float32)
        self.rows = Side(by_row, values, row_features, rank, rng)
        self.cols = Side(by_col, values[self._col_order], col_features, rank, rng)
        self.replication = Replication()
        if measured.has_replicates:
            self._repeated = np.flatnonzero(measured.counts > 1)
            self.replication = Replication(typical=float(np.mean(1 / measured.counts)))

    def sweep(
        self,
        warming_up: bool = False,
        covariances: tuple[Floats, Floats] = (_NO_COVARIANCES, _NO_COVARIANCES),
    ) -> None:
        """Draw everything once, and add the conditional covariances to any that are given."""
        self._draw_side(self.rows, self.cols, warming_up, covariances[0])
        self._draw_side(self.cols, self.rows, warming_up, covariances[1])
        if self._measured.has_replicates:
            self._weigh_replicates()
        self.sweeps += 1

    @property
    def residual(self) -> float:
        """The latest mean squared residual, with the rows weighted by their precisions."""
        return float(self.cols.errors.sum() / (self.rows.noise.values @ self.rows.counts))

    @property
    def weakest_factor(self) -> float:
        """The variance that it explains in a typical row or column, over the noise variance."""
        factors = [side.vectors[1, :-1, 1 : self.rank + 1] for side in (self.rows, self.cols)]
        rows, cols = (np.atleast_2d(np.cov(side.T, ddof=0)) for side in factors)
        least = np.linalg.eigvals(rows @ cols).real.min()
        return float(least * len(self._measured) / sum(self._measured.shape) / self.residual)

    def noise_variances(self) -> tuple[Floats, Floats]:
        """Expected variances by row, averaging one, and by column; a cell's is their product."""
        rows = self.rows.noise.variances
        level = rows.mean() * self.replication.variance(1) / self.precision
        return rows / rows.mean(), self.cols.noise.variances * level

    def align(self, toward: tuple[Floats, Floats] | None) -> None:
        """Express the same state in coordinates close to those of earlier vectors."""
        bases = align(self.rows.vectors, self.cols.vectors, self.rank, toward)
        for side, basis in zip((self.rows, self.cols), bases, strict=True):
            side.prior.change_basis(basis)

    def _draw_side(self, side: Side, other: Side, warming_up: bool, covariances: Floats) -> None:
        started = self.sweeps >= _FIRST_SWEEPS
        if self.sweeps:
            side.prior.draw(side.vectors[0], warming_up, self._rng)
        given = Conditions(
            other.design(self.rank),
            (self.precision * side.noise.values).astype(np.float32),
            side.prior.precision,
            side.prior.tightness,
            side.prior.means,
            self._rng.integers(2**64, dtype=np.uint64),
            _RELAXATION * started,
        )
        results = Results(side.vectors[0], side.vectors[1], side.errors, covariances)
        half_sweep(side.lines, given, results, self._workers)
        if started:
            self._draw_noise(side)

    def _draw_noise(self, side: Side) -> None:
        cells = len(self._measured)
        floors = side.counts * max(_LEAST_NOISE, _LEAST_SHARE * float(side.errors.sum()) / cells)
        errors = np.maximum(side.errors + floors / 3, floors)
        # A handful of values can be fitted exactly, which must not pass for an absence of noise.
        # This prior prevents that, and fades before it could hide that a larger table is exact.
        prior_rate = 0.5 * min(1, 20 / cells) ** 2
        rate = prior_rate + side.noise.values @ errors / 2
        self.precision = float(self._rng.standard_gamma(1 + cells / 2) / rate)
        side.noise.draw(self.precision * errors, self._rng)

    def _weigh_replicates(self) -> None:
        measured, at = self._measured, self._repeated
        counts, cells = measured.counts[at], measured.cells
        precisions = self.rows.noise.values[cells.rows[at]] * self.cols.noise.values[cells.cols[at]]
        squares = self.precision * precisions @ (counts * measured.scatter[at] ** 2)
        self.replication = self.replication.learn(float(squares), int((counts - 1).sum()))
        weights = (self.replication.variance(measured.counts) ** -0.5).astype(np.float32)
        self.rows.lines = self.rows.lines._replace(weights=weights)
        self.cols.lines = self.cols.lines._replace(weights=weights[self._col_order])
