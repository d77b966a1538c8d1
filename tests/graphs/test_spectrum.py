"""The lowest modes against dense eigen-solves and closed forms."""

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from askfill.core.errors import ConvergenceError, InputError
from askfill.core.threads import ALONE
from askfill.graphs import spectrum
from askfill.graphs.laplacian import Laplacian
from askfill.graphs.spectrum import lowest_modes
from tests.dense_graphs import laplacian, random_graph


def modes_of(weights, count):
    return lowest_modes(Laplacian(sparse.csr_array(weights)), count, ALONE)


def chain(size):
    return sparse.diags_array([np.ones(size - 1)] * 2, offsets=[-1, 1])


def assert_lowest(weights, count):
    (values, vectors), matrix = modes_of(weights, count), laplacian(weights)
    np.testing.assert_allclose(values, np.linalg.eigvalsh(matrix)[:count], atol=1e-9)
    np.testing.assert_allclose(matrix @ vectors, vectors * values, atol=1e-5)
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(len(values)), atol=1e-9)


@pytest.mark.parametrize("count", [0, 1, 3, 8, 100])
@pytest.mark.parametrize(("size", "parts"), [(1, 1), (2, 1), (30, 1), (30, 4), (12, 40)])
def test_modes_equal_a_dense_solve(size, parts, count):
    assert_lowest(random_graph(size, np.random.default_rng(0), parts), count)


@pytest.mark.parametrize("parts", [1, 3])
def test_iterated_modes_equal_a_dense_solve(monkeypatch, parts):
    monkeypatch.setattr(spectrum, "MOST_DENSE", 150)
    assert_lowest(random_graph(600, np.random.default_rng(1), parts), 8)


def test_components_are_those_that_scipy_finds():
    edges = sparse.random_array((300, 300), density=0.003, random_state=0)
    graph = Laplacian(sparse.csr_array(edges + edges.T))
    count, labels = connected_components(graph.adjacency, directed=False)
    assert (graph.components.count, graph.components.labels.tolist()) == (count, labels.tolist())


def test_an_eigenvalue_may_repeat_more_often_than_modes_are_iterated(monkeypatch):
    monkeypatch.setattr(spectrum, "MOST_DENSE", 150)
    weights = np.zeros((400, 400))
    weights[:300, :300] = random_graph(300, np.random.default_rng(2), degree=12)
    weights[0, 300:] = weights[300:, 0] = 0.01  # leaves, whose 99 modes have that eigenvalue
    assert_lowest(weights, 8)


def test_a_long_chain_has_cosine_modes():
    size, waves = 5000, np.pi * np.arange(5) / 5000
    values, vectors = modes_of(chain(size), 5)
    cosines = np.cos(np.outer(np.arange(size) + 0.5, waves))
    np.testing.assert_allclose(values, 2 - 2 * np.cos(waves), rtol=1e-3)
    assert abs(np.sum(vectors * cosines / np.linalg.norm(cosines, axis=0), 0)).min() > 0.999


def test_constant_modes_come_first_and_by_size_despite_a_faint_edge():
    weights = sparse.block_diag([np.zeros((1, 1)), chain(2), chain(4)]).toarray()
    weights[4, 5] = weights[5, 4] = 1e-60
    vectors = modes_of(weights, 4).vectors
    expected = [[0, 0, 1]] + [[0, 1 / 2, 0]] * 2 + [[1 / 4, 0, 0]] * 4
    np.testing.assert_allclose(vectors[:, :3] ** 2, expected)
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(4), atol=1e-12)


def test_too_many_modes_of_a_large_graph_are_refused():
    with pytest.raises(InputError, match="Lower the bandwidth"):
        modes_of(chain(5000), 2000)


def test_unsettled_modes_are_not_returned():
    with pytest.raises(ConvergenceError):
        lowest_modes(Laplacian(sparse.csr_array(chain(5000))), 3, ALONE, products=50)
