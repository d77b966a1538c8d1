"""The learned prior of one side's vectors.

    vector_i ~ Normal(W' f_i, (s_i P)^-1)      P^-1 ~ inverse Wishart      s_i ~ Gamma(a, a)

f_i holds a one and the row's features. Each line of W is Normal(0, (lambda P)^-1), with one
lambda for each source of features, so that a useless source fades. The multipliers s_i give the
prior heavy tails.
"""

import numpy as np

from askfill.bayes.multipliers import Multipliers
from askfill.bayes.pattern import Features
from askfill.core.arrays import Floats, Ints

# Variances that the prior expects, of standardised values: a bias's, and what the factors explain.
_BIAS_VARIANCE = 0.1
_FACTORS_VARIANCE = 0.14
# The expectation counts for this many rows, and for more while the chain warms up: factors that
# shrink before they have found the structure are slow to grow again.
_WEIGHT = 2
_WARM_UP_WEIGHT = 20
# Thinly measured rows mostly echo the prior, which would then feed on itself. It is held firmer
# by this many rows for each row, divided by the mean number of cells in one.
_THIN_WEIGHT = 0.25


class Prior:
    """The latest draw of the prior, for rows of which the last has no observations.

    Attributes
    ----------
    means, precision, tightness
        Each row's W' f, then P, and each row's s.
    """

    def __init__(self, features: Features, counts: Ints, rank: int) -> None:
        rows = len(counts) - 1
        self._features = np.column_stack([np.ones(rows + 1, np.float32), features.values])
        self._sources = features.sources
        self._source_sizes = np.bincount(features.sources)
        self._penalties = np.full(len(self._source_sizes), 10.0)
        self._tails = Multipliers(np.where(counts > 0, rank + 1.0, 0.0))
        self._weight = _WEIGHT + _THIN_WEIGHT * rows**2 / counts.sum()
        factor_variance = np.sqrt(_FACTORS_VARIANCE / max(rank, 1))
        self._expected = np.diag([_BIAS_VARIANCE] + [factor_variance] * rank)
        self.means: Floats = np.zeros((rows + 1, rank + 1), np.float32)
        self.precision: Floats = np.linalg.inv(2 * self._expected).astype(np.float32)
        self.tightness: Floats = np.ones(rows + 1, np.float32)

    def draw(self, vectors: Floats, warming_up: bool, rng: np.random.Generator) -> None:
        """Draw P with W integrated out, then W, the strengths and the multipliers."""
        size, count = len(self.precision), self._features.shape[1]
        vectors = vectors[:, :size]
        stacked = np.hstack([self._features[:-1], vectors[:-1]])
        stacked *= np.sqrt(self.tightness[:-1, None])
        gram = (stacked.T @ stacked).astype(np.float64)
        ridge = np.diag(np.append(1.0, self._penalties[self._sources]))
        whiten = np.linalg.inv(np.linalg.cholesky(gram[:count, :count] + ridge))
        explained = whiten @ gram[:count, count:]

        weight = self._weight + _WARM_UP_WEIGHT * warming_up
        scatter = gram[count:, count:] - explained.T @ explained + weight * self._expected
        scatter[np.diag_indices(size)] += 1e-6 * np.diag(gram)[count:]  # single-precision rounding
        root = _wishart_root(scatter, len(stacked) + size - 1 + self._weight, rng)
        self.precision = (root @ root.T).astype(np.float32)

        weights = whiten.T @ (explained + rng.standard_normal((count, size)) @ np.linalg.inv(root))
        self.means = self._features @ weights.astype(np.float32)
        squares = np.bincount(self._sources, np.square(weights[1:] @ root).sum(axis=1))
        self._penalties = rng.standard_gamma((1 + size * self._source_sizes) / 2) / (
            0.05 + squares / 2
        )

        offsets = (vectors - self.means) @ root.astype(np.float32)
        squares = np.einsum("ik,ik->i", offsets, offsets)
        squares[-1] = 0
        self._tails.draw(squares, rng)
        self.tightness = self._tails.values.astype(np.float32)
        # The last row stands for every unknown one, so it takes the average and not a draw.
        self.tightness[-1] = 1 / self._tails.variances[-1]

    def change_basis(self, basis: Floats) -> None:
        """Follow the factors into new coordinates, ``factors @ basis``."""
        self._expected[1:, 1:] = basis.T @ self._expected[1:, 1:] @ basis


def _wishart_root(scatter: Floats, freedom: float, rng: np.random.Generator) -> Floats:
    """R such that R R' is a Wishart draw with scale ``scatter^-1`` (Bartlett's construction)."""
    size = len(scatter)
    bartlett = np.tril(rng.standard_normal((size, size)), -1)
    bartlett[np.diag_indices(size)] = np.sqrt(rng.chisquare(freedom - np.arange(size)))
    return np.linalg.solve(np.linalg.cholesky(scatter).T, bartlett)
