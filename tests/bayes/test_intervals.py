import numpy as np
import pandas as pd
import pytest

import askfill
from tests.planted import coverage, gaps, hide, long, low_rank


@pytest.fixture(scope="module")
def drawn():
    """From the model: noise differs by row and by column, and rows are measured unevenly."""
    rng = np.random.default_rng(0)
    noise = 0.4 / np.sqrt(np.outer(rng.gamma(4, 1 / 4, 400), rng.gamma(4, 1 / 4, 120)))
    truth = low_rank(400, 120, 3, noise=0) + noise * rng.normal(size=noise.shape)
    table = hide(truth, np.linspace(0.98, 0.6, 400)[:, None])
    return truth, table, noise, askfill.fit(table)


@pytest.mark.parametrize(("level", "slack"), [(0.5, 0.03), (0.9, 0.02), (0.99, 0.005)])
def test_intervals_cover_at_their_level(drawn, level, slack):
    truth, table, _, model = drawn
    predicted = model.predict(gaps(table), level=level)
    assert coverage(predicted, truth[np.isnan(table)]) == pytest.approx(level, abs=slack)


def test_they_cover_in_sparse_quiet_and_noisy_rows_alike(drawn):
    truth, table, noise, model = drawn
    predicted = model.predict(gaps(table)).assign(truth=truth[np.isnan(table)])
    by_noise = np.argsort(noise[:, 0])
    for rows in (np.arange(60), by_noise[:200], by_noise[200:]):
        part = predicted[predicted["row"].isin(rows)]
        assert coverage(part, part["truth"]) == pytest.approx(0.9, abs=0.04)


def test_they_cover_on_tiny_tables():
    rates = []
    for seed in range(15):
        truth = low_rank(12, 8, 1, noise=0.6, seed=seed)
        table = hide(truth, 0.4, seed + 100)
        rates.append(coverage(askfill.fit(table).predict(gaps(table)), truth[np.isnan(table)]))
    assert np.mean(rates) == pytest.approx(0.9, abs=0.05)


def test_they_cover_when_each_column_has_its_own_unit_and_few_values():
    rates = []
    for seed in range(4):
        truth = low_rank(100, 40, 3, seed=seed) * np.geomspace(1e-3, 1e3, 40)
        table = hide(truth, 0.93, seed + 100)
        rates.append(coverage(askfill.fit(table).predict(gaps(table)), truth[np.isnan(table)]))
    assert np.mean(rates) == pytest.approx(0.9, abs=0.035)


def test_they_cover_for_rows_that_the_fit_never_saw():
    truth = low_rank(400, 40, 2, noise=0.3)
    model = askfill.fit(hide(truth[:200]))
    fresh = long(truth).query("row >= 200")
    assert coverage(model.predict(fresh), fresh["value"].to_numpy()) == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize("most", [3, 5])
def test_they_cover_fresh_replicates_of_measured_and_unmeasured_cells(most):
    rng = np.random.default_rng(0)
    truth = low_rank(120, 60, noise=0.4)
    table = hide(truth)
    cells = long(table)
    repeated = cells.loc[cells.index.repeat(rng.integers(6 - most, most + 1, len(cells)))]
    model = askfill.fit(repeated.assign(value=lambda f: f["value"] + rng.normal(0, 0.2, len(f))))
    predicted = model.predict(long(truth)).assign(fresh=rng.normal(truth.ravel(), 0.2))
    widths = []
    for _, part in predicted.groupby(pd.Series(np.isnan(table).ravel())):
        assert coverage(part, part["fresh"]) == pytest.approx(0.9, abs=0.025)
        widths.append((part["upper"] - part["lower"]).mean())
    assert widths[0] < 0.6 * widths[1]
