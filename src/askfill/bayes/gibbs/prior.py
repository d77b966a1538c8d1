"""The learned prior of one side's vectors.

    vector_i ~ Normal(W' f_i + m_i, (s_i P)^-1)      P^-1 ~ inverse Wishart      s_i ~ Gamma(a, a)

f_i holds a one and the row's dense features, and m_i comes from its sparse ones. Each line of W is
Normal(0, (lambda P)^-1), with one lambda for each source of features, so that a useless source
fades. The multipliers s_i give the prior heavy tails.
"""

import numpy as np

from askfill.bayes.gibbs.members import Members
from askfill.bayes.gibbs.multipliers import Multipliers
from askfill.bayes.gibbs.predictors import Predictors
from askfill.bayes.gibbs.randomness import draw_gammas, new_key
from askfill.bayes.gibbs.regression import draw_regression
from askfill.bayes.gibbs.space import Held, Space
from askfill.core.arrays import Doubles, Floats, Ints
from askfill.core.lanes import padded

# The variance that the prior expects of a bias, for standardised values. With more cells than
# this it may follow the biases down, since it would otherwise keep needless ones alive.
_BIAS_VARIANCE, _FEW_CELLS = 0.1, 400
# The expectation counts for this many rows, and for more while the chain warms up: factors that
# shrink before they have found the structure are slow to grow again.
_WEIGHT = 2
_WARM_UP_WEIGHT = 20
# Thinly measured rows mostly echo the prior, which would then feed on itself. It is held firmer
# by this many rows for each row, divided by the mean number of cells in one.
_THIN_WEIGHT = 0.25


class Prior:
    """The latest draw of the prior. Rows without observations come last, and have no say in it.

    Attributes
    ----------
    means, precision, tightness
        Each row's W' f + m, padded as its vector is, then P, and each row's s.
    """

    moving = (
        *("means", "precision", "tightness"),
        *("_expected", "_members", "_pattern_weights", "_penalties", "_tails"),
    )

    def __init__(
        self, predictors: Predictors, counts: Ints, rank: int, explained: float, space: Space
    ) -> None:
        """The factors are expected to explain the variance `explained`."""
        self._space = space
        self._measured = rows = int(np.count_nonzero(counts))
        self._features = space.zeros(len(counts), 1 + len(predictors.sources))
        self._features[:, 0], self._features[:, 1:] = 1, space.put(predictors.numbers)
        pattern = self._features[:rows, 1 : 1 + predictors.patterned]
        self._pattern_spread = space.inner(pattern, pattern) / rows
        self._pattern_weights: Floats = np.zeros((predictors.patterned, rank + 1))
        self._sources = predictors.sources
        self._penalty_shapes = (1 + (rank + 1) * np.bincount(predictors.sources)) / 2
        self._penalties = np.full(len(self._penalty_shapes), 10.0)
        self._members = Members(predictors.members, rows, rank + 1) if predictors.members else None
        self._tails = Multipliers(np.where(counts > 0, rank + 1.0, 0.0))
        self._weight = _WEIGHT + _THIN_WEIGHT * rows**2 / counts.sum()
        self._least = _BIAS_VARIANCE * np.clip(_FEW_CELLS / counts.sum(), 0.05, 1) ** 2
        factor_variance = np.sqrt(explained / max(rank, 1))
        self._expected = np.diag([_BIAS_VARIANCE] + [factor_variance] * rank)
        self.means = space.zeros(len(counts), padded(rank + 2))
        self.precision: Floats = np.linalg.inv(2 * self._expected).astype(np.float32)
        self.tightness: Floats = np.ones(len(counts), np.float32)

    def draw(
        self, vectors: Held, partners: Held, warming_up: bool, rng: np.random.Generator
    ) -> None:
        """Draw P with W integrated out, then W, the strengths, m and the multipliers.

        `partners` are the other side's vectors.
        """
        rows, members, space = self._measured, self._members, self._space
        used = slice(len(self.precision))
        targets = vectors[:, used] - space.put(members.means) if members else vectors[:, used]
        root = space.put(self._draw_regression(targets[:rows], warming_up, rng))
        if members:
            unexplained = space.get((targets - self.means[:, used])[:rows])
            members.draw(unexplained, self.precision, self.tightness, space.get(partners), rng)
            self.means[:, used] += space.put(members.means)

        def squares_of(block: slice) -> Floats:
            offsets = (vectors[block] - self.means[block]) @ root
            return space.get(space.xp.einsum("ik,ik->i", offsets, offsets))

        squares = np.concatenate(space.blocks(squares_of, *vectors.shape))
        squares[rows:] = 0
        self._tails.draw(squares, rng, space.workers)
        self.tightness = self._tails.values.astype(np.float32)
        # Nothing tells these rows' multipliers apart, so they take the average and not a draw.
        self.tightness[rows:] = 1 / self._tails.variances(rows)

    @property
    def unforeseen(self) -> Floats:
        """The covariance of the part of a prior mean that comes from which cells are measured."""
        return np.asarray(self._pattern_weights.T @ self._pattern_spread @ self._pattern_weights)

    def change_basis(self, change: Floats) -> None:
        """Follow the vectors into new coordinates, ``vectors @ change``."""
        basis = change[1:, 1:]
        self._expected[1:, 1:] = basis.T @ self._expected[1:, 1:] @ basis
        if self._members is not None:
            self._members.change_basis(change)

    def _draw_regression(self, targets: Held, warming_up: bool, rng: np.random.Generator) -> Floats:
        """Set `precision` to P and `means` to W' f. Returns a padded root of P."""
        space, features = self._space, self._features
        size, count = len(self.precision), features.shape[1]

        def gram_of(block: slice) -> Doubles:
            stacked = space.xp.concatenate([features[block], targets[block]], axis=1)
            stacked *= space.put(np.sqrt(self.tightness[block, None]))
            return space.inner(stacked, stacked)

        gram = space.total(gram_of, len(targets), count + size)
        diagonal = gram.reshape(-1)[:: len(gram) + 1]
        diagonal *= 1 + 1e-6  # single-precision rounding
        diagonal[0] += 1
        diagonal[1:count] += self._penalties[self._sources]
        if not warming_up:
            variance = 1 / self.precision[0, 0]
            self._expected[0, 0] = min(max(variance, self._least), _BIAS_VARIANCE)
        gram[count:, count:] += (self._weight + _WARM_UP_WEIGHT * warming_up) * self._expected
        freedom, means = len(targets) + size - 1 + self._weight, self.means
        weights, root, squares = draw_regression(gram, count, means.shape[1], freedom, new_key(rng))
        self.precision = (root[:size] @ root[:size].T).astype(np.float32)
        self._pattern_weights = weights[1 : len(self._pattern_spread) + 1, :size]
        held = space.put(weights)
        if count == 1:  # a product over one feature is several times slower
            means[:] = held
            return root
        space.blocks(lambda at: space.xp.matmul(features[at], held, out=means[at]), *features.shape)
        rates = 0.05 + np.bincount(self._sources, squares[1:]) / 2
        draw_gammas(0, len(rates), new_key(rng), self._penalty_shapes, rates, self._penalties)
        return root
