"""The published figures that the defaults have to keep."""

import os

import numpy as np
import pandas as pd
import pytest

import askfill
from benchmarks.tables import entries, jester_600, random_split, rmse, split
from tests.planted import coverage

pytestmark = pytest.mark.skipif("ASKFILL_DATA" not in os.environ, reason="ASKFILL_DATA is not set")


@pytest.mark.parametrize(
    ("name", "effort", "most"),
    [
        ("ml-100k", "normal", 0.892),
        ("douban", "normal", 0.724),
        ("flixster", "normal", 0.880),
        ("yahoo-music", "normal", 18.95),
        ("ml-1m", "normal", 0.832),
        ("ml-1m", "quick", 0.845),
    ],
)
def test_error_and_coverage_on_ratings(name, effort, most):
    train, test = split(name)
    predicted = askfill.fit(train, effort=effort).predict(test)
    assert rmse(predicted["estimate"], test) <= most
    slack = 0.03 + 2 * np.sqrt(0.09 / len(test))
    assert coverage(predicted, test["value"].to_numpy()) == pytest.approx(0.9, abs=slack)


@pytest.mark.parametrize("measured", [2400, 18_000])
def test_coverage_on_jester(measured):
    train, test = random_split(jester_600(), measured)
    predicted = askfill.fit(train).predict(test)
    assert coverage(predicted, test["value"].to_numpy()) == pytest.approx(0.9, abs=0.03)


def test_leftover_error_under_the_slides_protocol():
    known, pool = random_split(entries("ml-100k"), 60_000)
    picks = askfill.ask(known, 20_000, candidates=pool, targets=pool)
    picked = pool.merge(picks, how="left")["gain"].notna().to_numpy()
    predicted = askfill.fit(pd.concat([known, pool[picked]])).predict(pool[~picked])
    assert rmse(predicted["estimate"], pool[~picked]) <= 0.76
