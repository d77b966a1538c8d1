"""The product of the row graph and the column graph, without ever assembling it.

    Q vec X = vec(A * X + L_r X + X L_c)

A is the 0/1 mask of sampled cells, and the Laplacians are already weighted by alpha and beta.
Vectors hold X row after row.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from askfill.core.arrays import Floats, Ints, Positions
from askfill.core.cells import Shape
from askfill.core.checks import check_amount
from askfill.core.errors import InputError
from askfill.core.kernels import kernel
from askfill.core.lanes import LANES, load, spread, store
from askfill.core.threads import Workers
from askfill.graphs.laplacian import Laplacian

MOST_CELLS = 40_000_000
"""A solve holds about a dozen numbers a cell, so this many take 4 GB."""

# Rows that the kernel turns on their side at a time, so that both graphs' sums are vectorised.
_TILE = 2 * LANES
_ZEROS = np.zeros(LANES)


@dataclass(frozen=True)
class Smoothness:
    """The weights of the row graph and of the column graph."""

    alpha: float = 0.1
    beta: float = 0.1

    def __post_init__(self) -> None:
        check_amount("alpha", self.alpha)
        check_amount("beta", self.beta)


@dataclass(frozen=True, eq=False)
class GraphPair:
    rows: Laplacian
    cols: Laplacian

    @property
    def shape(self) -> Shape:
        return self.rows.size, self.cols.size

    def weighted(self, smoothness: Smoothness) -> GraphPair:
        return GraphPair(self.rows.scaled(smoothness.alpha), self.cols.scaled(smoothness.beta))


def check_dense(shape: Shape, method: str, remedy: str) -> None:
    """Refuse a table on which a method that holds every cell would run out of memory."""
    if shape[0] * shape[1] > MOST_CELLS:
        raise InputError(
            f"{method} holds the whole table in memory, and {shape[0]:,} x {shape[1]:,} is above "
            f"its limit of {MOST_CELLS:,} cells. {remedy}."
        )


class Product:
    """Q's product with a vector. `diagonal` starts without samples, and may be added to."""

    def __init__(self, graphs: GraphPair, workers: Workers) -> None:
        self._graphs, self._workers = graphs, workers
        self.diagonal: Floats = np.add.outer(graphs.rows.degrees, graphs.cols.degrees).ravel()

    def apply(self, vector: Floats) -> Floats:
        rows, cols = self._graphs.rows, self._graphs.cols
        diagonal = self.diagonal.reshape(self._graphs.shape)
        table, out = vector.reshape(self._graphs.shape), np.empty(self._graphs.shape)

        def multiply_share(start: int, stop: int) -> None:
            tile, sums = np.zeros((2, cols.size, _TILE))
            _multiply(start, stop, *rows.arrays, *cols.arrays, diagonal, table, tile, sums, out)

        edges = rows.adjacency.nnz * cols.size // rows.size + cols.adjacency.nnz + cols.size
        self._workers.each(multiply_share, -(-rows.size // _TILE), 4 * _TILE * edges)
        return out.ravel()


@kernel
def _multiply(
    start: int,
    stop: int,
    row_starts: Ints,
    row_neighbours: Positions,
    row_weights: Floats,
    col_starts: Ints,
    col_neighbours: Positions,
    col_weights: Floats,
    diagonal: Floats,
    table: Floats,
    tile: Floats,
    sums: Floats,
    out: Floats,
) -> None:
    height, width = table.shape
    whole = width - width % LANES
    for first in range(start * _TILE, stop * _TILE, _TILE):
        count = min(_TILE, height - first)
        for k in range(count):
            for j in range(width):
                tile[j, k] = table[np.uint64(first + k), j]
        for j in range(width):
            upper = lower = load(_ZEROS, (0,))
            for t in range(np.uint64(col_starts[j]), np.uint64(col_starts[j + 1])):
                upper += spread(col_weights, (t,)) * load(tile, (col_neighbours[t], 0))
                lower += spread(col_weights, (t,)) * load(tile, (col_neighbours[t], LANES))
            store(sums, (j, 0), upper)
            store(sums, (j, LANES), lower)
        for k in range(count):
            i = np.uint64(first + k)
            edges = np.uint64(row_starts[i]), np.uint64(row_starts[first + k + 1])
            for j in range(width):
                out[i, j] = sums[j, k]
            for left in range(0, whole, LANES):
                total = load(out, (i, left))
                for t in range(*edges):
                    total += spread(row_weights, (t,)) * load(table, (row_neighbours[t], left))
                store(out, (i, left), load(diagonal, (i, left)) * load(table, (i, left)) - total)
            for j in range(whole, width):
                rest = out[i, j]
                for t in range(*edges):
                    rest += row_weights[t] * table[np.uint32(row_neighbours[t]), j]
                out[i, j] = diagonal[i, j] * table[i, j] - rest
