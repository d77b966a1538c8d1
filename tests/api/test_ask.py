import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from threadpoolctl import threadpool_info, threadpool_limits

import askfill
from askfill import InputError
from askfill.samplers.forecast import Forecast
from tests.planted import gap_error, gaps, hide, long, low_rank, pairs

TRUTH = low_rank(30, 20)
TABLE = hide(TRUTH, 0.7)
FREE = list(map(tuple, gaps(TABLE).tolist()))
EVERY_CELL = long(TRUTH)[["row", "col"]]
methods = pytest.mark.parametrize("method", ["variance", "random"])


@pytest.fixture(scope="module")
def model():
    return askfill.fit(TABLE)


@methods
def test_the_whole_budget_gives_every_gap_once(method):
    candidates = pd.concat([EVERY_CELL] * 2)
    assert sorted(pairs(askfill.ask(TABLE, len(FREE), method))) == FREE
    assert sorted(pairs(askfill.ask(TABLE, len(FREE), method, candidates=candidates))) == FREE


def test_the_call_and_the_method_agree(model):
    pd.testing.assert_frame_equal(askfill.ask(TABLE, 20), model.ask(20))
    assert model.ask(0).columns.tolist() == ["row", "col", "gain", "expected_error"]


def test_measured_cells_are_offered_only_on_request(model):
    measured = pairs(long(TABLE))[:9]
    assert set(pairs(model.ask(9, candidates=measured, remeasure=True))) == set(measured)


@methods
def test_rows_and_per_row(method):
    picks = askfill.ask(TABLE, method=method, rows=[3, 5, "new"], per_row=2)
    assert picks["row"].value_counts().to_dict() == {3: 2, 5: 2, "new": 2}


@methods
def test_a_budget_in_cost_is_used_up_and_not_exceeded(method):
    candidates = EVERY_CELL.assign(cost=np.where(EVERY_CELL["col"] % 2, 0.1, 0.7))
    picks = askfill.ask(TABLE, 3, method, candidates=candidates)
    assert picks["cost"].sum() == pytest.approx(3)
    assert (picks["cost"] == np.where(picks["col"] % 2, 0.1, 0.7)).all()


def test_picks_serve_the_targets(model):
    targets = [cell for cell in FREE if cell[0] == 4][:8]
    picks = model.ask(3, candidates=sorted(set(FREE) - set(targets)), targets=targets)
    assert (picks["row"] == 4).all()
    assert model.ask(8, targets=targets, candidates=targets)["expected_error"].iloc[-1] == 0


def test_picking_ends_with_the_last_target(model):
    assert all(pairs(model.ask(5, targets=[cell])) == [cell] for cell in FREE[:20])


def test_targets_are_found_in_a_table_too_large_to_list():
    table = hide(low_rank(900, 600, noise=0.5), 0.95)
    model, targets = askfill.fit(table, effort="quick"), gaps(table)[::2000]
    anywhere, there = (model.ask(200, targets=targets, candidates=c) for c in (None, targets))
    assert anywhere["gain"].sum() >= 0.99 * there["gain"].sum()


def test_two_spellings_of_a_new_id_are_one_cell(model):
    with pytest.raises(InputError, match="above the 1 unmeasured candidate"):
        model.ask(2, candidates=[(99, 0), ("99", 0)])


def test_until_stops_at_the_first_pick_that_reaches_it(model):
    errors = model.ask(60)["expected_error"]
    assert errors.is_monotonic_decreasing
    assert len(model.ask(until=(errors[39] + errors[40]) / 2)) == 41
    assert len(model.ask(10, until=errors[40])) == 10
    assert model.ask(until=100).empty
    assert model.ask(until=1e300).empty


def test_the_forecast_is_near_the_error_then_measured():
    truth = low_rank(150, 80, 3, noise=0.5)
    table = hide(truth, 0.75)
    picks = askfill.ask(table, 1000)
    cells = picks["row"], picks["col"]
    table[cells] = truth[cells]
    error = gap_error(askfill.fit(table).fill(), truth, table)
    assert picks["expected_error"].iloc[-1] == pytest.approx(error, rel=0.1)


