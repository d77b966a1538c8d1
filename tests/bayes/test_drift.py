"""Rows that change over time, against planted walks."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import askfill
from askfill.data.synthetic import random_walk
from tests.classes import CUTS, course, dated, distance, estimates, every_cell
from tests.planted import coverage

CELLS = every_cell(80, 40)


@cache
def fitted(kind):
    """On a calendar."""
    return askfill.fit(dated(course(kind).log))


def truth(kind, step=-1):
    planted = course(kind)
    if kind == "binary":
        return planted._replace(scores=planted.scores[[step]]).chances
    scores = planted.scores[step]
    return scores if kind == "number" else 1 + np.digitize(scores, CUTS)


def at(step):
    return dated(pd.DataFrame(CELLS, columns=["row", "col"]).assign(time=step))


@pytest.mark.parametrize("kind", ["binary", "ordinal", "number"])
def test_the_present_is_much_nearer_the_truth_than_a_static_fit(kind):
    static = askfill.fit(dated(course(kind).log), drift="none")
    found, plain = (distance(estimates(m, CELLS), truth(kind)) for m in (fitted(kind), static))
    assert found < 0.8 * plain


@pytest.mark.parametrize("kind", ["binary", "ordinal", "number"])
@pytest.mark.parametrize("step", [0, 20])
def test_a_past_time_gets_the_state_of_that_time(kind, step):
    then, now = (estimates(fitted(kind), cells) for cells in (at(step), CELLS))
    assert distance(then, truth(kind, step)) < 0.65 * distance(now, truth(kind, step))


def test_the_past_is_smoothed_by_the_answers_after_it():
    before = askfill.fit(dated(course("number").log.query("time < 30")))
    filtered, smoothed = (m.predict(at(29.5)) for m in (before, fitted("number")))
    between = (truth("number", 29) + truth("number", 30)) / 2
    errors = [distance(frame["estimate"], between) for frame in (smoothed, filtered)]
    assert errors[0] < 0.9 * errors[1]


def test_the_default_time_is_the_latest_and_intervals_widen_after_it():
    model = fitted("number")
    np.testing.assert_allclose(estimates(model, at(49)), estimates(model, CELLS), atol=1e-6)
    frames = [model.predict(at(step)) for step in (49, 55, 100, 5000)]
    assert (np.diff([frame["upper"] - frame["lower"] for frame in frames], axis=0) > 0).all()


@pytest.mark.parametrize("ahead", [1, 10])
def test_intervals_cover_later_measurements(ahead):
    log = course("number", 400, 30 + ahead).log
    later = log[log["time"] == 29 + ahead]
    predicted = askfill.fit(log[log["time"] < 30]).predict(later)
    assert coverage(predicted, later["value"].to_numpy()) == pytest.approx(0.9, abs=0.07)


def test_the_past_of_one_cell_does_not_depend_on_what_else_is_asked():
    mixed = pd.concat([at(step)[step::97] for step in (3, 60, 25)]).sample(frac=1, random_state=0)
    model = fitted("binary")
    alone = [estimates(model, mixed[k : k + 1])[0] for k in range(10)]
    np.testing.assert_allclose(estimates(model, mixed)[:10], alone, atol=1e-5)


@pytest.mark.parametrize(
    "written",
    [
        pytest.param(lambda days: days.dt.strftime("%Y-%m-%d"), id="text"),
        pytest.param(lambda days: days.dt.as_unit("s").astype("int64"), id="epoch seconds"),
        pytest.param(lambda days: days.dt.as_unit("ms").astype("int64"), id="epoch milliseconds"),
    ],
)
def test_every_way_of_writing_the_time_gives_one_result(written):
    log = dated(course().log)
    found = estimates(askfill.fit(log.assign(time=written(log["time"]))), CELLS)
    np.testing.assert_allclose(found, estimates(fitted("binary"), CELLS), atol=1e-3)


def test_the_order_of_the_lines_does_not_matter():
    shuffled = askfill.fit(dated(course("number").log).sample(frac=1, random_state=0))
    found = (estimates(model, CELLS) for model in (shuffled, fitted("number")))
    assert distance(*found) < 0.1 * truth("number").std()


def test_with_positions_the_present_is_each_rows_own_next_step():
    log = course("number").log.query("row > 0 or time < 10")
    model, cells = askfill.fit(log), pd.DataFrame({"row": [0, 1], "col": 5})
    pd.testing.assert_frame_equal(
        model.predict(cells), model.predict(cells.assign(time=[10, 50])).drop(columns="time")
    )


def test_on_a_calendar_a_row_that_has_been_away_is_less_certain():
    model = askfill.fit(dated(course("number").log.query("row > 0 or time < 10")))
    width = model.predict(CELLS).eval("upper - lower").groupby(CELLS[:, 0]).mean()
    assert width[0] > 2 * width[1:].median()


@pytest.mark.parametrize("kind", ["binary", "number"])
def test_times_cost_little_where_nothing_drifts(kind):
    planted = course(kind, walk=0)
    wanted = planted.chances if kind == "binary" else planted.scores[-1]
    timed, plain = (askfill.fit(planted.log, drift=drift) for drift in ("auto", "none"))
    errors = [distance(estimates(model, CELLS), wanted) for model in (timed, plain)]
    assert errors[0] < 1.12 * errors[1]


@pytest.mark.parametrize("link", ["logistic", None])
def test_walking_factors_are_tracked_through_bins_of_tied_answers(link):
    log, _, means = random_walk(60, 40, drift=0.3, link=link)
    timed, plain = (askfill.fit(log, drift=drift, draws=40) for drift in ("auto", "none"))
    errors = [distance(estimates(m, every_cell(60, 40)), means[-1]) for m in (timed, plain)]
    assert errors[0] < 0.7 * errors[1]


@pytest.mark.parametrize(("kind", "most"), [("binary", 0.6), ("number", 2.5)])
def test_a_long_history_is_followed_and_keeps_its_intervals_narrow(kind, most):
    planted = course(kind, 4, 3000, 30, walk=0.03)
    wanted, cells = planted.chances if kind == "binary" else planted.scores[-1], every_cell(4, 30)
    predicted = askfill.fit(planted.log).predict(cells)
    static = estimates(askfill.fit(planted.log, drift="none"), cells)
    assert distance(predicted["estimate"], wanted) < distance(static, wanted)
    assert predicted.eval("upper - lower").mean() < most


def test_one_seed_gives_one_result_whatever_the_threads():
    log = course(students=200, skills=4).log
    results = []
    for threads in (1, 3):
        model = askfill.fit(log[:-500], threads=threads, draws=10)
        results.append(pd.concat([model.replay(log[-500:]), model.predict(log)]))
    pd.testing.assert_frame_equal(*results, check_exact=True)


SMALL = course("number", 30, 20, 12, skills=3).log
ODD_LOGS = {
    "one line": SMALL[:1],
    "one student": course("number", 1, 100, 12).log,
    "one question": course("number", 10, 20, 1).log,
    "one answer each": SMALL[:30].assign(time=np.arange(30)),
    "one time": SMALL.assign(time=5),
    "a huge gap": SMALL.assign(time=SMALL["time"] + 1e12 * (SMALL["time"] > 9)),
    "tiny negative times": SMALL.assign(time=-1e-9 * SMALL["time"]),
    "some times missing": SMALL.assign(time=SMALL["time"].mask(SMALL.index % 7 == 3)),
    "some skills missing": SMALL.assign(skill=SMALL["skill"].mask(SMALL["col"] < 5)),
    "no noise": SMALL.assign(value=SMALL["time"] + 0.37 * SMALL["col"] - 9),
}


@pytest.mark.parametrize("name", ODD_LOGS)
@pytest.mark.parametrize("binary", [False, True])
def test_odd_logs_give_finite_and_ordered_intervals(name, binary):
    log = ODD_LOGS[name]
    log = log.assign(value=log["value"] > 0) if binary else log
    model = askfill.fit(log, draws=20)
    frames = [model.replay(log[:3]), model.predict(log[["row", "col"]]), model.predict(log)]
    figures = pd.concat(frames)[["lower", "estimate", "upper"]].to_numpy()
    assert np.isfinite(figures).all()
    assert (np.diff(figures) >= 0).all()


def test_one_cell_that_is_measured_over_time_is_followed():
    values = np.repeat([10.0, 20.0], 40) + np.random.default_rng(0).normal(0, 0.5, 80)
    log = pd.DataFrame({"row": "a", "col": "x", "value": values, "time": np.arange(80)})
    assert estimates(askfill.fit(log), [("a", "x")])[0] == pytest.approx(20, abs=2)


@pytest.mark.parametrize("seed", range(4))
def test_a_small_class_of_faint_drift_still_follows_a_student_who_is_told(seed):
    model = askfill.fit(course("binary", 30, 20, 30, walk=0.1, seed=seed).log)
    model.tell([("new", k, int(k >= 10), k) for k in range(20)], refit=False)
    now, early = (estimates(model, [("new", k, time) for k in range(30)]) for time in (20, 2))
    assert np.median(now) > np.median(early) + 0.02


def test_two_wrong_answers_that_pass_for_slips_are_fitted():
    features = pd.DataFrame({"row": range(6), "class": list("yxyxxy")})
    model = askfill.fit([(0, 0, 0, 0), (0, 0, 0, 1)], row_features=features, effort="quick")
    assert 0 < model.predict([(0, 0)])["estimate"][0] < 0.5


def test_a_row_that_returns_after_an_endless_gap_is_learned_as_after_a_long_one():
    first = askfill.fit(random_walk(30, 15, drift=0.3).log, effort="quick")
    models = askfill.fit(first), first
    for model, time in zip(models, (1e12, 1e300), strict=True):
        model.tell([(0, col, col % 2, time) for col in range(6)])
    long, endless = (estimates(model, every_cell(30, 15)) for model in models)
    np.testing.assert_allclose(endless, long, atol=0.01)
