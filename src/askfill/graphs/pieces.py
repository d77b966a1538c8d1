"""Q in its independent pieces: one for each row component and column component."""

import functools

import numpy as np

from askfill.core.arrays import Floats, Ints, Positions
from askfill.core.cells import Cells
from askfill.core.threads import Workers
from askfill.graphs.lobpcg import Eigenpair, lowest_pair
from askfill.graphs.product import GraphPair, Product, smooth_modes

# Product graphs have many eigenvalues close together, so their tolerance is tighter than a block's.
_STRICTNESS = 0.1


class Pieces:
    """The pieces' samples and last eigenvectors, each of which starts the piece's next solve.

    Attributes
    ----------
    samples
        For each piece that has any, the places of its sampled cells.
    """

    def __init__(self, graphs: GraphPair, sampled: Cells, workers: Workers) -> None:
        self._graphs, self._workers = graphs, workers
        self._vectors: dict[int, Floats] = {}
        self._modes = functools.cache(smooth_modes)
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

    def solve(self, label: int) -> Eigenpair:
        """The lowest eigenpair of a piece that has a sample."""
        i, j = divmod(label, self._col_count)
        pair = GraphPair(self._graphs.rows.part(i), self._graphs.cols.part(j))
        modes = self._modes(pair.rows), self._modes(pair.cols)
        operator = Product(pair, modes, self.samples[label], self._workers)
        start = self._vectors.get(label, np.ones(pair.rows.size * pair.cols.size))
        found = lowest_pair(operator, start, _STRICTNESS)
        self._vectors[label] = found.vector
        return found
