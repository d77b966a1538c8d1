"""One set of coordinates for all draws, so that they can be averaged.

The table ``a_i + b_j + u_i . v_j`` stays the same when the factors are shifted, stretched or
turned and the other side undoes it. Left alone the chain wanders through those forms, and the mean
of its draws predicts worse than the draws do.
"""

import numpy as np

from askfill.bayes.gibbs.space import Held, Space
from askfill.core.arrays import Doubles, Floats

# Keeps the covariance of fewer rows than factors invertible.
_RIDGE = 0.1


def align(
    rows: Held, cols: Held, rank: int, toward: tuple[Held, Held] | None, space: Space
) -> tuple[Floats, Floats]:
    """Centre and balance the factors, then turn them toward earlier ones, all in place.

    Parameters
    ----------
    rows, cols
        For each side, the draws and the conditional means, shaped ``(2, count + 1, width)``. The
        last row is the prior's: it follows the others and has no say.
    toward
        The rows' and the columns' vectors to turn toward, at any scale.

    Returns
    -------
    The matrices by which the rows' and the columns' vectors were multiplied, once centred.
    """
    factors, sides = slice(1, rank + 1), (rows, cols)
    # With ones in the last place, which is padding, one product can sum and another can shift.
    rows[:, :, -1] = cols[:, :, -1] = 1
    sums = np.array([_inner(side[0, :-1], side[0, :-1], space) for side in sides])
    counts = sums[:, -1:, -1:]
    centres = sums[:, -1:] / counts
    scatters = (sums - sums[:, :, -1:] * centres)[:, factors, factors]
    diagonals = np.einsum("sii->si", scatters)
    diagonals += _RIDGE + 1e-6 * np.einsum("sii->s", sums[:, factors, factors])[:, None]
    roots = np.linalg.cholesky(scatters / (counts + 1))

    left, strengths, right = np.linalg.svd(roots[0].T @ roots[1])
    bases = np.array([roots[1] @ right.T, roots[0] @ left]) / np.sqrt(strengths)
    overlaps = bases.mT  # with nothing to turn toward, turn as little as possible
    if toward is not None:
        both = np.array([_inner(s[1], t, space) for s, t in zip(sides, toward, strict=True)])
        overlaps = overlaps @ (both - centres.mT * both[:, -1:])[:, factors, factors]
    left, _, right = np.linalg.svd(overlaps[0] + overlaps[1])

    changes = np.zeros_like(sums)
    changes[:, 0, 0], changes[:, factors, 0] = 1, centres[::-1, 0, factors]
    changes[:, factors, factors] = bases @ (left @ right)
    changes[:, -1:] = -centres @ changes
    # The rows' biases stay centred, and the columns' carry the table's level.
    changes[1, -1, 0] += centres[1, 0, 0] - changes[0, -1, 0]
    for side, change in zip(sides, changes, strict=True):
        _transform(side.reshape(-1, side.shape[2]), space.put(change), space)
    by_rows, by_cols = changes[:, : rank + 1, : rank + 1].astype(np.float32)
    return by_rows, by_cols


def _inner(first: Held, second: Held, space: Space) -> Doubles:
    return space.total(lambda at: space.inner(first[at], second[at]), *first.shape)


def _transform(vectors: Held, change: Held, space: Space) -> None:
    def transform_block(at: slice) -> None:
        vectors[at] = vectors[at] @ change

    space.blocks(transform_block, *vectors.shape)
