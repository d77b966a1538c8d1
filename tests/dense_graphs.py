"""Small random graph problems, and their matrices assembled in full."""

import numpy as np
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.csgraph import connected_components


def random_graph(size, rng, parts=1, degree=3.0):
    """Symmetric weights with `parts` components, some of which may be single nodes."""
    weights = np.zeros((size, size))
    for nodes in np.split(rng.permutation(size), np.sort(rng.integers(size, size=parts - 1))):
        extra = rng.random((len(nodes),) * 2) < degree / 2 / max(len(nodes), 1)
        extra[np.arange(1, len(nodes)), np.arange(len(nodes) - 1)] = True
        weights[np.ix_(nodes, nodes)] = extra * rng.uniform(0.3, 2, extra.shape)
    np.fill_diagonal(weights, 0)
    return np.maximum(weights, weights.T)


def laplacian(weights):
    return np.diag(weights.sum(axis=1)) - weights


class Problem:
    def __init__(
        self, seed, height, width, parts=(1, 1), known=0.15, alpha=0.1, beta=0.1, weights=None
    ):
        self.rng = np.random.default_rng(seed)
        self.weights = weights or [
            random_graph(n, self.rng, p) for n, p in zip((height, width), parts, strict=True)
        ]
        self.rows, self.cols = alpha * laplacian(self.weights[0]), beta * laplacian(self.weights[1])
        self.truth = self.rng.normal(3, 1, (height, width))
        self.mask = self.rng.random((height, width)) < known
        self.table = np.where(self.mask, self.truth, np.nan)
        graphs = map(sparse.csr_array, self.weights)
        self.options = dict(
            zip(("row_graph", "col_graph"), graphs, strict=True), alpha=alpha, beta=beta
        )

    def q(self, mask):
        """For cells taken row after row."""
        smooth = np.kron(self.rows, np.eye(len(self.cols))) + np.kron(
            np.eye(len(self.rows)), self.cols
        )
        return smooth + np.diag(mask.ravel() * 1.0)


def problems(most=9, parts=3):
    sizes, counts = st.integers(1, most), st.integers(1, parts)
    return st.builds(
        Problem,
        st.integers(0, 10**6),
        sizes,
        sizes,
        st.tuples(counts, counts),
        st.sampled_from([0, 0.1, 0.4]),
        *[st.sampled_from([0.1, 0.02, 1.0])] * 2,
    )


def assert_at_peak(matrix, available, pick):
    """The pick is in the weakest component with a candidate, within 0.1% of its peak there."""
    assert available[pick]
    labels = connected_components(sparse.csr_array(matrix), directed=False)[1]
    pairs = {}
    for label in np.unique(labels[available]):
        values, vectors = np.linalg.eigh(matrix[np.ix_(labels == label, labels == label)])
        scores = np.zeros(len(matrix))
        scores[labels == label] = np.abs(vectors[:, 0])
        pairs[label] = values[0], scores
    value, scores = pairs[labels[pick]]
    assert value <= min(v for v, _ in pairs.values()) * (1 + 1e-4) + 1e-12
    assert scores[pick] >= 0.999 * scores[available].max()
    if value < 1e-12:
        sizes = np.bincount(labels)
        assert sizes[labels[pick]] == max(sizes[k] for k, (v, _) in pairs.items() if v < 1e-12)
