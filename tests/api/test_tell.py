from copy import deepcopy
from functools import cache

import numpy as np
import pandas as pd
import pytest

import askfill
from tests.classes import count_fits, course, dated, distance, estimates, every_cell
from tests.planted import long, low_rank, pairs

TRUTH = low_rank(80, 40)
LINES = long(TRUTH).sample(frac=1, random_state=0).reset_index(drop=True)
CELLS = every_cell(80, 40)
LOGS = {
    "static": LINES[:1500],
    "drifting": dated(course("number").log),
    "answers": dated(course(skills=4).log),
}


@cache
def _fitted(name):
    return askfill.fit(LOGS[name], draws=40, kind="binary" if name == "answers" else None)


def fresh(name):
    return deepcopy(_fitted(name))


def assert_same(first, second, **tolerance):
    pd.testing.assert_frame_equal(first.data.to_frame(), second.data.to_frame())
    pd.testing.assert_frame_equal(first.predict(CELLS), second.predict(CELLS), **tolerance)


@pytest.mark.parametrize("axis", ["row", "col"])
def test_a_newcomers_first_answers_do_nearly_what_a_refit_would(monkeypatch, axis):
    new, other = LINES[axis] >= LINES[axis].max() - 7, "col" if axis == "row" else "row"
    told, rest = LINES[new & (LINES[other] < 12)], LINES[new & (LINES[other] >= 12)]
    model, refits = askfill.fit(LINES[~new]), count_fits(monkeypatch)
    before = distance(estimates(model, rest), rest["value"])
    model.tell(told)
    after = distance(estimates(model, rest), rest["value"])
    assert not refits
    assert set(model.predict(rest)["seen"]) == {"both"}
    model.refit()
    assert after < min(0.4 * before, 1.15 * distance(estimates(model, rest), rest["value"]))


def test_telling_one_newcomer_leaves_the_next_at_the_prior():
    model, cells = fresh("static"), [("second", j) for j in range(5, 40)]
    before = model.predict(cells)
    model.tell([("first", j, 2.0) for j in range(5)])
    pd.testing.assert_frame_equal(model.predict(cells), before)


@pytest.mark.parametrize("name", LOGS)
def test_one_at_a_time_equals_all_at_once_and_leaves_the_original_alone(name):
    before = _fitted(name).predict(CELLS)
    answers = [(i % 7 * 13, i * 3 % 43, float(i % 3 > 0)) for i in range(30)]
    singly, together = fresh(name), fresh(name)
    for answer in answers:
        singly.tell(answer)
    together.tell(answers)
    assert_same(singly, together, atol=1e-5)
    assert distance(estimates(singly, CELLS), before["estimate"]) > 1e-3
    pd.testing.assert_frame_equal(_fitted(name).predict(CELLS), before, check_exact=True)
    assert len(_fitted(name).data) == len(LOGS[name])


def test_an_answer_may_be_a_tuple_a_dict_a_frame_or_a_file(tmp_path):
    answer = {"row": 3, "col": 4, "value": "right", "time": "2024-08-01"}
    pd.DataFrame([answer]).to_csv(tmp_path / "new.csv", index=False)
    first = fresh("answers")
    first.tell(tuple(answer.values()))
    for source in (answer, pd.DataFrame([answer]), tmp_path / "new.csv"):
        model = fresh("answers")
        model.tell(source)
        assert_same(model, first)


def test_it_refits_when_it_has_grown_by_a_tenth_unless_that_is_deferred(monkeypatch):
    model, refits = fresh("static"), count_fits(monkeypatch)
    for start in range(1500, 1700, 50):
        model.tell(LINES[start : start + 50])
    model.tell(LINES[1700:2500], refit=False)
    assert refits == [1650]
    model.tell(LINES[2500:2501])
    assert refits == [1650, 2501]
    assert_same(model, askfill.fit(LINES[:2501], draws=40))


def test_a_model_that_starts_empty_ends_near_a_refit():
    model, rest = askfill.fit(None, draws=30), LINES[1500:]
    assert model.predict([("a", "x")])["seen"][0] == "neither"
    for batch in np.split(np.arange(1500), [1, 2, 5, *range(60, 1500, 60)]):
        model.tell(LINES.take(batch))
    errors = [distance(estimates(m, rest), rest["value"]) for m in (model, _fitted("static"))]
    assert errors[0] < 1.05 * errors[1]


def test_what_is_told_is_measured_for_fill_top_and_ask():
    model = fresh("static")
    cell = pairs(model.top(1, rows=[0]))[0]
    model.tell([(*cell, 0.25), ("new", "newer", 0.5)])
    assert cell not in pairs(model.top(99, rows=[0])) + pairs(model.ask(9, rows=[0]))
    assert cell not in pairs(model.top(99))
    assert model.fill().shape == (81, 41)
    assert (model.fill().loc[cell], model.fill().loc["new", "newer"]) == (0.25, 0.5)


@pytest.mark.parametrize("refit", [False, True], ids=["filtered", "refitted in between"])
def test_a_sheet_that_is_sent_twice_counts_once(monkeypatch, refit):
    sheet = LINES[1500:1520].assign(order_id=range(20))
    once, refits = fresh("static"), count_fits(monkeypatch)
    once.tell(sheet)
    if refit:
        once.refit()
    twice = deepcopy(once)
    twice.tell(sheet[::-1])
    assert_same(twice, once, check_exact=True)
    twice.tell(LINES[1510:1530].assign(order_id=range(10, 30)))
    assert len(twice.data) == 1530
    assert len(refits) == refit


