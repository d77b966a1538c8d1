"""The leading singular vectors of a matrix, and the shrinking of its singular values."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from askfill.completers.factors import in_lanes
from askfill.core.arrays import Doubles
from askfill.core.kernels import aligned_zeros
from askfill.core.lanes import padded
from askfill.core.products import SparseRows
from askfill.core.threads import ALONE, Workers

# Vectors followed beyond those wanted, as in Cai, Candes and Shen's SVT.
_SPARE = 5
_MOST_RESTARTS = 30
# As shares of the largest eigenvalue: another that is only rounding, and a vector's miss that is.
_FAINT, _NO_MISS = 1e-13, 1e-10
# A direction with less than this share of some unit vectors' strongest is too unsure to use.
_DEPENDENT = 1e-6
# Up to so many dimensions for each vector followed, or in all, taking them all is quicker.
_WHOLE, _ALWAYS_WHOLE = 4, 64
# A band of rows has at least so many entries, in all and for each column.
_BAND, _BAND_DEPTH, _MOST_BANDS = 40_000, 4, 8


class Triplets(NamedTuple):
    """``left @ diag(values) @ right.T``, with orthonormal columns and falling, positive values."""

    left: Doubles
    values: Doubles
    right: Doubles

    def factors(self) -> tuple[Doubles, Doubles]:
        """Two factors that share the values evenly."""
        roots = np.sqrt(self.values)
        return self.left * roots, self.right * roots


def leading(matrix: Any, count: int, rng: np.random.Generator, workers: Workers) -> Triplets:
    """The `count` largest triplets of a dense or sparse matrix, or as many as its rank allows."""
    tall = _Tall(matrix, workers)
    values, vectors = _refine(tall, rng.normal(size=(tall.width, count + _SPARE)), count, 0, 1e-6)
    values, vectors = values[:count], vectors[:, :count]
    left, right = tall.pair(vectors / values, vectors)
    return Triplets(left, values, right)


class Shrinker:
    """Lowers every singular value by a threshold, stopping at 0, in a slowly changing matrix.

    Each call starts from the last one's vectors, and adds more until one falls below the threshold.
    The first starts from two factors of a matrix like the answer.
    """

    def __init__(
        self,
        start: tuple[Doubles, Doubles],
        rng: np.random.Generator,
        tolerance: float,
        workers: Workers,
    ) -> None:
        self._basis = min(reversed(start), key=len)
        self._rng, self._tolerance, self._workers = rng, tolerance, workers
        self._count = self._basis.shape[1] + _SPARE

    def __call__(self, matrix: Any, threshold: float) -> tuple[Doubles, Doubles]:
        """Two factors of the shrunken matrix."""
        tall = _Tall(matrix, self._workers)
        while True:
            fresh = self._rng.normal(size=(tall.width, max(self._count - self._basis.shape[1], 1)))
            start = np.hstack([self._basis, fresh])
            values, vectors = _refine(tall, start, self._count, threshold, self._tolerance)
            rank = int(np.count_nonzero(values > threshold))
            self._count = rank + max(_SPARE, rank // 4)
            self._basis = vectors[:, : self._count - 1]
            if rank < max(start.shape[1], len(values)):
                kept = vectors[:, :rank].copy()
                return tall.pair(kept * (1 - threshold / values[:rank]), kept)


class _Tall:
    """A matrix A, which is transposed if it is wide, so that its right vectors are the short ones.

    A sparse one is used as it is if its lines along the long side are the compressed ones.
    """

    def __init__(self, matrix: Any, workers: Workers) -> None:
        self._is_turned, self._workers = matrix.shape[0] < matrix.shape[1], workers
        tall = matrix.T if self._is_turned else matrix
        self._height, self.width = tall.shape
        self._matrix = tall if isinstance(tall, np.ndarray) else SparseRows.of(tall)
        # The same bands for any number of threads, since their sums' rounding depends on them.
        count = min(tall.size // max(_BAND, _BAND_DEPTH * self.width), _MOST_BANDS) or 1
        edges = pairwise(k * self._height // count for k in range(count + 1))
        if isinstance(self._matrix, SparseRows):
            self._bands = [self._matrix.between(start, stop) for start, stop in edges]
        else:
            self._bands = [tall[start:stop] for start, stop in edges]

    def gram(self) -> Doubles:
        """``A' A``."""
        return self._summed(lambda x: x.gram(self.width) if isinstance(x, SparseRows) else x.T @ x)

    def gram_times(self, vectors: Doubles) -> Doubles:
        """``A' A vectors``."""
        lanes = in_lanes(vectors)

        def of_band(band: Any) -> Any:
            if not isinstance(band, SparseRows):
                return band.T @ (band @ lanes)
            image = aligned_zeros(len(band.starts) - 1, lanes.shape[1], dtype=float)
            sums = aligned_zeros(*lanes.shape, dtype=float)
            band.add_product(lanes, image, ALONE)
            band.add_transposed_product(image, sums)
            return sums

        return self._summed(of_band)[:, : vectors.shape[1]]

    def pair(self, inputs: Doubles, short: Doubles) -> tuple[Doubles, Doubles]:
        """``A inputs`` and `short`, as the left and right factors of the matrix that was given."""
        if isinstance(self._matrix, np.ndarray):
            long = self._matrix @ inputs
        else:
            long = aligned_zeros(self._height, padded(inputs.shape[1]), dtype=float)
            self._matrix.add_product(in_lanes(inputs), long, self._workers)
            long = long[:, : inputs.shape[1]]
        return (short, long) if self._is_turned else (long, short)

    def _summed(self, of_band: Callable[[Any], Doubles]) -> Doubles:
        total, *others = self._workers.map(of_band, self._bands)
        for part in others:
            total += part
        return total


