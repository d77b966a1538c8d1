"""The smoothest modes of a graph: its Laplacian's lowest eigenpairs."""

import warnings
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg
from scipy.sparse.linalg import lobpcg

from askfill.core.arrays import Floats
from askfill.core.errors import ConvergenceError, InputError
from askfill.graphs.laplacian import MOST_DENSE, Laplacian
from askfill.graphs.multigrid import Block, Hierarchy

# Of the largest degree. A long chain's lowest eigenvalues are barely larger.
_TOLERANCE = 1e-7
# Iterating a few more vectors than are wanted speeds up the last wanted one.
_SPARE = 4


class Modes(NamedTuple):
    """Ascending eigenvalues, and their eigenvectors as the columns of a nodes x modes array."""

    values: Floats
    vectors: Floats


def lowest_modes(graph: Laplacian, count: int) -> Modes:
    """The lowest `count` eigenpairs, or all if there are fewer.

    Each eigenvector lives on one component. Every component has an eigenvalue of zero, and among
    those the larger components come first.
    """
    count, sizes = min(count, graph.size), graph.component_sizes
    labels = np.argsort(-sizes, kind="stable")[:count].tolist()
    found = [(0.0, label, np.full(sizes[label], sizes[label] ** -0.5)) for label in labels]
    for label in labels:
        if wanted := min(count - len(labels), int(sizes[label]) - 1):
            values, vectors = _varying_modes(graph.part(label), wanted)
            found += [(max(value, 0), label, vectors[:, k]) for k, value in enumerate(values)]
    modes = Modes(np.zeros(count), np.zeros((graph.size, count)))
    for k, (value, label, vector) in enumerate(sorted(found, key=itemgetter(0))[:count]):
        modes.values[k], modes.vectors[graph.nodes(label), k] = value, vector
    return modes


def _varying_modes(graph: Laplacian, count: int) -> tuple[Floats, Floats]:
    """A connected graph's lowest eigenpairs after the constant one."""
    scale = float(graph.degrees.max())
    if graph.size <= MOST_DENSE:
        # The constant is moved below the rest, or a nearly severed part's mode would mix with it.
        return linalg.eigh(graph.dense() - scale / graph.size, subset_by_index=(1, count))
    most = min(graph.size // 5, MOST_DENSE**2 // graph.size) - _SPARE - 1
    if count > most:
        raise InputError(
            f"{count + 1:,} modes of a graph with {graph.size:,} connected nodes are too many to "
            "compute. Lower the bandwidth."
        )
    shifted = Block(Hierarchy(graph), graph.degrees * _TOLERANCE)

    def precondition(block: Floats) -> Floats:
        return np.column_stack([shifted.precondition(column.copy()) for column in block.T])

    allowed, constant = _TOLERANCE * scale, np.ones((graph.size, 1))
    vectors: Any = np.random.default_rng(0).normal(size=(graph.size, count + _SPARE))
    for _ in range(20):
        # It warns of the spare vectors' residuals, which do not matter.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            values, vectors = lobpcg(
                graph.times,
                vectors,
                M=precondition,
                Y=constant,
                tol=allowed / 2,
                maxiter=25,
                largest=False,
            )
        wanted = np.argsort(values)[:count]
        residuals = graph.times(vectors[:, wanted]) - vectors[:, wanted] * values[wanted]
        if np.linalg.norm(residuals, axis=0).max() <= allowed:
            return values[wanted], vectors[:, wanted]
    raise ConvergenceError(f"The lowest {count + 1} eigenvectors of a graph did not settle.")
