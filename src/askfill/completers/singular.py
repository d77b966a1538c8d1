"""The leading singular vectors of a matrix, and the shrinking of its singular values."""

from typing import Any, NamedTuple

import numpy as np

from askfill.core.arrays import Doubles

# Vectors followed beyond those wanted, as in Cai, Candes and Shen's SVT.
_SPARE = 5
_MOST_RESTARTS = 30
# Of the largest squared length: a direction below this is rounding.
_FAINT = 1e-13


class Triplets(NamedTuple):
    """``left @ diag(values) @ right.T``, with orthonormal columns and falling, positive values."""

    left: Doubles
    values: Doubles
    right: Doubles

    def first(self, count: int) -> "Triplets":
        return Triplets(self.left[:, :count], self.values[:count], self.right[:, :count])

    def factors(self) -> tuple[Doubles, Doubles]:
        """Two factors that share the values evenly."""
        roots = np.sqrt(self.values)
        return self.left * roots, self.right * roots


def leading(matrix: Any, count: int, rng: np.random.Generator) -> Triplets:
    """The `count` largest triplets of a dense or sparse matrix, or as many as its rank allows."""
    start = rng.normal(size=(matrix.shape[1], count + _SPARE))
    return _refine(matrix, start, count, 0, 1e-6).first(count)


class Shrinker:
    """Lowers every singular value by a threshold, stopping at 0, in a slowly changing matrix.

    Each call starts from the last one's vectors, and adds more until one falls below the threshold.
    """

    def __init__(self, start: Doubles, rng: np.random.Generator, tolerance: float) -> None:
        self._basis, self._rng, self._tolerance = start, rng, tolerance
        self._count = start.shape[1] + _SPARE

    def __call__(self, matrix: Any, threshold: float) -> Triplets:
        while True:
            size, have = self._basis.shape
            fresh = self._rng.normal(size=(size, max(self._count - have, 1))) / np.sqrt(size)
            start = np.hstack([self._basis, fresh])
            found = _refine(matrix, start, self._count, threshold, self._tolerance)
            rank = int(np.count_nonzero(found.values > threshold))
            is_complete = rank < start.shape[1]
            self._count = rank + max(_SPARE, rank // 4)
            self._basis = found.right[:, : self._count - 1]
            if is_complete:
                kept = found.first(rank)
                return kept._replace(values=kept.values - threshold)


def _refine(
    matrix: Any, start: Doubles, count: int, threshold: float, tolerance: float
) -> Triplets:
    """Restarted block Lanczos steps, until the first `count` values' excess settles."""

    def excess(values: Doubles) -> Doubles:
        return np.maximum(np.pad(values, (0, count))[:count] - threshold, 0)

    right = _orthonormal(start)
    image, width = matrix @ right, right.shape[1]
    values = np.sqrt(np.linalg.eigvalsh(image.T @ image)[::-1].clip(0))
    for _ in range(_MOST_RESTARTS):
        # Twice, since what is left after the first time may be mostly rounding.
        block = _orthonormal(_outside(right, _orthonormal(_outside(right, matrix.T @ image))))
        right, image = np.hstack([right, block]), np.hstack([image, matrix @ block])
        squares, turn = (part[..., ::-1][..., :width] for part in _strong_directions(image))
        last, values, turn = values, np.sqrt(squares), turn.copy()
        right, image = right @ turn, image @ turn
        change = np.linalg.norm(excess(values) - excess(last))
        if change <= tolerance * np.linalg.norm(excess(values)):
            break
    return Triplets(image / values, values, right)


def _outside(basis: Doubles, vectors: Doubles) -> Doubles:
    """What is left of some vectors outside a basis, without those of which nothing is."""
    inside = basis.T @ vectors
    rest: Doubles = vectors - basis @ inside
    matters = np.einsum("ik,ik->k", rest, rest) > 1e-20 * np.square(inside).sum(axis=0)
    return rest if matters.all() else rest[:, matters]


def _orthonormal(vectors: Doubles) -> Doubles:
    squares, turn = _strong_directions(vectors)
    return vectors @ (turn / np.sqrt(squares))


def _strong_directions(vectors: Doubles) -> tuple[Doubles, Doubles]:
    """The eigenpairs of the Gram matrix that are more than rounding, in rising order."""
    squares, turn = np.linalg.eigh(vectors.T @ vectors)
    strong = squares > _FAINT * squares.max(initial=0)
    return squares[strong], turn[:, strong]
