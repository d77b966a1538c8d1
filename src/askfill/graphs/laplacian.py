"""A graph's Laplacian."""

from __future__ import annotations

import copy
from functools import cached_property
from typing import TypeAlias

import numpy as np
from scipy import sparse

from askfill.core.arrays import Doubles, Floats, Positions
from askfill.core.products import SparseRows
from askfill.graphs.components import Components

Adjacency: TypeAlias = "sparse.csr_array[np.float64]"

MOST_DENSE = 4000
"""The most nodes for which a dense nodes x nodes matrix is ever made."""


class Laplacian:
    """``diag(W 1) - W`` for symmetric weights W without self-loops."""

    def __init__(self, adjacency: Adjacency) -> None:
        self.adjacency = adjacency
        self.size: int = adjacency.shape[0]
        self.degrees: Floats = np.asarray(adjacency @ np.ones(self.size))
        self.scratch: dict[tuple[int, str], Doubles] = {}  # kept between products, by `tiles`
        self._parts: dict[int, Laplacian] = {}

    def scaled(self, factor: float) -> Laplacian:
        adjacency = copy.copy(self.adjacency)  # which spares SciPy's checks of the structure
        adjacency.data = adjacency.data * factor
        if not adjacency.data.all():
            adjacency = adjacency.copy()
            adjacency.eliminate_zeros()
        return Laplacian(adjacency)

    @cached_property
    def edges(self) -> SparseRows:
        """The adjacency, as kernels take it."""
        return SparseRows.of(self.adjacency)

    def dense(self) -> Floats:
        return np.diag(self.degrees) - self.adjacency.toarray()

    @cached_property
    def components(self) -> Components:
        return Components.of(self.edges)

    @cached_property
    def banded_order(self) -> Positions:
        """The nodes in an order that keeps neighbours close."""
        from scipy.sparse.csgraph import reverse_cuthill_mckee  # slow to import

        return reverse_cuthill_mckee(self.adjacency, symmetric_mode=True)

    @cached_property
    def bandwidth(self) -> int:
        """How far apart neighbours lie in that order, at most; and at least 1."""
        places, edges = np.argsort(self.banded_order), self.adjacency.tocoo()
        return int(np.max(places[edges.row] - places[edges.col], initial=1))

    def reordered(self, nodes: Positions) -> Laplacian:
        """The graph among these nodes, numbered in their order."""
        adjacency = self.adjacency[nodes][:, nodes]
        adjacency.sort_indices()
        return Laplacian(adjacency)

    def part(self, label: int) -> Laplacian:
        """One component on its own."""
        if self.components.count == 1:
            return self
        if label not in self._parts:
            self._parts[label] = self.reordered(self.components.members(label))
        return self._parts[label]
