"""The pieces around the sweep, each against a planted truth."""

import numpy as np
import pytest
from scipy import sparse, stats

from askfill.bayes.gibbs.alignment import align
from askfill.bayes.gibbs.backends.local import Local
from askfill.bayes.gibbs.multipliers import Multipliers
from askfill.bayes.gibbs.pattern import Features, pattern_features
from askfill.bayes.gibbs.predictors import Predictors
from askfill.bayes.gibbs.prior import Prior
from askfill.bayes.gibbs.randomness import draw_gammas, new_key
from askfill.bayes.gibbs.regression import draw_regression
from askfill.bayes.gibbs.space import Space
from askfill.core.cells import Cells
from askfill.core.threads import ALONE


def table_of(rows, cols):
    return rows[:, :1] + cols[:, 0] + rows[:, 1:] @ cols[:, 1:].T


def test_alignment_keeps_the_table_and_undoes_any_change_of_coordinates():
    rng = np.random.default_rng(0)
    rows, cols = np.zeros((2, 2, 400, 8), np.float32)
    rows[:, :, :4], cols[:, :, :4] = rng.normal(size=(2, 400, 4)) + 1
    table = table_of(rows[0], cols[0])
    align(rows, cols, 3, None, Space(ALONE))
    np.testing.assert_allclose(table_of(rows[0], cols[0]), table, atol=1e-4)

    earlier = rows[1].copy(), cols[1].copy()
    basis = np.diag([2, 1, 0.5]) @ np.linalg.qr(rng.normal(size=(3, 3)))[0]
    rows[:, :, 1:4] = rows[:, :, 1:4] @ basis + 0.3
    cols[:, :, 1:4] = cols[:, :, 1:4] @ np.linalg.inv(basis).T
    cols[:, :, 0] -= 0.3 * cols[:, :, 1:4].sum(axis=2)
    align(rows, cols, 3, earlier, Space(ALONE))
    np.testing.assert_allclose(rows[1], earlier[0], atol=0.01)
    np.testing.assert_allclose(cols[1], earlier[1], atol=0.01)


@pytest.mark.parametrize("count", [20, 1e6])
@pytest.mark.parametrize(("shape", "least", "most"), [(4, 2.5, 7), (1e6, 50, 300)])
def test_multipliers_learn_how_much_rows_differ(count, shape, least, most):
    rng = np.random.default_rng(0)
    squares = rng.chisquare(count, 900) / rng.gamma(shape, 1 / shape, 900)
    multipliers = Multipliers(np.full(900, count))
    multipliers.draw(squares, rng, ALONE)
    assert least <= round(multipliers.shapes[0] - count / 2, 6) <= most


def test_many_multipliers_are_independent_gammas_whatever_the_threads(workers):
    count, found = 3 << 15, []
    for threads in (ALONE, workers):
        multipliers = Multipliers(np.full(count, 20.0))
        multipliers.draw(np.full(count, 20.0), np.random.default_rng(0), threads)
        found.append(multipliers.values)
    np.testing.assert_array_equal(*found)
    assert stats.kstest(found[0] * multipliers.rates, "gamma", multipliers.shapes[:1]).pvalue > 0.01
    assert np.abs(np.corrcoef(found[0].reshape(3, -1)) - np.eye(3)).max() < 0.03


@pytest.mark.parametrize("shape", [1, 2.5, 1e5])
def test_gammas_follow_their_distribution(shape):
    drawn = np.empty(count := 50_000)
    draw_gammas(0, count, np.uint64(7), np.full(count, float(shape)), np.full(count, 2.0), drawn)
    assert stats.kstest(2 * drawn, "gamma", [shape]).pvalue > 0.01


