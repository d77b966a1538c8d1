"""The goals' forecasts against the joint Gaussian of a new row's, or a new column's, cells."""

import numpy as np
import pytest

import askfill
from askfill.samplers import forecast, rounds, screening
from tests.planted import hide, low_rank

GROUPS = np.arange(24) % 3
MEMBERS = np.eye(3)[GROUPS]


def fitted(grouped, **options):
    table = low_rank(40, 24, noise=0.5) * 10
    if grouped:
        table += np.random.default_rng(1).normal(0, 8, (40, 3))[:, GROUPS]
    groups = dict(enumerate(GROUPS)) if grouped else None
    model = askfill.fit(hide(table, 0.3), col_groups=groups, **options)
    return model, model.learner.posterior


def newcomer(posterior, own, other, count):
    """The covariance that a newcomer's vector gives its cells, and each cell's other variance."""
    slots, scale = other.slots_of(np.arange(count)), posterior.scaling.scales[0]
    x, w = other.means[slots].astype(float), own.means[own.prior].astype(float)
    x[:, 0] = w[0] = 1
    prior, doubts = own.covariances[own.prior].astype(float), other.covariances[slots]
    rest = own.noise[own.prior] * other.noise[slots] + w @ doubts @ w
    rest += np.einsum("kl,jkl->j", prior[1:, 1:], doubts[:, 1:, 1:])
    return x @ prior @ x.T * scale**2, rest * scale**2


def variance_of_mean(covariance, measured):
    across = covariance[measured].mean(axis=1)
    return covariance.mean() - across @ np.linalg.solve(
        covariance[np.ix_(measured, measured)], across
    )


@pytest.mark.parametrize("grouped", [False, True])
def test_a_rows_mean(grouped):
    model, posterior = fitted(grouped, rank=0 if grouped else 4)
    shared, rest = newcomer(posterior, posterior.rows, posterior.cols, 24)
    strength = posterior.motion.rates.group * posterior.scaling.scales[0] ** 2
    assert (strength > 20) == grouped
    covariance = shared + np.diag(rest) + strength * MEMBERS @ MEMBERS.T
    picks = model.ask(24, goal="row_means", rows=["new"])
    expected = [variance_of_mean(covariance, picks["col"][: k + 1].tolist()) for k in range(24)]
    np.testing.assert_allclose(picks["expected_error"] ** 2, expected, rtol=0.02, atol=2e-3)
    assert expected[0] == pytest.approx(min(variance_of_mean(covariance, [j]) for j in range(24)))
    drawn = np.where(np.arange(24) % 4 == 3, 1 / (24 - np.arange(24)), 0)
    np.testing.assert_allclose(picks["draw_chance"], drawn)


def test_a_columns_mean():
    model, posterior = fitted(False, rank=4)
    shared, rest = newcomer(posterior, posterior.cols, posterior.rows, 40)
    cells = [(row, "new") for row in range(40)]
    picks = model.ask(15, goal="col_means", candidates=cells, targets=cells)
    rows = picks["row"].tolist()
    expected = [variance_of_mean(shared + np.diag(rest), rows[: k + 1]) for k in range(15)]
    np.testing.assert_allclose(picks["expected_error"] ** 2, expected, rtol=5e-3)


@pytest.mark.parametrize("goal", ["cells", "mastery"])
def test_a_strength_counts_and_shrinks(goal):
    """As in the filter, an answer leaves the row's level and its strengths independent."""
    model, posterior = fitted(True, rank=0)
    shared, rest = newcomer(posterior, posterior.rows, posterior.cols, 24)
    level, scale = shared[0, 0], posterior.scaling.scales[0]
    strengths, left = np.full(3, posterior.motion.rates.group * scale**2), np.ones(24, bool)
    doubts = posterior.cols.covariances[:24, 0, 0] * scale**2
    picks = model.ask(6, goal=goal, rows=["new"])
    for col, error in zip(picks["col"], picks["expected_error"], strict=True):
        whole, left[col] = level + strengths[GROUPS[col]] + rest[col], False
        level -= level**2 / whole
        strengths[GROUPS[col]] -= strengths[GROUPS[col]] ** 2 / whole
        squares = (strengths[GROUPS] + rest)[left]
        if goal == "mastery":
            squares = strengths + doubts @ MEMBERS / 8**2
        assert error**2 == pytest.approx(level + squares.mean(), rel=2e-3)
    assert set(GROUPS[picks["col"]]) == {0, 1, 2}


@pytest.fixture(scope="module")
def wide():
    table = low_rank(30, 4000, noise=0.5)
    table[0, 8:] = np.nan
    return askfill.fit(table, effort="quick", col_groups={j: j % 5 for j in range(4000)})


@pytest.mark.parametrize("goal", ["cells", "row_means", "mastery", "highest", "lowest"])
def test_a_screened_pick_gains_nearly_as_much_as_the_best(wide, goal, monkeypatch):
    options = {"threshold": 0.0} if goal in ("highest", "lowest") else {}
    short = wide.ask(1, goal=goal, rows=[0], **options)
    monkeypatch.setattr(screening, "_PER_PICK", 10**6)
    best = wide.ask(1, goal=goal, rows=[0], **options)
    alone = wide.ask(1, goal=goal, rows=[0], candidates=short, **options)
    assert alone["gain"][0] > 0.8 * best["gain"][0]
    if not options:
        assert short["expected_error"][0] == pytest.approx(alone["expected_error"][0], rel=0.15)


@pytest.mark.parametrize("goal", ["row_means", "col_means", "highest"])
def test_shortlists_serve_every_goal(goal, monkeypatch):
    model = askfill.fit(hide(low_rank(150, 100), 0.8), effort="quick")
    full = model.ask(200, goal=goal, per_col=3)
    monkeypatch.setattr(rounds, "MOST_LISTED", 1000)
    short = model.ask(200, goal=goal, per_col=3)
    assert short["gain"].sum() == pytest.approx(full["gain"].sum(), rel=0.1)
    assert short["col"].value_counts().max() <= 3


@pytest.mark.parametrize("grouped", [False, True])
def test_candidates_in_blocks_and_bands_get_the_same_picks(grouped, monkeypatch):
    model, _ = fitted(grouped, rank=4)
    whole = model.ask(30)
    monkeypatch.setattr(forecast, "_CELLS_AT_ONCE", 50)
    monkeypatch.setattr(forecast, "_NUMBERS_AT_ONCE", 200)
    assert model.ask(30).equals(whole)


def test_shortlists_serve_one_long_row(monkeypatch):
    table = low_rank(20, 400, noise=0.5)
    table[0, :300] = np.nan
    model = askfill.fit(table, effort="quick")
    full = model.ask(20, rows=[0])
    monkeypatch.setattr(rounds, "MOST_LISTED", 100)
    np.testing.assert_allclose(model.ask(20, rows=[0])["gain"], full["gain"], rtol=1e-4)


def test_in_a_well_known_row_the_shortlist_has_the_least_known_cell():
    table, noisy = low_rank(30, 4000, noise=0.3), 3210
    table[:, noisy] += np.random.default_rng(0).normal(0, 3, 30)
    table[0, 1500:] = np.nan
    assert askfill.fit(table, effort="quick").ask(1, rows=[0])["col"][0] == noisy
