"""Q in its independent pieces: one for each row component and column component."""

import functools

import numpy as np

from askfill.core.arrays import Floats, Ints, Positions
from askfill.core.cells import Cells
from askfill.core.threads import Workers
from askfill.graphs.lobpcg import PRECISION, Eigenpair, lowest_pair, warm_start
from askfill.graphs.product import GraphPair
from askfill.graphs.system import SmoothBasis, System


class Pieces:
    """The pieces' samples and last eigenvectors, each of which starts the piece's next solve.

    Attributes
    ----------
    samples
        For each piece that has any, the places of its sampled cells.
    """

    def __init__(self, graphs: GraphPair, sampled: Cells, workers: Workers) -> None:
        self._graphs, self._workers = graphs, workers
        self._solved: dict[int, tuple[System, Floats]] = {}
        self._basis = functools.cache(SmoothBasis)
        self._col_count = len(graphs.cols.component_sizes)
        self.count = len(graphs.rows.component_sizes) * self._col_count
        labels, _, places = self.locate(sampled.rows, sampled.cols)
        order = np.argsort(labels, kind="stable")
        present, firsts = np.unique(labels[order], return_index=True)
        parts = np.split(places[order], firsts)[1:]
        self.samples: dict[int, Ints] = dict(zip(present.tolist(), parts, strict=True))

    def locate(self, rows: Positions, cols: Positions) -> tuple[Ints, Ints, Ints]:
        """Each cell's piece, that piece's size, and the cell's place in it."""
        down, across = self._graphs.rows, self._graphs.cols
        i, j = down.labels[rows].astype(np.int64), across.labels[cols]
        widths = across.component_sizes[j]
        places = down.places[rows] * widths + across.places[cols]
        return i * self._col_count + j, down.component_sizes[i] * widths, places

    def add(self, label: int, place: int) -> None:
        self.samples[label] = np.append(self.samples.get(label, np.zeros(0, np.int64)), place)
        if label in self._solved:
            operator, vector = self._solved[label]
            operator.add(np.array([place]))
            self._solved[label] = operator, warm_start(vector)

    def solve(self, label: int, precision: float = PRECISION) -> Eigenpair:
        """The lowest eigenpair of a piece that has a sample."""
        operator, start = self._solved.get(label) or self._begin(label)
        found = lowest_pair(operator, start, precision)
        self._solved[label] = operator, found.vector
        return found

    def _begin(self, label: int) -> tuple[System, Floats]:
        i, j = divmod(label, self._col_count)
        pair = GraphPair(self._graphs.rows.part(i), self._graphs.cols.part(j))
        bases = self._basis(pair.rows), self._basis(pair.cols)
        operator = System(pair, bases, self.samples[label], self._workers)
        return operator, np.ones(pair.rows.size * pair.cols.size)
