"""Values as a few levels, and a completion that gives each level a chance."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from askfill.completers.completion import grid_of
from askfill.core.arrays import Doubles, Floats, Ints, Positions
from askfill.core.cells import Shape
from askfill.core.threads import Workers, blocks


def to_levels(values: Floats, most: int) -> tuple[Ints, Floats]:
    """Each value's level, and each level's mean value, in rising order.

    Over `most` distinct values are binned. A bin's share of the values is in proportion to the
    cube root of a normal density, which is the least-squares quantiser for normal values (Panter
    and Dite, 1951). Going by rank, it is not led astray by skew or outliers.

    >>> to_levels(np.array([5.0, 1.0, 5.0, 2.0]), 3)
    (array([2, 0, 2, 1]), array([1., 2., 5.]))
    """
    distinct, levels, counts = np.unique(values, return_inverse=True, return_counts=True)
    if len(distinct) <= most:
        return levels, distinct
    ranks = (np.cumsum(counts) - counts / 2) / len(values)
    bins = (most * ndtr(ndtri(ranks) / np.sqrt(3))).astype(np.int64)
    levels = np.unique(bins, return_inverse=True)[1][levels]
    return levels, np.asarray(np.bincount(levels, values / np.bincount(levels)[levels]), float)


@dataclass(frozen=True, eq=False)
class LevelCompletion:
    """The expected level, when level r has the logit ``sum_s mixture[r, s] left[s, i] . right[j]``.

    The last row of `left` and of `right` stands for every id beyond the table.
    """

    left: Floats
    right: Floats
    mixture: Floats
    values: Floats

    def predict(
        self, rows: Positions, cols: Positions, level: float, workers: Workers
    ) -> dict[str, Floats]:
        estimates = np.empty(len(rows))
        for block in blocks(0, len(rows), self.left[:, 0].size + len(self.values)):
            left = self.left.take(rows[block], axis=1, mode="clip")
            right = self.right.take(cols[block], axis=0, mode="clip")
            estimates[block] = self._expected(np.einsum("snk,nk->sn", left, right, dtype=float))
        return {"estimate": estimates}

    def grid(self, shape: Shape, workers: Workers) -> Floats:
        return grid_of(self.scorer(shape[1]), shape, shape[1] * len(self.values), workers)

    def scorer(self, col_count: int) -> Callable[[Positions], Floats]:
        right = self.right.take(np.arange(col_count), axis=0, mode="clip").T.astype(float)
        return lambda rows: self._expected(self.left.take(rows, axis=1, mode="clip") @ right)

    def _expected(self, products: Floats) -> Doubles:
        """The estimates, from products that have the bases along their first axis."""
        chances = np.tensordot(self.mixture, products, 1)
        chances -= chances.max(axis=0)
        np.exp(chances, out=chances)
        chances /= chances.sum(axis=0)
        expected = np.tensordot(self.values, chances, 1)
        return np.asarray(expected.clip(self.values[0], self.values[-1]))
