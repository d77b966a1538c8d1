"""Bounds such as >10, and logarithms, against planted truths."""

import numpy as np
import pandas as pd
import pytest

import askfill
from tests.planted import coverage, gap_error, gaps, hide, long, low_rank


def with_bounds(table, low, high):
    written = pd.DataFrame(table, dtype=object)
    return written.mask(table > high, f">{high}").mask(table < low, f"< {low}")


def estimates(model, table):
    filled = np.zeros(table.shape)
    filled[np.isnan(table)] = model.predict(gaps(table))["estimate"]
    return filled


@pytest.mark.parametrize("seed", range(3))
def test_bounds_beat_dropping_and_clipping(seed):
    truth = low_rank(60, 40, seed=seed)
    table = hide(truth)
    rivals = np.where((table < -1.2) | (table > 0.8), np.nan, table), table.clip(-1.2, 0.8)
    ours, *theirs = (
        gap_error(estimates(askfill.fit(form), table), truth, table)
        for form in (with_bounds(table, -1.2, 0.8), *rivals)
    )
    assert ours < 0.85 * min(theirs)


def test_bounds_are_read_from_files_and_written_back(tmp_path):
    (tmp_path / "long.csv").write_text("line;drug;ic50\na;x;>10\na;y;\nb;x;<= 0,01\nb;y;2,5\n")
    (tmp_path / "wide.csv").write_text("line,x,y,z\na,≥10,,\nb,<0.01,2.5,\n", "utf-8")
    for name in ("long.csv", "wide.csv"):
        data = askfill.read(tmp_path / name)
        for read in (data, askfill.read(data.to_frame())):
            assert read.values.tolist() == [10, 0.01, 2.5]
            assert read.beyond.tolist() == [1, -1, 0]


def test_a_told_bound_pushes_further_than_its_number():
    table = hide(low_rank())
    exact, bound = (askfill.fit(table) for _ in range(2))
    exact.tell(("new", 3, 1.0))
    bound.tell(("new", 3, ">1"))
    first, second = (model.predict([("new", 3)])["estimate"][0] for model in (exact, bound))
    assert second > max(first, 1) + 0.1
    assert bound.data.to_frame()["value"].iloc[-1] == ">1.0"


def test_a_filled_cell_lies_beyond_its_bound():
    truth = low_rank(60, 40)
    filled, above = askfill.fit(with_bounds(truth, -9, 0.8)).fill().to_numpy(), truth > 0.8
    assert (filled[above] > 0.8).all()
    assert np.sqrt(np.mean((filled - truth)[above] ** 2)) < 0.45
    np.testing.assert_array_equal(filled[~above], truth[~above])


@pytest.mark.parametrize("options", [{"method": "grals"}, {"kind": "ordinal"}])
def test_what_cannot_use_a_bound_refuses_it(options):
    with pytest.raises(askfill.InputError, match="bound"):
        askfill.fit(with_bounds(hide(low_rank()), -9, 1), **options)


def test_a_bound_is_no_cost():
    with pytest.raises(askfill.InputError, match="is a bound"):
        askfill.ask(None, 1, candidates=pd.DataFrame({"row": [1], "col": [2], "cost": [">1"]}))


def test_the_log_transform_is_a_fit_of_the_logarithms_in_the_users_units():
    logs = 2 * low_rank()
    table = hide(logs)
    model, plain = askfill.fit(np.exp(table), transform="log"), askfill.fit(table, kind="number")
    for each in (model, plain):
        each.tell(("new", 3, np.e**2 if each is model else 2.0))
    cells, figures = [*map(tuple, gaps(table)), ("new", 4)], ["estimate", "lower", "upper"]
    predicted = model.predict(cells)
    np.testing.assert_allclose(np.log(predicted[figures]), plain.predict(cells)[figures], atol=1e-6)
    np.testing.assert_allclose(np.log(model.fill()), plain.fill(), atol=1e-4)
    np.testing.assert_allclose(np.log(model.means()[figures]), plain.means()[figures], atol=1e-4)
    above = (
        model.predict(cells, threshold=np.e).iloc[:, -2:],
        plain.predict(cells, threshold=1).iloc[:, -2:],
    )
    pd.testing.assert_frame_equal(*above, atol=1e-4)
    assert coverage(predicted[:-1], np.exp(logs)[np.isnan(table)]) == pytest.approx(0.9, abs=0.06)


