"""The product of the row graph and the column graph, without ever assembling it.

    Q vec X = vec(A * X + L_r X + X L_c)

A is the 0/1 mask of sampled cells, and the Laplacians are already weighted by alpha and beta.
Vectors hold X row after row.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from askfill.core.arrays import Floats, Ints, Positions
from askfill.core.cells import Shape
from askfill.core.checks import check_amount
from askfill.core.errors import InputError
from askfill.core.kernels import kernel
from askfill.core.threads import Workers
from askfill.graphs.laplacian import MOST_DENSE, Laplacian
from askfill.graphs.spectrum import Modes, lowest_modes

MOST_CELLS = 40_000_000
"""A solve holds about a dozen numbers a cell, so this many take 4 GB."""

_MODES = 48
# Rows that the kernel turns on their side at a time, so that both graphs' sums are vectorised.
_TILE = 32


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


def smooth_modes(graph: Laplacian) -> Modes:
    """Modes for `Product` to precondition with: the largest component's, if they come cheaply."""
    label = int(graph.component_sizes.argmax())
    part = graph.part(label)
    values, local = lowest_modes(part, _MODES if part.size <= MOST_DENSE else 1)
    vectors = np.zeros((graph.size, len(values)), np.float32)
    vectors[graph.nodes(label)] = local
    return Modes(values, vectors)


class Product:
    """The `Operator` Q. Its preconditioner is the diagonal, plus an exact solve on smooth modes."""

    def __init__(
        self, graphs: GraphPair, modes: tuple[Modes, Modes], samples: Ints, workers: Workers
    ) -> None:
        self._graphs, self._modes, self._workers = graphs, modes, workers
        self._diagonal = np.add.outer(graphs.rows.degrees, graphs.cols.degrees)
        self._degree = float(self._diagonal.mean())
        self._diagonal.ravel()[samples] += 1
        self._density = len(samples) / self._diagonal.size
        self.largest = float(self._diagonal.max())

    def apply(self, vector: Floats) -> Floats:
        rows, cols = self._graphs.rows, self._graphs.cols
        table, out = vector.reshape(self._graphs.shape), np.empty(self._graphs.shape)

        def multiply_share(start: int, stop: int) -> None:
            tile, sums = np.empty((cols.size, _TILE)), np.empty(_TILE)
            _multiply(
                start, stop, *rows.arrays, *cols.arrays, self._diagonal, table, tile, sums, out
            )

        edges = rows.adjacency.nnz * cols.size // rows.size + cols.adjacency.nnz + cols.size
        self._workers.each(multiply_share, -(-rows.size // _TILE), 4 * _TILE * edges)
        return out.ravel()

    def precondition(self, residual: Floats) -> Floats:
        table = residual.reshape(self._graphs.shape)
        left, right = (modes.vectors for modes in self._modes)
        smooth = left @ (left.T @ table.astype(np.float32) @ right * self._gains) @ right.T
        out = table * self._inverse_diagonal
        out += smooth
        return out.ravel()

    @cached_property
    def _inverse_diagonal(self) -> Floats:
        return 1 / np.where(self._diagonal > 0, self._diagonal, 1)

    @cached_property
    def _gains(self) -> Floats:
        """What the diagonal leaves undone on each mode, with the samples spread out evenly."""
        # A sample pins its cell, so it holds a smooth mode no harder than its edges can pull.
        pull = self._density * self._degree / (1 + self._degree)
        values = np.add.outer(*(modes.values for modes in self._modes)) + max(pull, 1e-12)
        return np.maximum(1 / values - 1 / (self._degree + pull + 1e-12), 0).astype(np.float32)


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
    for first in range(start * _TILE, stop * _TILE, _TILE):
        count = min(_TILE, height - first)
        for i in range(first, first + count):
            own, scales, result = table[i], diagonal[i], out[i]
            for j in range(width):
                result[j] = scales[j] * own[j]
            for j in range(width):
                tile[j, i - first] = own[j]
            for t in range(row_starts[i], row_starts[i + 1]):
                other, weight = table[row_neighbours[t]], row_weights[t]
                for j in range(width):
                    result[j] -= weight * other[j]
        for j in range(width):
            for k in range(count):
                sums[k] = 0
            for t in range(col_starts[j], col_starts[j + 1]):
                other, weight = tile[col_neighbours[t]], col_weights[t]
                for k in range(count):
                    sums[k] += weight * other[k]
            for k in range(count):
                out[first + k, j] -= sums[k]