def test_a_regression_s_draws_have_the_moments_of_the_matrix_normal_wishart():
    rng, freedom = np.random.default_rng(0), 9.5
    lines = rng.normal(size=(12, 5)) @ rng.normal(size=(5, 5))
    gram = lines.T @ lines
    draws = [draw_regression(gram, 2, 8, freedom, new_key(rng)) for _ in range(8000)]
    weights, roots, squares = map(np.array, zip(*draws, strict=True))
    np.testing.assert_allclose(squares, np.square(weights @ roots).sum(axis=2))

    best = np.linalg.solve(gram[:2, :2], gram[:2, 2:])
    scatter = gram[2:, 2:] - gram[2:, :2] @ best
    white = np.linalg.cholesky(scatter).T @ roots[:, :3, :3]
    np.testing.assert_allclose((white @ white.mT).mean(axis=0), freedom * np.eye(3), atol=0.2)
    noise = np.linalg.cholesky(gram[:2, :2]).T @ (weights[:, :, :3] - best) @ roots[:, :3, :3]
    np.testing.assert_allclose(noise.mean(axis=0), 0, atol=0.05)
    np.testing.assert_allclose(np.cov(noise.reshape(-1, 6).T), np.eye(6), atol=0.06)


def test_the_prior_recovers_a_regression_and_lets_a_useless_source_fade():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(3001, 22)).astype(np.float32)
    features[:, 2:] /= np.sqrt(20)  # each source has about unit length
    means = features[:, :2] @ rng.normal(size=(2, 3))
    root = np.array([[1, 0, 0], [0.5, 0.7, 0], [0, -0.4, 0.6]])
    vectors = (means + rng.normal(size=(3001, 3)) @ root.T).astype(np.float32)
    sources = np.array([0] * 2 + [1] * 20)
    prior = Prior(
        Predictors(features, sources), np.append(np.full(3000, 50), 0), 2, 0.14, Space(ALONE)
    )
    vectors = np.pad(vectors, [(0, 0), (0, 5)])
    for _ in range(20):
        prior.draw(vectors, vectors, False, rng)
    np.testing.assert_allclose(np.linalg.inv(prior.precision), root @ root.T, atol=0.1)
    # Unpenalised, 23 coefficients drawn from their posterior would leave an error of 0.1.
    assert np.sqrt(np.mean((prior.means[:, :3] - means) ** 2)) < 0.085


def features_of(mask, workers):
    cells = Cells(*np.int32(np.nonzero(mask)))
    backend = Local(cells, np.zeros(len(cells), np.float32), mask.shape, workers)
    return pattern_features(backend, 16, np.random.default_rng(0))


def test_a_random_pattern_gives_no_features(workers):
    rows, cols = features_of(np.random.default_rng(0).random((300, 200)) < 0.1, workers)
    assert rows.values.shape == (300, 0)
    assert cols.values.shape == (200, 0)


def test_two_communities_show_in_the_first_feature(workers):
    kinds = np.arange(300) % 2, np.arange(200) % 2
    chance = np.where(kinds[0][:, None] == kinds[1], 0.25, 0.03)
    sides = features_of(np.random.default_rng(0).random(chance.shape) < chance, workers)
    for side, kind in zip(sides, kinds, strict=True):
        assert abs(np.corrcoef(side.embedding[:, 0], kind)[0, 1]) > 0.9


def test_rows_without_cells_get_the_pattern_that_a_ridge_regression_gives():
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(301, 4)).astype(np.float32)
    members = sparse.csr_array(np.eye(20)[rng.integers(20, size=301)])
    features = np.hstack([numbers, members.toarray()])
    values = features @ rng.normal(size=(24, 3)) * [1, 0.3, 3] + rng.normal(size=(301, 3))
    pattern = Features(values.astype(np.float32), np.arange(3), values[:, :0])
    found = Predictors(numbers, np.arange(4), (members,)).with_pattern(pattern, 200).numbers
    known = features[:200]
    weights = np.linalg.solve(known.T @ known + 3 * np.eye(24), known.T @ values[:200])
    np.testing.assert_allclose(found[200:300, :3], features[200:300] @ weights, atol=1e-3)
