"""Precisions that vary from row to row, by an amount that is learned."""

import numpy as np
from scipy.special import gammaln

from askfill.core.arrays import Floats
from askfill.core.threads import Workers

# From tails as heavy as a t with five degrees of freedom, to no variation at all.
_SHAPES = np.geomspace(2.5, 300, 12)
# This many rows settle the shape; more would only cost time.
_MOST_ROWS = 1000
# So many rows are drawn from one stream of random numbers, on one thread.
_STREAM = 1 << 15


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
        self._exponents = _SHAPES[:, None] + self._halves[self._judges]
        self._constants = (gammaln(self._exponents) - gammaln(_SHAPES)[:, None]).sum(axis=1)
        self._constants -= np.log(_SHAPES) * self._halves[self._judges].sum()
        self.values = np.ones(len(counts))
        self.shapes: Floats = _SHAPES[-1] + self._halves
        self.rates: Floats = self.shapes.copy()

    def draw(self, squares: Floats, rng: np.random.Generator, workers: Workers) -> None:
        """Draw ``a`` with the multipliers integrated out, then the multipliers.

        `squares` is each row's sum of squares, in units of the precision that they multiply.
        """
        logs = np.log1p(squares[self._judges] / (2 * _SHAPES[:, None]))
        evidence = self._constants - np.einsum("ai,ai->a", self._exponents, logs)
        shape = _SHAPES[np.argmax(evidence + rng.gumbel(size=len(_SHAPES)))]
        streams = [rng] + [
            np.random.default_rng(rng.integers(2**63))
            for _ in range(_STREAM, len(squares), _STREAM)
        ]

        def draw_stream(k: int) -> None:
            at = slice(k * _STREAM, (k + 1) * _STREAM)
            self.shapes[at], self.rates[at] = shape + self._halves[at], shape + squares[at] / 2
            self.values[at] = streams[k].standard_gamma(self.shapes[at]) / self.rates[at]

        workers.map(draw_stream, range(len(streams)))

    def variances(self, first: int = 0) -> Floats:
        """The expected inverse of each multiplier, from that of row `first` on."""
        return self.rates[first:] / (self.shapes[first:] - 1)