def test_logarithms_are_suggested_only_where_values_span_orders_of_magnitude(caplog):
    askfill.fit(np.random.default_rng(0).random((30, 20)), effort="quick")
    assert "transform" not in caplog.text
    askfill.fit(np.exp(2 * low_rank()), effort="quick")
    assert "transform" in caplog.text


def test_zero_has_no_logarithm():
    table = long(np.exp(low_rank(8, 6)))
    model = askfill.fit(table, transform="log")
    with pytest.raises(askfill.InputError, match="0 has no logarithm"):
        model.tell((1, 2, 0.0))
    with pytest.raises(askfill.InputError, match="0 has no logarithm"):
        askfill.fit(table.assign(value=0.0), transform="log")
    assert len(model.data) == 48


def test_a_code_for_gaps_spares_a_bound_with_its_number():
    data = askfill.read([("a", "x", ">100"), ("a", "y", "100"), ("b", "x", "1")], missing=100)
    assert data.values.tolist() == [100, 1]


def test_means_stay_unsure_about_cells_with_bounds():
    covered = []
    for seed in range(4):
        truth = low_rank(30, 12, seed=seed)
        means = askfill.fit(with_bounds(hide(truth, 0.15), -1.2, 0.8)).means()
        covered.append(coverage(means, truth.mean(axis=1)))
    assert np.mean(covered) > 0.8


def test_replicates_of_logarithms_have_their_geometric_mean():
    lines = [("a", "x", 1), ("a", "x", 100), ("a", "y", 3), ("b", "x", 8), ("b", "y", 2)]
    filled = askfill.fit(lines, transform="log").fill()
    assert filled.loc["a"].tolist() == pytest.approx([10, 3])


@pytest.mark.parametrize("bound", [">1e8", "<1e8"])
def test_a_bound_vastly_off_the_scale_is_an_outlier(bound):
    lines = [*long(low_rank(6, 6)).itertuples(index=False, name=None)]
    expected = askfill.fit(lines[1:]).predict([(0, 0)])
    assert askfill.fit([*lines[1:], (0, 0, bound)]).predict([(0, 0)]).equals(expected)


@pytest.mark.parametrize("refit", [False, True])
def test_a_bound_can_be_told_to_a_model_of_a_table_with_blank_lines(refit):
    lines = long(low_rank(6, 6))
    lines.loc[35, "value"] = np.nan
    model = askfill.fit(lines, effort="quick")
    model.tell((5, 5, ">0.5"))
    if refit:
        model.refit()
    assert model.fill().loc[5, 5] > 0.5
    assert model.means()["measured"].tolist() == [6, 6, 6, 6, 6, 5]
    with pytest.raises(askfill.InputError, match=r'row "?5"?, column "?5"?: only the default'):
        askfill.fit(model, "grals")


@pytest.mark.parametrize("units", [None, "mixed"])
def test_replicates_set_the_scale_where_their_means_all_but_agree(units):
    lines = [("a", "x", 0.1), ("a", "x", 0.5), ("b", "x", 0.2), ("b", "x", 0.4 + 1e-12)]
    found = askfill.fit(lines, effort="quick", units=units).predict([("c", "x")])
    assert found["estimate"][0] == pytest.approx(0.3, abs=0.05)
    assert found["lower"][0] < 0.25
    assert found["upper"][0] > 0.35


def test_a_logarithm_is_never_restored_to_zero():
    lines = [(row, "x", f"<1e-{power}") for row, power in enumerate((1, 100, 200, 300, 300))]
    model = askfill.fit(lines, effort="quick", transform="log")
    assert (model.fill()["x"] > 0).all()
    assert (model.means()["estimate"] < 0.1).all()
