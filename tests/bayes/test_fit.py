"""What the default model gets right with nothing set."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import askfill
from tests.planted import coverage, gap_error, gaps, hide, long, low_rank

TRUTH = low_rank(60, 40)
TABLE = hide(TRUTH)
FIGURES = ["estimate", "lower", "upper"]


@pytest.fixture(scope="module")
def clean_error():
    return gap_error(askfill.fit(TABLE).fill(), TRUTH, TABLE)


@pytest.mark.parametrize("effort", ["quick", "normal", "best"])
def test_a_planted_table_is_recovered_to_near_its_noise(effort):
    assert gap_error(askfill.fit(TABLE, effort=effort).fill(), TRUTH, TABLE) < 0.25


def test_a_table_without_noise_is_recovered():
    truth = low_rank(80, 60, 4, noise=0)
    assert gap_error(askfill.fit(hide(truth)).fill(), truth, hide(truth)) < 0.003


def test_a_quiet_column_does_not_spoil_an_exact_table():
    truth = low_rank(150, 80, 4, noise=0)
    truth[:, :3] = 2 + truth[:, :3] / 12
    table = hide(truth, 0.7)
    assert gap_error(askfill.fit(table).fill(), truth, table) < 0.003


def test_the_rank_grows_when_the_table_needs_it():
    truth = low_rank(55, 55, 18, noise=0.1)
    table = hide(truth, 0.1)
    chosen, capped = (
        gap_error(askfill.fit(table, rank=r).fill(), truth, table) for r in (None, 14)
    )
    assert chosen < 0.6 * capped


@pytest.mark.parametrize(("planted", "width"), [(3, 16), (18, 32)])
def test_the_rank_falls_only_where_that_loses_nothing(planted, width):
    truth = low_rank(160, 100, planted, noise=0.5)
    table = hide(truth, 0.5)
    chosen, high = (askfill.fit(table, rank=rank) for rank in (None, 30))
    assert chosen.learner.posterior.rows.means.shape[1] == width
    assert gap_error(chosen.fill(), truth, table) < 1.005 * gap_error(high.fill(), truth, table)


def test_who_rated_what_predicts_even_where_values_cannot():
    rng = np.random.default_rng(0)
    fans, genres = np.arange(600) % 2, np.arange(80) % 2
    table = np.where(
        rng.random((600, 80)) < np.where(fans[:, None] == genres, 0.2, 0.01), 0, np.nan
    )
    # The last column divides the two groups, and the ordinary ones say nothing of them.
    divisive = 2.0 * fans - 1
    table = np.column_stack([table, np.where(np.arange(600) < 300, divisive, np.nan)])
    filled = askfill.fit(table + rng.normal(0, 0.3, table.shape)).fill()
    assert np.corrcoef(filled.iloc[300:, -1], divisive[300:])[0, 1] > 0.7


@pytest.mark.parametrize(("scale", "shift"), [(1000, 0), (1, -1e6), (1e-120, 0), (1e120, 3e120)])
def test_answers_scale_and_shift_with_the_values(scale, shift):
    plain, moved = askfill.fit(TABLE), askfill.fit(TABLE * scale + shift)
    restored = (moved.predict(gaps(TABLE))[FIGURES] - shift) / scale
    np.testing.assert_allclose(restored, plain.predict(gaps(TABLE))[FIGURES], atol=2e-3)
    errors = moved.ask(5)["expected_error"] / scale
    np.testing.assert_allclose(errors, plain.ask(5)["expected_error"], rtol=1e-3)


@pytest.mark.parametrize("changed", [1, 40])
def test_columns_in_other_units_are_filled_as_well(clean_error, changed):
    scales = np.where(np.arange(40) < changed, np.geomspace(1e4, 1e-3, 40), 1)
    shifts = 50 * scales * (np.arange(40) % 3 == 0) * (np.arange(40) < changed)
    model = askfill.fit(TABLE * scales + shifts)
    assert gap_error((model.fill() - shifts) / scales, TRUTH, TABLE) < 1.1 * clean_error
    fresh = (TRUTH * scales + shifts)[np.isnan(TABLE)]
    assert coverage(model.predict(gaps(TABLE)), fresh) == pytest.approx(0.9, abs=0.04)
    assert (model.ask(60)["col"] == 0).sum() < 12  # by raw errors it would get all 30 gaps


@pytest.mark.parametrize(
    "sizes", [[60], [30, 100, 500, 2500], [1e3, -1e6, 1e9], [1e300] * 5, [999] * 40]
)
def test_a_few_huge_outliers_do_no_harm(clean_error, sizes, caplog):
    table = TABLE.copy()
    cells = tuple(np.argwhere(~np.isnan(TABLE))[::29][: len(sizes)].T)
    table[cells] = sizes
    filled = askfill.fit(table).fill().to_numpy()
    assert gap_error(filled, TRUTH, TABLE) < 1.05 * clean_error
    assert filled[cells].tolist() == sizes
    assert "left out of the fit" in caplog.text


def test_a_block_of_hits_is_structure_and_not_outliers():
    truth = np.random.default_rng(0).normal(0, 1, (100, 80))
    truth[:12, :10] += 60
    table = hide(truth, 0.3)
    assert gap_error(askfill.fit(table).fill(), truth, table) < 1.3


def test_one_line_with_many_hits_keeps_them(caplog):
    truth = np.random.default_rng(0).normal(0, 2, (100, 60))
    truth[5, :20] += 90
    predicted = askfill.fit(hide(truth, 0.4)).predict([(5, j) for j in range(60)])
    assert "left out" not in caplog.text
    assert coverage(predicted, truth[5]) > 0.8


def test_outliers_can_be_kept():
    table = TABLE.copy()
    table[0, np.flatnonzero(~np.isnan(TABLE[0]))[0]] = 1000
    dropped, kept = (askfill.fit(table, outliers=o).predict([(0, 99)]) for o in ("drop", "keep"))
    assert kept["upper"][0] > 5 * dropped["upper"][0]


def test_thin_columns_in_other_units():
    people = [
        [170, 70, 5e4],
        [182, 85, 61e3],
        [165, np.nan, 43e3],
        [np.nan, 77, 58e3],
        [175, 72, np.nan],
    ]
    filled = askfill.fit(np.array(people)).fill()
    assert 55 < filled.loc[2, 1] < 80
    assert 165 < filled.loc[3, 0] < 185

    incomes = np.full(60, np.nan)
    incomes[:4] = 3e4, 45e3, 52e3, 9e4
    filled = askfill.fit(np.column_stack([TABLE, incomes])).fill().to_numpy()
    assert gap_error(filled[:, :-1], TRUTH, TABLE) < 0.25
    assert 3e4 < np.median(filled[:, -1]) < 9e4


def mixed_survey(name, rng):
    if name == "ratings and salary bands":
        return np.column_stack([rng.integers(1, 6, (60, 20)), 5000.0 * rng.integers(4, 9, 60)])
    if name == "flags, age and income":
        numbers = rng.normal([40, 5e4], [12, 15e3], (100, 2))
        return np.column_stack([rng.random((100, 20)) < 0.08, numbers])
    return rng.normal([1.7, 70, 40, 2000, 5], [0.08, 10, 12, 10, 2], (8, 5))


@pytest.mark.parametrize("name", ["ratings and salary bands", "flags, age and income", "tiny"])
def test_unrelated_columns_in_mixed_units_are_filled_about_as_well_as_by_their_means(name):
    for seed in range(4):
        truth = mixed_survey(name, np.random.default_rng(seed))
        table, scales = hide(truth, 0.25, seed + 10), truth.std(axis=0)
        fills = askfill.fit(table).fill(), np.nanmean(table, axis=0)
        ours, means = (gap_error(filled / scales, truth / scales, table) for filled in fills)
        assert ours < 1.4 * means


@pytest.mark.parametrize("skew", [lambda z: np.exp(1.5 * z), lambda z: np.maximum(z - 1.5, 0)])
def test_skewed_tables_stay_positive_and_near_their_range(skew):
    for seed in range(4):
        truth = skew(low_rank(100, 40, 3, 0.3, seed))
        table = hide(truth, 0.6, 10 + seed)
        model = askfill.fit(table)
        means = np.broadcast_to(np.nanmean(table, axis=0), table.shape)
        assert gap_error(model.fill(), truth, table) < 1.2 * gap_error(means, truth, table)
        predicted = model.predict(gaps(table))
        assert predicted["lower"].min() >= 0
        np.testing.assert_allclose(
            model.fill().to_numpy()[np.isnan(table)], predicted["estimate"], rtol=1e-3, atol=1e-3
        )


@pytest.mark.parametrize("scatter", [0, 0.01, 0.5])
def test_triplicates_score_as_their_average_does(scatter):
    lines = pd.concat([long(TABLE)] * 3, ignore_index=True)
    lines["value"] += np.random.default_rng(0).normal(0, scatter, len(lines))
    averages = lines.groupby(["row", "col"], as_index=False)["value"].mean()
    apart, merged = (askfill.fit(data).predict(gaps(TABLE)) for data in (lines, averages))
    np.testing.assert_allclose(apart["estimate"], merged["estimate"], atol=0.01)


def test_a_cell_measured_often_counts_for_more():
    rng = np.random.default_rng(0)
    truth = low_rank(60, 40, noise=0)
    cells = long(hide(truth))
    lines = cells.loc[cells.index.repeat(rng.choice([1, 12], len(cells)))]
    lines = lines.assign(value=lines["value"] + rng.normal(0, 0.7, len(lines)))
    averages = lines.groupby(["row", "col"], as_index=False)["value"].mean()
    apart, merged = (askfill.fit(data).predict(long(truth)) for data in (lines, averages))
    errors = [gap_error(p["estimate"], truth.ravel(), hide(truth).ravel()) for p in (apart, merged)]
    assert errors[0] < 0.75 * errors[1]


def test_ratings_stay_on_their_scale_unless_they_are_declared_numbers():
    table = np.clip(np.round(3 + 1.5 * TABLE), 1, 5)
    ratings, numbers = (askfill.fit(table, kind=k).predict(gaps(table)) for k in (None, "number"))
    assert (ratings["lower"].min(), ratings["upper"].max()) == (1, 5)
    assert numbers["lower"].min() < 1
    assert numbers["upper"].max() > 5


N = np.nan
ODD_TABLES = {
    "one observation": [[7.0, N], [N, N]],
    "one zero": [[0.0, N], [N, N]],
    "one row": [[1.0, 2, N, 4, 3]],
    "one column": [[1.0], [2], [N], [4]],
    "constant": [[3.0, N, 3], [3, 3, N], [N, 3, 3]],
    "empty row and column": [[1.0, 2, N], [N, N, N], [2, 4, N]],
    "diagonal": np.where(np.eye(30), np.arange(30.0), N),
}


@pytest.mark.parametrize("rank", [None, 0, 50])
@pytest.mark.parametrize("name", ODD_TABLES)
def test_odd_tables_give_sensible_results(name, rank):
    table = np.array(ODD_TABLES[name])
    model = askfill.fit(table, rank=rank, kind="number" if name == "one zero" else None)
    predicted = model.predict(gaps(table))
    least, most = np.nanmin(table), np.nanmax(table)
    assert predicted["estimate"].between(least, most).all()
    assert (predicted["lower"] < predicted["estimate"]).all()
    assert (predicted["estimate"] < predicted["upper"]).all()
    assert (predicted["upper"] - predicted["lower"]).max() < 8 * max(most, 1)
    assert np.isfinite(model.ask(1)[["gain", "expected_error"]]).all(axis=None)
    assert np.isfinite(model.top(2)[FIGURES]).all(axis=None)


def test_a_table_of_more_than_two_to_the_31_cells():
    size, offset = 70_000, 69_900
    cells = long(TABLE)
    positions = cells["row"] + offset, cells["col"] + offset
    model = askfill.fit(sparse.coo_array((cells["value"], positions), (size, size)))
    predicted = model.predict(gaps(TABLE) + offset)
    assert np.sqrt(np.mean((predicted["estimate"] - TRUTH[np.isnan(TABLE)]) ** 2)) < 0.25
    assert not model.ask(50).duplicated(["row", "col"]).any()
    assert len(model.top(3, rows=[offset, 5])) == 6
    with pytest.raises(askfill.InputError, match="4,900,000,000 cells, above the limit"):
        model.fill()
