"""A Laplacian plus a diagonal, preconditioned by aggregation multigrid.

Merging each node with its neighbours gives a smaller graph on which smooth errors are cheap to
correct, and so on down. The hierarchy depends on the graph alone; a diagonal is just summed over
the merged nodes. A cycle costs a few products with the Laplacian, and the number of cycles barely
grows with the graph.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np
from scipy import sparse

from askfill.core.arrays import Floats, Positions
from askfill.core.kernels import kernel
from askfill.core.products import SparseRows
from askfill.core.sparse import sums_by
from askfill.core.threads import ALONE
from askfill.graphs.laplacian import Laplacian

_COARSEST = 100
# An edge is followed when merging if it is at least this share of the node's heaviest.
_STRONG = 0.25
# Piecewise constant corrections fall short of smooth errors, by about this factor.
_STRETCH = 1.5


class Hierarchy:
    """A connected graph, and the coarser ones under it, made on first use."""

    def __init__(self, graph: Laplacian) -> None:
        self.graph = graph

    @cached_property
    def coarser(self) -> tuple[Positions, Hierarchy]:
        """Each node's aggregate, and the graph between aggregates."""
        parents = np.full(self.graph.size, -1, np.int32)
        count = _aggregate(self.graph.edges, parents)
        edges = self.graph.adjacency.tocoo()
        sources, targets = parents[edges.row], parents[edges.col]
        keep = sources != targets
        merged = sparse.csr_array(
            (edges.data[keep], (sources[keep], targets[keep])), (count, count)
        )
        return parents, Hierarchy(Laplacian(merged))

    @cached_property
    def earlier(self) -> SparseRows:
        """Each node's edges to those before it."""
        return SparseRows.of(sparse.tril(self.graph.adjacency))


class Block:
    """The `Operator` ``L + diag(extra)``."""

    second, workers = 0.0, ALONE

    def __init__(self, hierarchy: Hierarchy, extra: Floats) -> None:
        self._hierarchy, self._graph, self._extra = hierarchy, hierarchy.graph, extra
        self.diagonal = self._graph.degrees + extra

    def apply(self, vector: Floats, out: Floats) -> Floats:
        _multiply(self._graph.edges, self.diagonal, vector, out)
        return out

    def precondition(self, residual: Floats, out: Floats) -> Floats:
        """One cycle: Gauss-Seidel forward, a correction from below, Gauss-Seidel backward."""
        if self._graph.size <= _COARSEST:
            return np.matmul(self._inverse, residual, out=out)
        parents, below = self._hierarchy.coarser
        left, correction, spare = np.zeros((3, below.graph.size))
        _descend(self._hierarchy.earlier, self._inverses, residual, out, parents, self._rest, left)
        self._below.precondition(left, correction)
        # A second visit, where it is cheap, keeps the levels' shortfalls from multiplying.
        if (
            below.graph.size > _COARSEST
            and 3 * below.graph.adjacency.nnz < self._graph.adjacency.nnz
        ):
            left -= self._below.apply(correction, spare)
            correction += self._below.precondition(left, spare)
            correction *= _STRETCH
        _ascend(self._graph.edges, self._inverses, residual, out, parents, correction)
        return out

    def strengthen(self, steps: int) -> None:
        """Multigrid has nothing stronger to turn to."""

    @cached_property
    def _below(self) -> Block:
        parents, below = self._hierarchy.coarser
        return Block(below, sums_by(parents, self._extra))

    @cached_property
    def _inverses(self) -> Floats:
        return 1 / self.diagonal

    @cached_property
    def _rest(self) -> Floats:
        return np.empty(len(self.diagonal))

    @cached_property
    def _inverse(self) -> Floats:
        # The small excess keeps it invertible when a part hangs on by a vanishing weight.
        return np.linalg.inv(np.diag(self.diagonal * (1 + 1e-12)) - self._graph.adjacency.toarray())


@kernel
def _multiply(edges: SparseRows, diagonal: Floats, x: Floats, out: Floats) -> None:
    starts, neighbours, weights = edges
    for i in range(len(x)):
        total = diagonal[i] * x[i]
        for t in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            total -= weights[t] * x[np.uint32(neighbours[t])]
        out[i] = total


@kernel
def _descend(
    earlier: SparseRows,
    inverses: Floats,
    wanted: Floats,
    x: Floats,
    parents: Positions,
    rest: Floats,
    left: Floats,
) -> None:
    """A forward sweep from zero, whose residual `rest` is added up by aggregate in `left`.

    Only earlier nodes pull on a node then, and only later ones leave it a residual.
    """
    starts, neighbours, weights = earlier
    for i in range(len(x)):
        total, edges = wanted[i], range(np.uint64(starts[i]), np.uint64(starts[i + 1]))
        for t in edges:
            total += weights[t] * x[np.uint32(neighbours[t])]
        x[i] = total = total * inverses[i]
        rest[i] = 0
        for t in edges:
            rest[np.uint32(neighbours[t])] += weights[t] * total
    for i in range(len(x)):
        left[np.uint32(parents[i])] += rest[i]


@kernel
def _ascend(
    edges: SparseRows,
    inverses: Floats,
    wanted: Floats,
    x: Floats,
    parents: Positions,
    correction: Floats,
) -> None:
    """Add each aggregate's correction, and sweep backward."""
    starts, neighbours, weights = edges
    for i in range(len(x)):
        x[i] += correction[np.uint32(parents[i])]
    for i in range(len(x) - 1, -1, -1):
        total = wanted[i]
        # The node that has just changed comes last, so that the sum need not wait for it.
        for t in range(np.uint64(starts[i] + 1), np.uint64(starts[i + 1] + 1)):
            at = np.uint64(starts[i] + starts[i + 1]) - t
            total += weights[at] * x[np.uint32(neighbours[at])]
        x[i] = total * inverses[i]


@kernel
def _aggregate(edges: SparseRows, parents: Positions) -> int:
    """Merge nodes into aggregates of two or more, and return how many there are."""
    (starts, neighbours, weights), count = edges, 0
    for founding in (True, False):
        for i in range(len(parents)):
            if parents[i] >= 0:
                continue
            heaviest = starts[i]
            for t in range(starts[i], starts[i + 1]):
                if weights[t] > weights[heaviest]:
                    heaviest = t
            least, taken = _STRONG * weights[heaviest], -1
            for t in range(starts[i], starts[i + 1]):
                joinable = weights[t] >= least and parents[neighbours[t]] >= 0
                if joinable and (taken < 0 or weights[t] > weights[taken]):
                    taken = t
            if taken < 0:
                # A node whose strong neighbours are all free founds an aggregate with them.
                parents[i] = count
                for t in range(starts[i], starts[i + 1]):
                    if weights[t] >= least:
                        parents[neighbours[t]] = count
                count += 1
            elif not founding:
                parents[i] = parents[neighbours[taken]]
    return count
