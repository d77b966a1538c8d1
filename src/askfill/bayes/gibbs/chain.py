"""The Gibbs sampler's state, and one sweep of it.

    value_ij = a_i + b_j + u_i . v_j + noise,    with noise precision   tau * r_i * c_j

The chain holds the rows that have observations, then those known only by side information, and last
one that stands for all others. Columns likewise.
"""

import numpy as np

from askfill.bayes.filtering.beliefs import as_product
from askfill.bayes.gibbs.alignment import align
from askfill.bayes.gibbs.backends.interface import Backend
from askfill.bayes.gibbs.evidence import Evidence
from askfill.bayes.gibbs.multipliers import Multipliers
from askfill.bayes.gibbs.pattern import Features, pattern_features
from askfill.bayes.gibbs.predictors import Predictors
from askfill.bayes.gibbs.prior import Prior
from askfill.bayes.gibbs.randomness import new_key
from askfill.bayes.gibbs.space import Held, Space
from askfill.bayes.gibbs.sweep import Conditions, Results
from askfill.bayes.gibbs.targets import Targets
from askfill.core.arrays import Floats, Ints
from askfill.core.lanes import padded

_FACTORS_VARIANCE, _BINARY_FACTORS_VARIANCE = 0.14, 0.03
_RELAXATION = 0.7

# The first sweeps, from a start that is no draw, hold tau here and do not over-relax.
_FIRST_SWEEPS = 2
_FIRST_PRECISION = 2.0
# Single precision cannot tell a noise variance below this share of the values' from zero.
_LEAST_NOISE = 1e-6
# Nor may a constant row pass for infinitely precise: it has this share of the average noise. Every
# row gets a third of that on top, lest the factors of a sparse table take up all of its noise.
_LEAST_SHARE = 0.03


class Side:
    """The rows, or the columns. `vectors` holds the latest draws, then their conditional means."""

    moving = ("vectors", "errors", "prior", "noise")

    def __init__(
        self,
        counts: Ints,
        features: Features,
        predictors: Predictors,
        rank: int,
        expected: float,
        rng: np.random.Generator,
        space: Space,
    ) -> None:
        """`expected` is the variance that the factors are expected to explain."""
        self.counts, self.space = counts, space
        self.measured = int(np.count_nonzero(self.counts))
        self.prior = Prior(
            predictors.with_pattern(features, self.measured), self.counts, rank, expected, space
        )
        self.noise = Multipliers(self.counts.astype(np.float64))
        self.errors = np.zeros(len(self.counts), np.float32)
        self.vectors = space.zeros(2, len(self.counts), padded(rank + 2))
        self._design = space.zeros(*self.vectors.shape[1:])
        start = features.embedding[:, :rank]
        self.vectors[0, :, 1 : rank + 1] = space.put(rng.normal(0, 0.1, (len(self.counts), rank)))
        self.vectors[0, :, 1 : start.shape[1] + 1] += space.put(start)

    def design(self, rank: int) -> Held:
        """This side as the other's regressors."""
        space, draws, design = self.space, self.vectors[0], self._design

        def fill(at: slice) -> None:
            scales = space.put(np.sqrt(self.noise.values[at], dtype=np.float32))
            space.xp.multiply(draws[at], scales[:, None], out=design[at])
            design[at, rank + 1], design[at, 0] = -design[at, 0], scales

        space.blocks(fill, *design.shape)
        return design


