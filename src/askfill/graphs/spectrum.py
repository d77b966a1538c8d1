"""The smoothest modes of a graph: its Laplacian's lowest eigenpairs."""

import math
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from scipy import linalg

from askfill.core.arrays import Floats
from askfill.core.errors import ConvergenceError, InputError
from askfill.core.lanes import padded
from askfill.core.threads import Workers
from askfill.graphs.laplacian import MOST_DENSE, Laplacian
from askfill.graphs.tiles import TILE, damp_band, subtract_neighbours

# Of the largest degree. A long chain's lowest eigenvalues are barely larger.
_TOLERANCE = 1e-7
# Iterating more vectors than are wanted speeds up the last wanted one.
_SPARE = 6
# The most that a round may favour one mode over another. Beyond it the vectors become too alike.
_GROWTH = 1e5
_MOST_PRODUCTS = 500_000
# A dense solve costs nodes cubed. A product with one vector is charged this much for each edge, so
# that an iteration which is given up has wasted less than that.
_EDGE_COST = 1
_LEAST_ITERATED = 250


class Modes(NamedTuple):
    """Ascending eigenvalues, and their eigenvectors as the columns of a nodes x modes array."""

    values: Floats
    vectors: Floats


def lowest_modes(
    graph: Laplacian, count: int, workers: Workers, products: int = _MOST_PRODUCTS
) -> Modes:
    """The lowest `count` eigenpairs, or all if there are fewer.

    Each eigenvector lives on one component. Every component has an eigenvalue of zero, and among
    those the larger components come first. A component that is too large for a dense solve has to
    settle within so many `products`.
    """
    count, sizes = min(count, graph.size), graph.components.sizes
    labels = graph.components.largest_first()[:count]
    found = [(0.0, label, np.full(sizes[label], sizes[label] ** -0.5)) for label in labels]
    for label in labels:
        if wanted := min(count - len(labels), int(sizes[label]) - 1):
            values, vectors = _varying_modes(graph.part(label), wanted, workers, products)
            found += [(max(value, 0), label, vectors[:, k]) for k, value in enumerate(values)]
    modes = Modes(np.zeros(count), np.zeros((graph.size, count)))
    for k, (value, label, vector) in enumerate(sorted(found, key=itemgetter(0))[:count]):
        modes.values[k], modes.vectors[graph.components.index(label), k] = value, vector
    return modes


def _varying_modes(graph: Laplacian, count: int, workers: Workers, products: int) -> Modes:
    """A connected graph's lowest eigenpairs after the constant one."""
    size, width = graph.size, padded(count + _SPARE, TILE)
    fits = 5 * width <= size and width * size <= MOST_DENSE**2
    if size <= MOST_DENSE:
        affordable = size**3 / (_EDGE_COST * width * (graph.adjacency.nnz + 4 * size))
        is_sparse = fits and size >= _LEAST_ITERATED and affordable > 100
        if is_sparse and (found := _iterate(graph, count, width, affordable, workers)):
            return found
        # The constant is moved below the rest, or a nearly severed part's mode would mix with it.
        shifted = graph.dense() - graph.degrees.max() / size
        return Modes(*linalg.eigh(shifted, subset_by_index=(1, count)))
    if not fits:
        raise InputError(
            f"{count + 1:,} modes of a graph with {size:,} connected nodes are too many to "
            "compute. Lower the bandwidth."
        )
    if found := _iterate(graph, count, width, products, workers):
        return found
    raise ConvergenceError(f"The lowest {count + 1} eigenvectors of a graph did not settle.")


def _iterate(
    graph: Laplacian, count: int, width: int, products: float, workers: Workers
) -> Modes | None:
    """Chebyshev-filtered subspace iteration (Zhou and Saad, 2007); None if `products` run out.

    Each round damps the modes above the `width` lowest found so far, and then takes the best
    mixtures of what is left.
    """
    allowed, top = _TOLERANCE * float(graph.degrees.max()), _largest_eigenvalue_bound(graph)
    vectors = np.random.default_rng(0).random((graph.size, width))
    evenly = np.full(graph.size, 1 / graph.size)
    vectors -= evenly @ vectors
    # The first band comes from single nodes, whose Rayleigh quotients are their degrees.
    edge, last, excess = float(np.partition(graph.degrees, width)[width]), 0.0, math.inf
    values, residuals = np.full(width, edge), vectors * (graph.degrees - edge)[:, None]
    subtract_neighbours(graph, vectors, residuals, workers)
    images = np.empty(vectors.shape)
    while True:
        band = max(edge, allowed), max(top, 2 * edge)
        degree = math.log(_GROWTH) / _growth_rate(0, band)
        degree = math.ceil(min(degree, math.log(8 * excess) / _growth_rate(last, band)))
        if (products := products - degree) < 0:
            return None
        damp_band(graph, vectors, values, residuals, band, degree, workers)
        vectors -= evenly @ vectors
        np.multiply(vectors, graph.degrees[:, None], out=images)
        subtract_neighbours(graph, vectors, images, workers)
        grams = vectors.T @ images, vectors.T @ vectors
        values, mixtures = linalg.eigh(*grams, check_finite=False)
        vectors, residuals = np.matmul(vectors, mixtures, out=residuals), vectors
        np.matmul(images, mixtures, out=residuals)
        residuals -= np.multiply(vectors, values, out=images)
        excess = math.sqrt(np.einsum("ij,ij->j", residuals, residuals)[:count].max()) / allowed
        if excess <= 1:
            return Modes(values[:count], vectors[:, :count])
        # The band keeps clear of the last wanted eigenvalue, however often that is repeated.
        last = max(float(values[count - 1]), 0)
        edge = max(float(values[-1]), 1.1 * last)


def _growth_rate(value: float, band: tuple[float, float]) -> float:
    """The logarithm of what each degree of the filter multiplies a mode below the band by."""
    return math.acosh(1 + 2 * (band[0] - value) / (band[1] - band[0]))


def _largest_eigenvalue_bound(graph: Laplacian) -> float:
    """The Collatz-Wielandt bound for ``diag(W 1) + W``, whose largest eigenvalue is no smaller."""
    shares, ratios = np.ones(graph.size), graph.degrees
    for _ in range(4):
        ratios = graph.degrees + np.asarray(graph.adjacency @ shares) / shares
        shares = np.maximum(shares * ratios / ratios.max(), 1e-30)
    return float(ratios.max())
