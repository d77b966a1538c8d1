"""Q with what its solvers need: a preconditioner, and a factorisation for when that is too weak."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from askfill.core.arrays import Floats, Ints
from askfill.core.kernels import kernel
from askfill.core.threads import Workers
from askfill.graphs.laplacian import MOST_DENSE, Laplacian
from askfill.graphs.product import GraphPair, Product
from askfill.graphs.spectrum import Modes, lowest_modes

_MODES = 32
_MOST_FACTORISED = 250_000


class SmoothBasis:
    """Each component's smoothest modes, as far as they come cheaply, for `System` to solve on.

    Attributes
    ----------
    vectors
        Nodes x modes; sparse if the graph is disconnected.
    values, labels, degrees
        Each mode's eigenvalue, its component, and that one's mean degree.
    """

    def __init__(self, graph: Laplacian) -> None:
        sizes = graph.component_sizes
        counts = np.where(sizes <= MOST_DENSE, np.minimum(sizes // 3 + 1, _MODES), 1)
        parts = [
            lowest_modes(graph.part(label), count)
            if count > 1
            else Modes(np.zeros(1), np.full((size, 1), size**-0.5))
            for label, (size, count) in enumerate(zip(sizes.tolist(), counts.tolist(), strict=True))
        ]
        self.values = np.concatenate([part.values for part in parts])
        self.labels = np.repeat(np.arange(len(sizes)), counts)
        self.degrees = (np.bincount(graph.labels, graph.degrees) / sizes)[self.labels]
        self.vectors: Any = parts[0].vectors.astype(np.float32)
        if len(parts) > 1:
            blocks = [sparse.coo_array(part.vectors.astype(np.float32)) for part in parts]
            stacked = sparse.block_diag(blocks, "csr")
            self.vectors = stacked[np.argsort(graph.components.partners)]


class System(Product):
    """The `Operator` Q. Its preconditioner is the diagonal, plus a solve on the smooth modes."""

    def __init__(
        self,
        graphs: GraphPair,
        bases: tuple[SmoothBasis, SmoothBasis],
        samples: Ints,
        workers: Workers,
    ) -> None:
        super().__init__(graphs, workers)
        self._bases = bases
        self.inverses = 1 / np.where(self.diagonal > 0, self.diagonal, 1)
        # How much of a smooth motion a cell follows: a sample holds it back against its edges.
        self._following = np.ones(len(self.diagonal), np.float32)
        self._sizes = np.outer(graphs.rows.component_sizes, graphs.cols.component_sizes)
        self._counts = np.zeros(self._sizes.shape, np.int32)
        self._factorises = False
        self._factors: Any = None
        # Samples only raise eigenvalues, so each graph's second one bounds Q's.
        sides = zip(bases, graphs.shape, strict=True)
        connected = self._sizes.size == 1
        seconds = [float(basis.values[:2].max()) for basis, size in sides if size > 1]
        self.second = min(seconds, default=0.0) if connected else 0.0
        self.add(samples)

    def add(self, samples: Ints) -> None:
        """Sample some more cells, given by their places in a vector."""
        left, right = self._bases
        self._following[samples] = self.diagonal[samples] / (self.diagonal[samples] + 1)
        self.diagonal[samples] += 1
        self.inverses[samples], self._factors = 1 / self.diagonal[samples], None
        rows, cols = np.divmod(samples, self._graphs.cols.size)
        np.add.at(self._counts, (self._graphs.rows.labels[rows], self._graphs.cols.labels[cols]), 1)
        # What the diagonal leaves undone on each mode, if the samples were spread out evenly.
        degrees = np.add.outer(left.degrees, right.degrees)
        density = (self._counts / self._sizes)[left.labels][:, right.labels]
        pull = np.maximum(density * degrees / (1 + degrees), 1e-30)
        undone = 1 / (np.add.outer(left.values, right.values) + pull) - 1 / (degrees + pull)
        self._gains = (np.maximum(undone, 0) * (density > 0)).astype(np.float32)

    def precondition(self, residual: Floats) -> Floats:
        if self._factorises:
            self._factors = self._factors or self._factorise()
            return np.asarray(self._factors.solve(residual))
        table = np.multiply(residual, self._following, dtype=np.float32).reshape(self._graphs.shape)
        left, right = (basis.vectors for basis in self._bases)
        smooth = left @ (left.T @ table @ right * self._gains) @ right.T
        out = np.empty(len(residual))
        _blend(residual, self.inverses, smooth.ravel(), self._following, out)
        return out

    def strengthen(self) -> None:
        """Long chains and faint edges defeat the smooth modes, but they factorise cheaply."""
        self._factorises = len(self.diagonal) <= _MOST_FACTORISED

    def _factorise(self) -> Any:
        edges = sparse.kronsum(self._graphs.cols.adjacency, self._graphs.rows.adjacency)
        # The small excess keeps pieces without a sample invertible.
        matrix = sparse.diags_array((1 + 1e-13) / self.inverses) - edges
        return splu(sparse.csc_array(matrix), "MMD_AT_PLUS_A", diag_pivot_thresh=0)


@kernel
def _blend(residual: Floats, scales: Floats, smooth: Floats, shares: Floats, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = residual[i] * scales[i] + smooth[i] * shares[i]
