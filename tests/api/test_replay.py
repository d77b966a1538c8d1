from copy import deepcopy
from functools import cache

import numpy as np
import pandas as pd
import pytest

import askfill
from tests.classes import count_fits, course, dated, distance, estimates, every_cell
from tests.planted import pairs

FIGURES = ["estimate", "lower", "upper"]
CELLS = every_cell(40, 20)


def log_of(kind):
    return dated(course(kind, 40, 40, 20, walk=0.4, skills=2).log)


@cache
def _fitted(kind, drift):
    """Without the last five steps, or the first three students."""
    return askfill.fit(log_of(kind)[:-200].query("row > 2"), drift=drift, draws=20)


def fresh(kind="binary", drift="auto"):
    return deepcopy(_fitted(kind, drift))


def by_hand(model, log, refit):
    """The log must be in order of time."""
    lines = []
    for k in range(len(log)):
        lines.append(model.predict(log[k : k + 1].drop(columns="value")))
        model.tell(log[k : k + 1], refit=refit)
    return pd.concat(lines, ignore_index=True)


@pytest.mark.parametrize("kind", ["binary", "ordinal", "number"])
@pytest.mark.parametrize("drift", ["auto", "none"])
def test_replay_equals_predicting_and_telling_each_answer(kind, drift):
    log, model, other = log_of(kind)[-200:].query("row < 7"), fresh(kind, drift), fresh(kind, drift)
    replayed, wanted = model.replay(log), by_hand(other, log, True)
    pd.testing.assert_frame_equal(replayed[wanted.columns], wanted, atol=1e-5)
    np.testing.assert_allclose(estimates(model, CELLS), estimates(other, CELLS), atol=1e-5)


def test_it_refits_where_tell_would():
    log = log_of("binary")[:130]
    model, other = (askfill.fit(log[:100], draws=5) for _ in range(2))
    replayed, wanted = model.replay(log[100:]), by_hand(other, log[100:], True)
    np.testing.assert_allclose(replayed[FIGURES], wanted[FIGURES], atol=1e-5)


def test_late_answers_are_predicted_for_their_own_time():
    log = log_of("number")[400:600].query("row == 5")
    replayed, wanted = fresh("number").replay(log), by_hand(fresh("number"), log, True)
    np.testing.assert_allclose(replayed[FIGURES], wanted[FIGURES], atol=1e-5)


@pytest.mark.parametrize(
    ("kind", "changed", "refit"),
    [("binary", 0, False), ("binary", 0, True), ("binary", 4, True), ("number", 1e6, False)],
)
def test_changing_an_answer_and_all_later_ones_changes_no_prediction_so_far(kind, changed, refit):
    log = log_of(kind)[-200:]
    altered = log.assign(value=log["value"].mask(np.arange(200) >= 150, changed))
    first, second = (fresh(kind).replay(each, refit=refit)[FIGURES] for each in (log, altered))
    np.testing.assert_allclose(first[:151], second[:151], atol=1e-9)
    assert distance(first[151:], second[151:]) > 1e-3


def test_a_log_without_times_is_taken_in_the_order_given():
    model = askfill.fit(course().log.query("row > 0 or time < 20"), draws=10)
    wrong, right = (deepcopy(model).replay([(1, 3, 1), (0, 3, value)]) for value in (0, 1))
    assert wrong["estimate"][0] == right["estimate"][0]


def test_lines_are_taken_in_order_of_time_and_come_back_in_the_order_given():
    log = log_of("binary")[-100:].reset_index(drop=True)
    log["time"] += pd.to_timedelta(log.index, "s")
    shuffled = log.sample(frac=1, random_state=0)
    replayed = fresh().replay(shuffled)
    assert replayed.columns.tolist() == ["row", "col", "value", "time", *FIGURES, "seen"]
    assert pairs(replayed) == pairs(shuffled)
    pd.testing.assert_frame_equal(
        replayed, fresh().replay(log).take(shuffled.index).reset_index(drop=True)
    )


def test_seen_tells_what_was_known_by_then():
    replayed = fresh().replay([("a", "x", 1), ("a", "y", 0), ("b", "x", 1), ("b", 0, 1), (5, 0, 1)])
    assert replayed["seen"].tolist() == ["neither", "row", "col", "both", "both"]


def test_new_students_are_soon_predicted_well():
    planted = course(students=200)
    known, new = planted.log.query("row < 150"), planted.log.query("row >= 150")
    model = askfill.fit(known)
    unaided, replayed = estimates(model, new), model.replay(new, refit=False)["estimate"]
    assert distance(replayed, new["value"]) < 0.85 * distance(unaided, new["value"])
    assert replayed.mean() == pytest.approx(new["value"].mean(), abs=0.03)


@pytest.mark.parametrize("kind", ["binary", "ordinal"])
def test_an_empty_model_learns_a_whole_log(kind):
    log, model = log_of(kind).query("row < 8"), askfill.fit(None, draws=5)
    replayed = model.replay(log)
    assert np.isfinite(replayed[FIGURES]).all(axis=None)
    later = replayed[160:]
    assert distance(later["estimate"], later["value"]) < later["value"].std()
    pd.testing.assert_frame_equal(model.data.to_frame(), replayed[["row", "col", "value", "time"]])


def test_answers_whose_ids_have_come_before_are_predicted_but_not_learned():
    sheet, model = log_of("binary")[-200:-180].assign(order_id=range(20)), fresh()
    model.replay(sheet)
    before, count = model.predict(sheet), len(model.data)
    np.testing.assert_allclose(model.replay(sheet)[FIGURES], before[FIGURES], atol=1e-9)
    assert len(model.data) == count


def test_a_log_full_of_corrections_takes_few_refits_and_leaves_none_out(monkeypatch):
    log = log_of("number")[:600].drop(columns="time").assign(order_id=range(600))
    corrected = log.assign(value=log["value"] + (log.index % 3 == 0))
    model, refits = askfill.fit(log[:550], draws=5), count_fits(monkeypatch)
    model.replay(corrected)
    assert len(refits) < 25
    assert model.data.values.tolist() == corrected["value"].tolist()


def test_a_log_full_of_wild_values_takes_few_refits_and_leaves_none_out(monkeypatch):
    log = log_of("number").drop(columns="time")
    log.loc[1300::3, "value"] = 1e6 * np.arange(1, 101)
    model, refits = askfill.fit(log[:1300], draws=5), count_fits(monkeypatch)
    model.replay(log[1300:])
    assert len(refits) < 25
    assert sorted(model.data.values) == sorted(log["value"])


def test_other_methods_predict_from_their_last_refit():
    log = log_of("number")[:600].drop(columns=["time", "skill"])
    model = askfill.fit(log[:500], "grals")
    before = estimates(model, log[500:550])
    replayed = model.replay(log[500:])
    np.testing.assert_allclose(replayed["estimate"][:50], before)
    assert "lower" not in replayed
    assert len(model.data) == 600