def test_a_cell_that_is_told_twice_without_an_id_is_two_observations():
    model = fresh("static")
    for value in (0.2, 0.6):
        model.tell(("new", 0, value))
    assert len(model.data) == 1502
    assert model.fill().loc["new", 0] == pytest.approx(0.4)


@pytest.mark.parametrize("fitted", [1500, 1520], ids=["told", "in the fit"])
def test_a_changed_value_under_the_same_id_is_a_correction(fitted):
    right = LINES[:1520].assign(order_id=range(1520))
    mistyped = right.assign(value=right["value"] + 2 * (right.index == 1510))
    model = askfill.fit(mistyped[:fitted], draws=20)
    model.tell(mistyped[1500:])
    model.tell(right[1505:], refit=False)
    assert_same(model, askfill.fit(right, draws=20))


def test_a_late_answer_lands_where_it_would_have_in_time():
    days = pd.date_range("2024-01-01", periods=12, freq="15D")
    own = pd.DataFrame({"row": 99, "col": range(12), "value": np.linspace(-2, 2, 12), "time": days})
    in_time, late, timeless = (fresh("drifting") for _ in range(3))
    in_time.tell(own)
    for model, first in ((late, own[:3]), (timeless, own[:3].drop(columns="time"))):
        model.tell(own[3:])
        model.tell(first)
    wanted, found, misplaced = (
        estimates(model, [(99, j) for j in range(40)]) for model in (in_time, late, timeless)
    )
    assert distance(found, wanted) < 0.1 * distance(misplaced, wanted)


def test_an_answer_without_a_time_is_now():
    model = fresh("answers")
    model.tell([(0, 0, 1, "2024-09-01")])
    model.tell((1, 1, 0))
    assert model.data.to_frame()["time"][-2:].tolist() == [pd.Timestamp("2024-09-01")] * 2
    steps = askfill.fit(course(students=5, steps=6).log, draws=5)
    steps.tell([(0, 0, 1), ("new", 0, 1), (0, 1, 0)], refit=False)
    told = steps.data.to_frame()[-3:]
    assert dict(zip(pairs(told), told["time"], strict=True)) == {
        (0, 0): 6,
        (0, 1): 7,
        ("new", 0): 0,
    }


def test_the_first_times_place_the_earlier_observations_before_them():
    model = fresh("static")
    model.tell([(0, 0, 0.1, "2024-05-01"), (0, 1, 0.2, "2024-06-01")])
    assert model.data.to_frame()["time"].dt.month.tolist() == [5] * 1501 + [6]


@pytest.mark.parametrize("drift", ["auto", "none"])
def test_a_new_question_takes_after_its_skill(drift):
    planted = course("number", walk=0.1, skills=2)
    model = askfill.fit(planted.log, drift=drift, draws=40)
    model.tell(pd.DataFrame({"row": 0, "col": [50, 51, 52], "value": 0.0, "skill": [0, 1, 9]}))
    wanted = planted.scores[-1, 1:, 0] - planted.scores[-1, 1:, 1]
    for _ in ("filtered", "refitted"):
        first, second, unheard_of = model.fill().loc[1:, [50, 51, 52]].to_numpy().T
        assert np.corrcoef(first - second, wanted)[0, 1] > 0.9
        assert np.isfinite(unheard_of).all()
        model.refit()


@pytest.mark.parametrize(
    ("values", "new"),
    [
        pytest.param(LINES["value"] > 0, 3, id="binary to ratings"),
        pytest.param(LINES["value"] > 0, 0.5, id="partial credit"),
        pytest.param(LINES["value"].round().clip(-2, 1) + 3, 5, id="a new level"),
        pytest.param(LINES["value"].round().clip(-2, 1) + 3, 3.14, id="ratings to numbers"),
    ],
)
def test_an_inferred_kind_widens_when_a_value_needs_it(values, new):
    lines = LINES.assign(value=values.astype(float))[:600]
    lines.loc[599, "value"] = new
    model = askfill.fit(lines[:599], draws=10)
    model.tell(lines[599:], refit=False)
    assert_same(model, askfill.fit(lines, draws=10))


@pytest.mark.parametrize("call", ["tell", "replay"])
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1,2,7,2024-09-02", "line 3.*7 is neither"),
        ("1,2,-1,2024-09-02", "line 3.*-1 is neither"),
        ("1,2,1,someday", "line 3.*someday"),
        ("1,2,perhaps,2024-09-02", "line 3.*perhaps"),
    ],
)
def test_refused_answers_change_nothing(tmp_path, call, line, message):
    (tmp_path / "new.csv").write_text(f"row,col,value,time\nnew,newer,1,2024-09-01\n{line}\n")
    model, untouched = fresh("answers"), fresh("answers")
    with pytest.raises(askfill.InputError, match=message):
        getattr(model, call)(tmp_path / "new.csv")
    for each in (model, untouched):
        each.tell((0, 0, 1))
    assert_same(model, untouched, check_exact=True)
    assert model.data.shape == (80, 40)


def test_a_refit_that_is_refused_changes_nothing():
    model = askfill.fit(LINES[:300].round(), kind="ordinal", draws=5)
    untouched = deepcopy(model)
    with pytest.raises(askfill.InputError, match="different values"):
        model.tell(LINES[300:900])
    assert_same(model, untouched, check_exact=True)


@pytest.mark.parametrize("method", ["grals", "svt", "lowems"])
def test_other_methods_are_refitted(method):
    model = askfill.fit(LINES[:500], method)
    model.tell(LINES[500:505], refit=False)
    assert_same(model, askfill.fit(LINES[:505], method))
