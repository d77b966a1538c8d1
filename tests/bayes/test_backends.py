"""Every back end passes the same tests: against dense algebra, and against the numba one."""

from operator import methodcaller

import numpy as np
import pandas as pd
import pytest

import askfill
from askfill.bayes.gibbs.backends import cluster, shard
from askfill.bayes.gibbs.backends.cluster import Cluster
from askfill.bayes.gibbs.backends.device import Device
from askfill.bayes.gibbs.backends.local import Local
from askfill.core.threads import ALONE
from tests import planted
from tests.bayes.half_sweeps import held_by, sweep_of
from tests.devices import DEVICES

F = np.float32
SIZE = 6


@pytest.fixture(scope="module")
def table():
    """Rows and columns of very different lengths, and a last, empty one of each."""
    rng = np.random.default_rng(0)
    chances = np.append(rng.uniform(0, 1, 1300), 0)[:, None] * np.append(
        np.geomspace(0.01, 2, 24), 0
    )
    return np.where(rng.random(chances.shape) < chances, rng.normal(size=chances.shape), np.nan)


@pytest.fixture(params=["numba", *DEVICES, "cluster"])
def backend(request, table, workers, monkeypatch):
    local = held_by(Local, table, workers)
    if request.param == "numba":
        return local
    if request.param != "cluster":
        return held_by(Device, table, workers, request.param)
    monkeypatch.setattr(cluster, "_MESSAGE", 15_000)  # one shard whole, the other in pieces
    client, rows = request.getfixturevalue("client"), [slice(0, 500), slice(500, 1300)]
    shards = [shard.Shard(held_by(Local, table[part], ALONE), None) for part in rows]
    return Cluster(client, client.scatter(shards, hash=False), rows, local.counts, workers)


@pytest.mark.parametrize("axis", [0, 1])
def test_sums_over_partners(backend, table, axis):
    pattern = ~np.isnan(table.T if axis else table)
    vectors = F(np.random.default_rng(0).normal(size=(pattern.shape[1], 16)))
    np.testing.assert_allclose(backend.partner_sums(axis, vectors), pattern @ vectors, atol=1e-3)


@pytest.mark.parametrize("axis", [0, 1])
def test_a_half_sweep_equals_a_dense_solve(backend, table, axis):
    given, results = sweep_of(backend, axis, table.shape, SIZE)
    for row, values in list(enumerate(table.T if axis else table))[:: 1 if axis else 50]:
        design = given.design[~np.isnan(values)].astype(float)
        x, y = design[:, :SIZE], design[:, SIZE] + design[:, 0] * values[~np.isnan(values)]
        prior = given.tightness[row] * given.precision
        covariance = np.linalg.inv(prior + given.noise[row] * x.T @ x)
        mean = covariance @ (prior @ given.prior_means[row] + given.noise[row] * x.T @ y)
        np.testing.assert_allclose(results.means[row, :SIZE], mean, atol=2e-4)
        np.testing.assert_allclose(results.covariances[row, :SIZE, :SIZE], covariance, atol=2e-4)
        squares = np.sum((y - x @ results.draws[row, :SIZE]) ** 2)
        assert results.errors[row] == pytest.approx(squares, rel=1e-3, abs=1e-3)


@pytest.mark.parametrize("axis", [0, 1])
def test_the_draws_are_those_of_the_numba_back_end(backend, table, axis, workers):
    expected = sweep_of(held_by(Local, table, workers), axis, table.shape, SIZE)[1].draws
    np.testing.assert_allclose(
        sweep_of(backend, axis, table.shape, SIZE)[1].draws, expected, atol=1e-3
    )


def measurements(kind):
    """Some measurements of a kind, others to test on, and the options for them."""
    rng, table = np.random.default_rng(0), planted.long(planted.low_rank(200, 50, 2, 0.3))
    if kind in ("replicates", "repeated answers"):
        table = table.sample(frac=1.5, replace=True, random_state=0).reset_index(drop=True)
        table["value"] += rng.normal(0, 0.3, len(table))
    is_test = (table["row"] * 7 + table["col"] * 3) % 5 < 2
    if kind in ("answers", "repeated answers"):
        table["value"] = (table["value"] > 0) * 1.0
    elif kind == "ratings":
        table["value"] = (table["value"] + 4).round().clip(1, 5)
    elif kind == "logarithms":
        table["value"] = np.exp(table["value"] / 3)
    elif kind == "units":
        table["value"] *= np.where(table["col"] % 2, 1, 1000)
    train, test = table[~is_test], table[is_test]
    if kind == "bounds":
        train = train.assign(value=np.where(train["value"] > 1, ">1", train["value"].astype(str)))
    elif kind == "outliers":
        train = train.assign(value=train["value"].where(np.arange(len(train)) != 777, 1e6))
    return (
        train,
        test,
        {"draws": 16, "rank": 6} | ({"transform": "log"} if kind == "logarithms" else {}),
    )


