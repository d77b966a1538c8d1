"""A graph's weights W times many vectors, a *tile* of `TILE` vectors at a time.

A tile is a nodes x `TILE` array. It stays in the cache, and each edge costs two vector operations.
"""

from typing import Any

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from askfill.core.arrays import Doubles, Floats
from askfill.core.kernels import aligned_zeros, kernel, step
from askfill.core.lanes import LANES, WIDE, load, prefetch, spread, store, wide_load, wide_spread
from askfill.core.products import SparseRows
from askfill.core.threads import Workers
from askfill.graphs.laplacian import Laplacian

TILE = 2 * LANES

_ZEROS = np.zeros(LANES)
# What a term of a sparse product costs, in the multiply-adds of a dense one.
_TERM = 4
# A tile's lines lie far apart in a table, so they are fetched this many nodes early.
_AHEAD = 16
# Eigenvalues below this share of the largest are lost in single precision.
_LEAST_IN_SINGLE = 1e-3
# Ctrl-C is heard after so many products.
_AT_ONCE = 32


def subtract_neighbours(graph: Laplacian, vectors: Floats, out: Floats, workers: Workers) -> None:
    """``out -= W @ vectors``, for arrays in either order."""

    def run(start: int, stop: int) -> None:
        tile, sums = _tile(graph, start, "now", graph.size), _tile(graph, start, "sums", 1)
        _subtract(start, stop, graph.edges, vectors, out, tile, sums)

    if len(graph.edges.values):
        workers.each(run, -(-vectors.shape[1] // TILE), _cost(graph))


def damp_band(
    graph: Laplacian,
    vectors: Doubles,
    values: Doubles,
    residuals: Doubles,
    band: tuple[float, float],
    degree: int,
    workers: Workers,
) -> None:
    """Multiply whole tiles of vectors, in place, by a Chebyshev polynomial p of the Laplacian.

    It lies within -1 and 1 for eigenvalues in the `band`, and grows steeply below it. A vector x
    has the residual ``L x - value x``, and only ``p(L) x - p(value) x`` is iterated. That is as
    small as the residual, so single precision will do (Kodali, Ramakrishnan and Motamarri, 2025).
    """
    centre, scale = (band[1] + band[0]) / 2, 4 / (band[1] - band[0])
    kind: Any = np.float32 if band[0] > _LEAST_IN_SINGLE * band[1] else np.float64
    edges = graph.edges._replace(values=(graph.edges.values * scale).astype(kind))
    diagonal = ((centre - graph.degrees) * scale).astype(kind)
    at_values = chebvander((centre - values) * scale / 2, degree).T
    pulls = np.ascontiguousarray(at_values[:-1], kind)

    def run(start: int, stop: int) -> None:
        tiles = aligned_zeros(3, graph.size, TILE, dtype=kind)
        for first in range(start * TILE, stop * TILE, TILE):
            own = slice(first, first + TILE)
            np.multiply(residuals[:, own], -scale, out=tiles[2], casting="same_kind")
            np.multiply(tiles[2], 0.5, out=tiles[1])
            tiles[0] = 0
            for order in range(1, degree, _AT_ONCE):
                _recur(edges, diagonal, pulls, first, order, min(order + _AT_ONCE, degree), tiles)
            _assemble(at_values[-1, own].copy(), tiles[degree % 2], first, vectors)

    workers.each(run, vectors.shape[1] // TILE, _cost(graph) * degree)


def _cost(graph: Laplacian) -> int:
    return _TERM * TILE * (len(graph.edges.values) + 4 * graph.size)


def _tile(graph: Laplacian, share: int, use: str, nodes: int) -> Doubles:
    if (share, use) not in graph.scratch:
        graph.scratch[share, use] = aligned_zeros(nodes, TILE, dtype=float)
    return graph.scratch[share, use]


@step
def _neighbour_sum(edges: SparseRows, node: int, tile: Doubles) -> Any:
    left = right = load(_ZEROS, (0,))
    for t in range(np.uint64(edges.starts[node]), np.uint64(edges.starts[node + 1])):
        weight = spread(edges.values, (t,))
        left += weight * load(tile, (edges.cols[t], 0))
        right += weight * load(tile, (edges.cols[t], LANES))
    return left, right


@kernel
def _subtract(
    start: int,
    stop: int,
    edges: SparseRows,
    vectors: Floats,
    out: Floats,
    tile: Doubles,
    sums: Doubles,
) -> None:
    for first in range(start * TILE, stop * TILE, TILE):
        # Loops of a fixed length are unrolled, even with a test inside.
        count = vectors.shape[1] - first
        for node in range(len(tile)):
            _fetch(vectors, node + _AHEAD, first)
            for k in range(TILE):
                if k < count:
                    tile[node, k] = vectors[node, np.uint64(first + k)]
        for node in range(len(tile)):
            _fetch(out, node + _AHEAD, first)
            left, right = _neighbour_sum(edges, node, tile)
            store(sums, (0, 0), left)
            store(sums, (0, LANES), right)
            for k in range(TILE):
                if k < count:
                    out[node, np.uint64(first + k)] -= sums[0, k]


@step
def _fetch(vectors: Floats, node: int, first: int) -> None:
    for k in range(0, TILE + 1, LANES):
        prefetch(vectors, (node, first + k))


@kernel
def _recur(
    edges: SparseRows,
    diagonal: Floats,
    pulls: Floats,
    first: int,
    start: int,
    stop: int,
    tiles: Floats,
) -> None:
    """``next = (diag(diagonal) + W) @ now - before + pull * tiles[2]``, for a range of orders.

    The terms of even order are in ``tiles[0]``, and the odd ones in ``tiles[1]``.
    """
    for order in range(start, stop):
        now, before = tiles[order % 2], tiles[1 - order % 2]
        for node in range(len(now)):
            for k in range(0, TILE, WIDE):
                total = wide_load(pulls, (order, first + k)) * wide_load(tiles, (2, node, k))
                total += wide_spread(diagonal, (node,)) * wide_load(now, (node, k))
                for t in range(np.uint64(edges.starts[node]), np.uint64(edges.starts[node + 1])):
                    total += wide_spread(edges.values, (t,)) * wide_load(now, (edges.cols[t], k))
                store(before, (node, k), total - wide_load(before, (node, k)))


@kernel
def _assemble(factors: Floats, rest: Floats, first: int, vectors: Doubles) -> None:
    for node in range(len(rest)):
        line = vectors[node, first : first + TILE]
        for k in range(TILE):
            line[k] = factors[k] * line[k] + rest[node, k]
