import multiprocessing
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import askfill
from askfill.data.synthetic import random_walk
from tests.planted import gaps, hide, long, low_rank, pairs

TABLE = hide(low_rank(30, 50))


@pytest.fixture(scope="module")
def model():
    return askfill.fit(TABLE)


def test_predict_keeps_order_repeats_and_ids(tmp_path):
    (tmp_path / "t.csv").write_text("user,item,rating\n007,a,1\n7,a,5\n07,b,0\n7,b,4\n")
    model = askfill.fit(tmp_path / "t.csv")
    cells = [(7, "b"), ("007", "b"), ("07", "z"), (7, "b"), ("x", "a"), ("x", "z")]
    predicted = model.predict(cells)
    assert pairs(predicted) == cells
    assert predicted["seen"].tolist() == ["both", "both", "row", "both", "col", "neither"]
    assert model.fill().loc["07", "b"] == 0
    assert model.fill().index.tolist() == ["007", "7", "07"]
    assert model.predict([]).columns.tolist() == predicted.columns.tolist()


def test_an_unknown_id_gets_the_prior_and_a_wider_interval(model):
    known, unknown = model.predict(gaps(TABLE)), model.predict([("new", j) for j in range(50)])
    assert (unknown["upper"] - unknown["lower"]).min() > (known["upper"] - known["lower"]).median()
    np.testing.assert_allclose(unknown["estimate"], model.fill().mean(), atol=0.2)


def test_fill_keeps_measured_values_and_agrees_with_predict(model):
    filled = model.fill().to_numpy()
    np.testing.assert_array_equal(filled[~np.isnan(TABLE)], TABLE[~np.isnan(TABLE)])
    predicted = pd.concat(model.predict_gaps())
    assert pairs(predicted) == list(map(tuple, gaps(TABLE)))
    np.testing.assert_allclose(filled[np.isnan(TABLE)], predicted["estimate"], atol=1e-5)


@pytest.mark.parametrize("transform", ["none", "log"])
@pytest.mark.parametrize("scales", [1, np.geomspace(1, 1000, 50)])
def test_fill_and_top_draw_wild_estimates_back_as_predict_does(transform, scales):
    table = (np.exp(TABLE) if transform == "log" else TABLE) * scales
    model = askfill.fit(table, effort="quick", transform=transform)
    posterior = model.learner.posterior
    posterior.rows.means[:5] *= 6
    posterior.rows.covariances[:5] *= 30
    predicted = model.predict(gaps(table))
    np.testing.assert_allclose(
        model.fill().to_numpy()[np.isnan(table)], predicted["estimate"], rtol=1e-4, atol=1e-3
    )
    ranked = predicted.sort_values(["row", "estimate"], ascending=[True, False], ignore_index=True)
    top = model.top(50)  # in which the columns that are drawn back to one edge are tied
    assert top["estimate"].equals(ranked["estimate"])
    assert top["estimate"].equals(model.predict(top[["row", "col"]])["estimate"])


@pytest.mark.parametrize("lowest", [False, True])
@pytest.mark.parametrize("k", [1, 4, 28, 99])
@pytest.mark.parametrize("scales", [1, np.geomspace(1, 1000, 50)])
def test_top_equals_sorting_the_predictions(k, lowest, scales):
    model = askfill.fit(TABLE * scales, effort="quick")
    ranked = model.predict(gaps(TABLE)).sort_values(["row", "estimate"], ascending=[True, lowest])
    expected = ranked.groupby("row").head(k).reset_index(drop=True)
    top = model.top(k, lowest=lowest)
    pd.testing.assert_frame_equal(top.drop(columns="rank"), expected)
    assert (top["rank"] == top.groupby("row").cumcount() + 1).all()
    assert model.top(1, rows=[9, 2])["row"].tolist() == [9, 2]
    assert model.top(1, rows=[]).empty


