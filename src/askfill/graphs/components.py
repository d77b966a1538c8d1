"""A graph's nodes, split into its connected components."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from askfill.core.arrays import Flags, Ints, Positions
from askfill.core.kernels import kernel
from askfill.core.products import SparseRows
from askfill.core.sparse import Groups, counts_of, group


class Components:
    """`labels` holds each node's component, from 0 up to `count`."""

    def __init__(self, labels: Positions, count: int) -> None:
        self.labels, self.count = labels, count
        self.sizes: Ints = counts_of(labels, count)

    @classmethod
    def of(cls, edges: SparseRows) -> Components:
        """Those of a symmetric graph, in the order of their first nodes."""
        labels, queue = np.full((2, len(edges.starts) - 1), -1, np.int32)
        return cls(labels, _label(edges.starts, edges.cols, labels, queue))

    def members(self, label: int) -> Positions:
        """One component's nodes, in order."""
        return self._groups.of(label)

    def index(self, label: int) -> Positions | slice:
        """Selects a component's members from an array, without a copy if they are all the nodes."""
        return slice(None) if self.count == 1 else self.members(label)

    def holding(self, flags: Flags) -> Flags:
        """Which components have a flagged node."""
        if self.count == 1:
            return np.asarray(flags.any(keepdims=True))
        return counts_of(self.labels[flags], self.count) > 0

    def largest_first(self) -> list[int]:
        return list(np.argsort(-self.sizes, kind="stable").tolist())

    @cached_property
    def _groups(self) -> Groups:
        nodes = np.arange(len(self.labels), dtype=np.int32)
        return group(self.labels, nodes, self.count)[0]


@kernel
def _label(starts: Ints, neighbours: Positions, labels: Positions, queue: Positions) -> int:
    """A breadth-first search. SciPy's takes longer to check a small graph, and to import."""
    count = found = first = 0
    for done in range(len(labels)):
        if done == found:
            while labels[first] >= 0:
                first += 1
            queue[done] = first
            labels[first], count, found = count, count + 1, found + 1
        for t in range(starts[queue[done]], starts[queue[done] + 1]):
            if labels[neighbours[t]] < 0:
                labels[neighbours[t]], queue[found], found = count - 1, neighbours[t], found + 1
    return count
