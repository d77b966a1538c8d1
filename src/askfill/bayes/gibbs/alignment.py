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
    factors = slice(1, rank + 1)
    sides = (rows, cols)
    centres, roots = [], []
    for side in sides:
        draws = side[0, :-1]
        centres.append(_centre(side, space))
        scatter = _inner(draws, draws, space)[factors, factors]
        scatter += np.eye(rank) * (_RIDGE + 1e-6 * np.trace(scatter))
        roots.append(np.linalg.cholesky(scatter / (len(draws) + 1)))

    left, strengths, right = np.linalg.svd(roots[0].T @ roots[1])
    bases = [roots[1] @ right.T / np.sqrt(strengths), roots[0] @ left / np.sqrt(strengths)]
    overlap = bases[0].T + bases[1].T  # with nothing to turn toward, turn as little as possible
    if toward is not None:
        by_rows, by_cols = (
            basis.T @ _inner(side[1], earlier, space)[factors, factors]
            for basis, side, earlier in zip(bases, sides, toward, strict=True)
        )
        overlap = by_rows + by_cols
    left, _, right = np.linalg.svd(overlap)
    bases = [basis @ left @ right for basis in bases]

    # The rows' biases stay centred, and the columns' carry the table's level.
    cols[:, :, 0] += float(
        centres[0][0] + centres[1][0] + centres[0][factors] @ centres[1][factors]
    )
    changes = []
    for side, basis, other_centre in zip(sides, bases, centres[::-1], strict=True):
        change = np.eye(side.shape[2], dtype=np.float32)
        change[factors, factors], change[factors, 0] = basis, other_centre[factors]
        _transform(side.reshape(-1, side.shape[2]), space.put(change), space)
        changes.append(change[: rank + 1, : rank + 1])
    return changes[0], changes[1]


def _centre(side: Held, space: Space) -> Doubles:
    """Take the mean draw from all of a side's vectors, and return it."""
    draws, ones = side[0, :-1], space.zeros(side.shape[1] - 1) + 1
    centre = _inner(draws, ones[:, None], space)[:, 0] / len(draws)
    held = space.put(centre)
    space.blocks(lambda at: space.xp.subtract(side[:, at], held, out=side[:, at]), *side.shape[1:])
    return centre


def _inner(first: Held, second: Held, space: Space) -> Doubles:
    return space.total(lambda at: space.inner(first[at], second[at]), *first.shape)


def _transform(vectors: Held, change: Held, space: Space) -> None:
    def transform_block(at: slice) -> None:
        vectors[at] = vectors[at] @ change

    space.blocks(transform_block, *vectors.shape)