def test_every_kind_of_input_gives_the_same_fill(model):
    cells = long(TABLE)
    matrix = sparse.coo_array((cells["value"], (cells["row"], cells["col"])), TABLE.shape)
    for source in (pd.DataFrame(TABLE), matrix, matrix.tocsc()):
        np.testing.assert_allclose(askfill.fit(source).fill(), model.fill(), atol=1e-9)


def answers(threads=2, seed=0):
    model = askfill.fit(hide(low_rank(500, 400), 0.8), effort="quick", threads=threads, seed=seed)
    return pd.concat([model.ask(50), model.top(2)])


def test_one_seed_gives_one_result_whatever_the_threads():
    with ThreadPoolExecutor(3) as pool:
        one, *others = pool.map(answers, [1, 2, 5])
    assert all(one.equals(other) for other in others)
    assert not one.equals(answers(seed=1))


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_can_fit():
    here = answers()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(answers).get(timeout=120).equals(here)


def test_only_fill_allocates_rows_times_columns():
    rng = np.random.default_rng(0)
    cells = rng.integers(20_000, size=(2, 30_000))
    data = sparse.coo_array((rng.normal(size=30_000), tuple(cells)), (20_000, 20_000))
    tracemalloc.start()
    model = askfill.fit(data, effort="quick")
    sizes = len(model.top(3)), len(model.ask(100))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sizes == (60_000, 100)
    assert peak < 20_000**2 / 3


@pytest.mark.parametrize(
    "options",
    [{"effort": "max"}, {"kind": "x"}, {"rank": -1}, {"rank": 10**6}, {"seed": -1}, {"threads": 0}],
)
def test_a_bad_option_is_refused_by_name(options):
    with pytest.raises(askfill.InputError, match=next(iter(options))):
        askfill.fit(TABLE, **options)


@pytest.mark.parametrize("level", [90, 1e-17, 1 - 1e-16])
def test_a_level_in_percent_or_at_an_end_is_refused(model, level):
    with pytest.raises(askfill.InputError, match="between 0 and 1"):
        model.predict([(0, 0)], level=level)


@pytest.mark.parametrize("pair", [("a", 7), ("a", "7"), (" a", np.int64(7)), ("new", 2**70)])
def test_one_pair_is_predicted_as_it_is_among_others(pair):
    model = askfill.fit([("a", 7, 1.5), ("a", 8, 2.5), ("b", 7, 4.0)], effort="quick", threads=1)
    alone = model.predict([pair])
    pd.testing.assert_frame_equal(alone, model.predict([pair, pair])[:1])
    assert tuple(alone.iloc[0, :2]) == pair
    # A returned frame is the caller's to change.
    alone.loc[0, "seen"], alone.columns.name = "changed", "changed"
    again = model.predict([pair])
    assert again["seen"][0] != "changed"
    assert again.columns.name is None


def test_a_prediction_shares_nothing_with_its_cells():
    model = askfill.fit([("a", 7, 1.5), ("a", 8, 2.5), ("b", 7, 4.0)], effort="quick", threads=1)
    cells = pd.DataFrame({"row": ["a", "b"] * 600, "col": 8})
    found = model.predict(cells)
    found.iloc[0, :2] = "c", 9
    assert cells.iloc[0].tolist() == ["a", 8]
    with pytest.raises(askfill.InputError, match='row "1", column "row": the id is missing'):
        model.predict(cells.replace("b", ""))


@pytest.mark.parametrize("timed", [False, True])
def test_cells_in_blocks_are_predicted_as_they_are_together(timed, monkeypatch):
    log = random_walk(20, 10, drift=0.5).log.drop(columns=[] if timed else "time")
    model = askfill.fit(log, effort="quick", kind="number")
    together = model.predict(log, threshold=0.5)
    monkeypatch.setattr("askfill.bayes.uses.predictions._AT_ONCE", 37)
    assert model.predict(log, threshold=0.5).equals(together)
