"""Lowest eigenpairs of ``L + weight * diag(samples)``, for many sets of samples on one graph."""

from functools import cached_property

import numpy as np
from scipy.sparse.csgraph import reverse_cuthill_mckee

from askfill.core.arrays import Floats, Ints
from askfill.graphs.laplacian import MOST_DENSE, Laplacian
from askfill.graphs.lobpcg import PRECISION, Eigenpair, lowest_pair, warm_start
from askfill.graphs.multigrid import Block, Hierarchy
from askfill.graphs.secular import Decomposition

_LEAST_DECOMPOSED = 100
# Decomposing n nodes costs about as much as n^2 over this many solves without it.
_BREAK_EVEN = 10_000
# A solve from the decomposition grows with the cube of the samples.
_MOST_SAMPLES = 600


class BlockSolver:
    """Solves blocks on a connected graph, by whichever way is quickest for `expected` of them."""

    def __init__(self, graph: Laplacian, weight: float, expected: float) -> None:
        self._order = np.arange(graph.size, dtype=np.int32)
        if graph.size > MOST_DENSE:  # numbering neighbours alike keeps a large graph in the cache
            self._order = reverse_cuthill_mckee(graph.adjacency, symmetric_mode=True)
            graph = graph.reordered(self._order)
        self._places = np.argsort(self._order)
        self._graph, self._weight, self._hierarchy = graph, weight, Hierarchy(graph)
        self._decomposes = _LEAST_DECOMPOSED < graph.size <= MOST_DENSE and (
            expected * _BREAK_EVEN > graph.size**2
        )

    def solve(
        self, samples: Ints, precision: float, guess: float, start: Floats | None
    ) -> Eigenpair:
        """`guess` is an earlier eigenvalue of this block, and `start` an earlier eigenvector."""
        samples, start = self._places[samples], None if start is None else start[self._order]
        extra = np.zeros(self._graph.size)
        extra[samples] = self._weight
        if start is not None and precision >= PRECISION:  # else it is this very block's, to refine
            start = warm_start(start)
        if self._decomposes and len(samples) <= _MOST_SAMPLES and precision >= PRECISION:
            close = self._decomposition.solve(samples, self._weight, guess)
            start = start if close is None else close
        if start is None:
            start = np.ones(len(extra))
        found = lowest_pair(Block(self._hierarchy, extra), start, precision)
        return found._replace(vector=found.vector[self._places])

    @cached_property
    def _decomposition(self) -> Decomposition:
        return Decomposition(self._graph)