def marks(model, test):
    predicted, values = model.predict(test[["row", "col"]]), test["value"].to_numpy()
    errors = (predicted["estimate"] - values) / test.groupby("col")["value"].transform("std").values
    width = np.median(
        predicted["upper"] / test["value"].std() - predicted["lower"] / test["value"].std()
    )
    return np.sqrt(np.mean(errors**2)), width


KINDS = ["numbers", "replicates", "answers", "repeated answers", "ratings", "bounds"]


@pytest.mark.parametrize("kind", [*KINDS, "logarithms", "units", "outliers"])
@pytest.mark.parametrize("place", [*DEVICES, "cluster"])
def test_a_fit_is_as_good_as_the_numba_one(request, place, kind, caplog):
    train, test, options = measurements(kind)
    error, width = marks(askfill.fit(train, **options), test)
    caplog.clear()
    if place == "cluster":
        import dask.dataframe

        parts = dask.dataframe.from_pandas(
            train.sample(frac=1, random_state=0).reset_index(drop=True), 3
        )
        model = askfill.fit(parts, client=request.getfixturevalue("client"), **options)
    else:
        model = askfill.fit(train, device=place, **options)
    assert error < 0.8
    assert marks(model, test) == (pytest.approx(error, rel=0.04), pytest.approx(width, rel=0.15))
    assert ("1 value is far off the scale" in caplog.text) == (kind == "outliers")


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("kind", ["numbers", "answers"])
def test_predictions_and_gains_on_a_device_equal_those_without(device, kind, tmp_path, monkeypatch):
    from askfill.bayes.filtering import device_cells

    train, test, options = measurements(kind)
    askfill.fit(train[::4], device=device, **options).save(tmp_path / "model")
    plain, there = (askfill.load(tmp_path / "model", device=name) for name in (None, device))
    uses, original = [], device_cells.on
    monkeypatch.setattr(device_cells, "on", lambda *given: uses.append(1) or original(*given))
    monkeypatch.setattr("askfill.core.devices._LEAST_CELLS", 100)
    monkeypatch.setattr("askfill.core.devices._LEAST_EACH", 1)
    cells = pd.concat([test[["row", "col"]]] * 3 + [pd.DataFrame({"row": [-1], "col": [3]})])
    few = cells[cells["row"] % 10 == 3]
    for call in map(methodcaller, ("predict", "predict", "ask"), (cells, few, 20)):
        uses.clear()
        expected = call(plain)
        assert not uses
        pd.testing.assert_frame_equal(call(there), expected, rtol=1e-3, atol=1e-5)
        assert uses


@pytest.mark.parametrize("device", DEVICES)
def test_a_fit_on_a_device_is_the_same_chain_and_the_same_every_time(device):
    table = planted.hide(planted.low_rank(200, 50, 2, 0.3))
    teams = pd.DataFrame({"row": range(203), "team": np.arange(203) % 5, "age": np.arange(203.0)})
    expected, *found = (
        askfill.fit(table, row_features=teams, rank=2, draws=6, device=name).predict(
            [(row, row % 51) for row in range(204)]
        )
        for name in ("cpu", device, device)
    )
    pd.testing.assert_frame_equal(found[0], expected, atol=0.02)
    pd.testing.assert_frame_equal(*found, check_exact=True)


@pytest.mark.parametrize("device", DEVICES)
def test_an_exact_table_is_recovered_on_a_device(device):
    truth = planted.low_rank(60, 40, 2, 0)
    table = planted.hide(truth)
    assert (
        planted.gap_error(askfill.fit(table, device=device, rank=4, draws=24).fill(), truth, table)
        < 0.02
    )


@pytest.mark.parametrize(
    ("device", "message"), [("cuda:99", "Use the device cpu"), ("gpu", "must be cpu, cuda")]
)
def test_an_absent_device_is_refused_before_anything_is_read(device, message):
    with pytest.raises(askfill.InputError, match=message):
        askfill.fit("no such file.csv", device=device)