@pytest.mark.parametrize("data", [None, np.full((30, 20), np.nan)])
def test_with_nothing_measured_picks_spread_over_rows_and_columns(data):
    picks = askfill.ask(data, 60, candidates=EVERY_CELL if data is None else None)
    assert picks["row"].value_counts().agg(["size", "min", "max"]).tolist() == [30, 2, 2]
    assert picks["col"].value_counts().between(2, 4).sum() == 20


@methods
def test_limits_hold_on_a_table_too_large_to_list(method):
    data = sparse.random_array((1500, 600), density=0.01, random_state=0, format="coo")
    picks = askfill.ask(data, 3000, method, per_row=2)
    assert (picks["row"].value_counts() == 2).sum() == 1500
    assert len(set(pairs(picks)) - set(zip(data.row, data.col, strict=True))) == 3000


def test_random_picks_are_even_and_follow_the_seed():
    table = np.array([[1, np.nan, np.nan, np.nan], [np.nan, 2, 3, 4]])
    firsts = [pairs(askfill.ask(table, 1, "random", seed=seed))[0] for seed in range(400)]
    assert pd.Series(firsts).value_counts().between(70, 130).sum() == 4
    assert pairs(askfill.ask(table, 1, "random", seed=7)) == [firsts[7]]


PRICED = pd.DataFrame(FREE[:3], columns=["row", "col"]).assign(cost=2.0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "how much to ask for"),
        ({"budget": 10_000}, f"10,000 cells is above the {len(FREE)} unmeasured candidates"),
        ({"budget": 31, "per_row": 1}, "above the 30 candidates that a limit of 1 per row"),
        ({"budget": 7, "candidates": PRICED}, "above the 6 that all"),
        ({"budget": 1, "candidates": PRICED}, "below the 2 that the cheapest"),
        ({"budget": 2, "candidates": pd.concat([PRICED, PRICED.assign(cost=3)])}, "costs 2 and 3"),
        ({"budget": 2.5}, "not a whole number"),
        ({"budget": -1}, "0 or more"),
        ({"budget": np.nan}, "finite"),
        ({"budget": 10**400}, "finite"),
        ({"budget": 1, "per_col": 2**70}, "per_col must be a whole number from 1 to"),
        ({"until": 0.001}, r"below the noise floor of 0\.\d+"),
        ({"budget": 1, "targets": long(TABLE)}, "No unmeasured target"),
        ({"budget": 1, "candidates": long(TABLE)}, "No candidate is left"),
        ({"budget": 1, "goal": "hits"}, "goal must be one of cells"),
        ({"budget": 1, "method": "best"}, "method must be one of"),
        ({"budget": 1, "canddiates": FREE}, "no option 'canddiates'"),
        ({"until": 1, "method": "random"}, "forecasts no error"),
        ({"budget": 1, "data": None}, "no ids to choose among"),
        ({"until": 1, "data": None, "candidates": FREE}, "Nothing is measured yet"),
    ],
)
def test_refusals_name_the_cause(options, message):
    with pytest.raises(InputError, match=message):
        askfill.ask(**{"data": TABLE} | options)


@threadpool_limits.wrap(2)
def test_one_rows_picks_hold_blas_to_one_thread(model, monkeypatch):
    """Its threads would round a long row's sums in their own way."""
    gains, threads = Forecast.gains, set()

    def watched(*arguments):
        threads.update(lib["num_threads"] for lib in threadpool_info() if lib["user_api"] == "blas")
        return gains(*arguments)

    monkeypatch.setattr(Forecast, "gains", watched)
    model.ask(1, rows=[0])
    assert 1 in threads or not threads


def test_errors_in_one_unit_are_those_of_a_vastly_wider_column():
    widths = np.where(np.arange(20) == 3, 1e30, 1)
    picks = askfill.ask(TABLE * widths, 3, units="same", effort="quick")
    assert picks["col"].tolist() == [3, 3, 3]
    assert picks["expected_error"].between(1e27, 1e30).all()
