"""Precisions that vary from row to row, by an amount that is learned."""

import numpy as np
from scipy.special import gammaln

from askfill.bayes.gibbs.randomness import draw_gammas, new_key
from askfill.core.arrays import Doubles, Floats
from askfill.core.threads import Workers

# From tails as heavy as a t with five degrees of freedom, to no variation at all.
_SHAPES = np.geomspace(2.5, 300, 12)
# This many rows settle the shape; more would only cost time.
_MOST_ROWS = 1000
# What a draw costs, in multiply-adds.
_DRAW = 300


class Multipliers:
    """One Gamma(a, a) multiplier of a precision for each row, with ``a`` sampled too.

    Parameters
    ----------
    counts
        How many Gaussian numbers each row's multiplier governs.

    Attributes
    ----------
    values
        The latest draw.
    shapes, rates
        The conditional distribution that it came from.
    """

    moving = ("values", "shapes", "rates")

    def __init__(self, counts: Floats) -> None:
        self._halves = counts / 2
        self._judges = np.flatnonzero(counts)[:: len(counts) // _MOST_ROWS + 1]
        exponents = _SHAPES[:, None] + self._halves[self._judges]
        self._exponents = exponents.astype(np.float32)
        self._constants = (gammaln(exponents) - exponents * np.log(exponents)).sum(axis=1)
        self._constants += len(self._judges) * (_SHAPES * np.log(_SHAPES) - gammaln(_SHAPES))
        self.values = np.ones(len(counts))
        self.shapes: Doubles = _SHAPES[-1] + self._halves
        self.rates: Doubles = self.shapes.copy()

    def draw(self, squares: Floats, rng: np.random.Generator, workers: Workers) -> None:
        """Draw ``a`` with the multipliers integrated out, then the multipliers.

        `squares` is each row's sum of squares, in units of the precision that they multiply.
        """
        halves = squares / 2
        # Each rate over its shape is near one, where single precision serves for the logarithm.
        ratios = np.add.outer(_SHAPES, halves[self._judges], dtype=np.float32) / self._exponents
        evidence = self._constants - np.vecdot(self._exponents, np.log(ratios), dtype=np.float64)
        shape = _SHAPES[(evidence + rng.gumbel(size=len(_SHAPES))).argmax()]
        self.shapes, self.rates = shape + self._halves, np.add(shape, halves, dtype=np.float64)
        drawn = new_key(rng), self.shapes, self.rates, self.values
        workers.each(draw_gammas, len(halves), _DRAW, *drawn)

    def variances(self, first: int = 0) -> Floats:
        """The expected inverse of each multiplier, from that of row `first` on."""
        return self.rates[first:] / (self.shapes[first:] - 1)
