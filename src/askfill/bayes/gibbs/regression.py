"""One draw of a regression with several outputs: the weights W, and the residuals' precision P.

With U the upper Cholesky factor of the penalised Gram product of [features, outputs], one back
substitution gives both:

    U [-W R]  =  [Z]        P = R R'
      [   R]     [B]

Z is white noise, and B B' is a Wishart draw of unit scale (Bartlett's construction).
"""

import math
from typing import NamedTuple

import numpy as np

from askfill.bayes.gibbs.randomness import gamma, normal
from askfill.core.arrays import Doubles, Floats
from askfill.core.kernels import kernel


class Regression(NamedTuple):
    """The lines of W and R are padded with zeros."""

    weights: Doubles
    root: Doubles  # R
    squares: Doubles  # the squared length of each line of W R


def draw_regression(
    gram: Doubles, count: int, width: int, freedom: float, key: np.uint64
) -> Regression:
    """`gram` has `count` features first, and `freedom` is the Wishart's."""
    solved, squares = np.zeros((count + width, width)), np.zeros(count)
    _substitute(np.linalg.cholesky(gram, upper=True), freedom, key, solved, squares)
    return Regression(solved[:count], solved[count:], squares)


@kernel
def _substitute(
    upper: Floats, freedom: float, key: np.uint64, solved: Doubles, squares: Doubles
) -> None:
    count, size = len(squares), len(upper) - len(squares)
    for i in range(len(upper) - 1, -1, -1):
        line = solved[i]
        for k in range(max(i - count + 1, 0), size):
            line[k] = normal(key, i * size + k)
        if i >= count:
            line[i - count] = math.sqrt(2 * gamma(~key, i, (freedom + i + 1 - len(upper)) / 2))
        for j in range(i + 1, len(upper)):
            share, below = upper[i, j], solved[j]
            for k in range(size):
                line[k] -= share * below[k]
        for k in range(size):
            line[k] /= upper[i, i]
    # From -W R to W, by forward substitution.
    for i in range(count):
        line = solved[i]
        for k in range(size):
            squares[i] += line[k] ** 2
        for j in range(size):
            root = solved[count + j]
            line[j] = weight = -line[j] / root[j]
            for k in range(j + 1, size):
                line[k] += weight * root[k]