class Chain:
    """A chain on standardised values, or on the latent ones behind ratings."""

    moving = ("sweeps", "precision", "settling", "rows", "cols", "targets", "rng")

    def __init__(
        self,
        evidence: Evidence,
        backend: Backend,
        predictors: tuple[Predictors, Predictors],
        rank: int,
        features: int,
        rng: np.random.Generator,
    ) -> None:
        """`evidence` is all the backend's cells or, if those are elsewhere, a sample of them."""
        self.backend, self.rng, self._space = backend, rng, backend.space
        self._cells = int(backend.counts[0].sum())
        self._none = self._space.zeros(0, 0, 0)
        self._has_replicates = evidence.measured.has_replicates
        self.rank, self.sweeps, self.precision = rank, 0, _FIRST_PRECISION
        self.targets, self.settling = Targets(evidence), True
        backend.follow(self.targets)
        patterns = pattern_features(backend, features, rng)
        # A right/wrong answer says so little that factors which are not needed would linger.
        expected = _FACTORS_VARIANCE if self.targets.show_scale else _BINARY_FACTORS_VARIANCE
        self.rows, self.cols = (
            Side(*parts, rank, expected, rng, self._space)
            for parts in zip(backend.counts, patterns, predictors, strict=True)
        )

    def sweep(self, warming_up: bool = False, covariances: tuple[Held, Held] | None = None) -> None:
        """Draw everything once, and add the conditional covariances to any that are given."""
        for axis in (0, 1):
            self._draw_side(axis, warming_up, covariances[axis] if covariances else self._none)
        self._draw_targets()
        self.sweeps += 1

    @property
    def residual(self) -> float:
        """The latest mean squared residual, with the rows weighted by their precisions."""
        return float(self.cols.errors.sum() / (self.rows.noise.values @ self.rows.counts))

    @property
    def unexplained(self) -> float:
        """What burn-in watches: the residual, against the latent values' spread if it is free."""
        if self.targets.ratings is None:
            return self.residual
        values = self.targets.values
        sums = self._space.workers.blocks(
            lambda at: (values[at].sum(), np.square(values[at]).sum()), len(values)
        )
        mean, square = np.sum(sums, axis=0, dtype=float) / len(values)
        return self.residual / (float(square - mean**2) + 1 / self.precision)

    def factor_strengths(self) -> Floats:
        """The variance that each explains in a typical line, over the noise's; strongest first."""
        factors = [
            self._space.get(side.vectors[1, : side.measured, 1 : self.rank + 1])
            for side in (self.rows, self.cols)
        ]
        rows, cols = (np.atleast_2d(np.cov(side.T, ddof=0)) for side in factors)
        variances = np.sort(np.linalg.eigvals(rows @ cols).real)[::-1]
        typical = self._cells / (self.rows.measured + self.cols.measured + 2)
        return variances * typical / self.residual

    def noise_variances(self) -> tuple[Floats, Floats]:
        """Expected variances by row, averaging one, and by column; a cell's is their product."""
        rows = self.rows.noise.variances()
        average = float(rows.sum()) / len(rows)
        level = average * self.targets.replication.variance(1) / self.precision
        return rows / average, self.cols.noise.variances() * level

    def align(self, toward: tuple[Held, Held] | None) -> None:
        """Express the same state in coordinates close to those of earlier vectors."""
        changes = align(self.rows.vectors, self.cols.vectors, self.rank, toward, self._space)
        for side, change in zip((self.rows, self.cols), changes, strict=True):
            side.prior.change_basis(change)

    def _draw_side(self, axis: int, warming_up: bool, covariances: Held) -> None:
        side, other = (self.cols, self.rows) if axis else (self.rows, self.cols)
        started = self.sweeps >= _FIRST_SWEEPS
        if self.sweeps:
            side.prior.draw(
                side.vectors[0], other.vectors[1, : other.measured], warming_up, self.rng
            )
        given = Conditions(
            other.design(self.rank),
            (self.precision * side.noise.values).astype(np.float32),
            side.prior.precision,
            side.prior.tightness,
            side.prior.means,
            new_key(self.rng),
            _RELAXATION * started,
        )
        results = Results(side.vectors[0], side.vectors[1], side.errors, covariances)
        self.backend.half_sweep(axis, given, results)
        if started:
            self._draw_noise(side)

    def _draw_noise(self, side: Side) -> None:
        cells, targets = self._cells, self.targets
        floors = side.counts * max(_LEAST_NOISE, _LEAST_SHARE * float(side.errors.sum()) / cells)
        # Latent values are drawn from the noise, so whatever was added to it would compound.
        errors = np.maximum(side.errors + (0 if targets.ratings else floors / 3), floors)
        if targets.show_scale:
            # A handful of values can be fitted exactly, which must not pass for an absence of
            # noise. This prior prevents that, and fades before it could hide that a table is exact.
            rate = 0.5 * min(1, 20 / cells) ** 2 + side.noise.values @ errors / 2
            self.precision = float(self.rng.standard_gamma(1 + cells / 2) / rate)
        if targets.show_unequal_noise:
            side.noise.draw(self.precision * errors, self.rng, self._space.workers)

    def _draw_targets(self) -> None:
        rows, cols, targets = self.rows, self.cols, self.targets
        drawing = targets.change and self.sweeps >= _FIRST_SWEEPS
        if not (drawing or self._has_replicates):
            return
        spreads = (self.precision * rows.noise.values) ** -0.5, cols.noise.values**-0.5
        if drawing:
            factors = as_product(*(self._space.get(side.vectors[0]) for side in (rows, cols)))
            targets.draw(factors, spreads, self.settling, self.rng, self._space.workers)
        if self._has_replicates:
            targets.learn_replication(spreads)
        self.backend.follow(targets)