def _refine(
    tall: _Tall, start: Doubles, count: int, threshold: float, tolerance: float
) -> tuple[Doubles, Doubles]:
    """Singular values and right vectors, once the first `count` values' excess has settled.

    Each restart is one step of block Lanczos on A'A.
    """
    if tall.width <= max(_WHOLE * start.shape[1], _ALWAYS_WHOLE):
        squares, vectors = _strong(tall.gram())
        return np.sqrt(squares), vectors

    def excess(squares: Doubles) -> Doubles:
        over = np.zeros(count)
        over[: len(squares)] = np.sqrt(squares[:count]) - threshold
        return np.maximum(over, 0)

    image, units = tall.gram_times(start), _units(start.T @ start)
    squares, turn = _strong(units.T @ (start.T @ image) @ units)
    vectors, image = start @ (units @ turn), image @ (units @ turn)
    for _ in range(_MOST_RESTARTS):
        # With V the vectors and R their misses, V'R is 0 and V'A'A R is R'R.
        misses, width, last = image - vectors * squares, len(squares), excess(squares)
        misses -= vectors @ (vectors.T @ misses)  # or rounding would pass for a new direction
        further, overlaps = tall.gram_times(misses), misses.T @ misses
        units = _units(overlaps, (_NO_MISS * squares.max(initial=0)) ** 2)
        projected = np.diag(np.append(squares, np.zeros(units.shape[1])))
        projected[width:, :width] = units.T @ overlaps
        projected[width:, width:] = units.T @ (misses.T @ further) @ units
        squares, turn = (part[..., :width] for part in _strong(projected))
        old, new = turn[:width].copy(), units @ turn[width:]
        vectors = vectors @ old + misses @ new
        if np.linalg.norm(excess(squares) - last) <= tolerance * np.linalg.norm(excess(squares)):
            break
        image = image @ old + further @ new
    return np.sqrt(squares), vectors


def _units(overlaps: Doubles, least: float = 0) -> Doubles:
    """Mixtures that make orthonormal vectors of some with these inner products.

    Those with a squared length of `least` or less are left out.
    """
    squares = overlaps.diagonal()
    scales = 1 / np.sqrt(np.where(squares > least, squares, np.inf))
    squares, axes = _strong(overlaps * scales * scales[:, None], _DEPENDENT)
    return np.asarray(scales[:, None] * axes / np.sqrt(squares))


def _strong(symmetric: Doubles, share: float = _FAINT) -> tuple[Doubles, Doubles]:
    """The eigenpairs above a share of the largest, in falling order, from the lower triangle."""
    squares, vectors = np.linalg.eigh(symmetric)
    count = np.count_nonzero(squares > share * squares.max(initial=0))
    return squares[::-1][:count], vectors[:, ::-1][:, :count]
