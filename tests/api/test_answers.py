"""Right/wrong logs, as a learning platform would use them."""

import os
from copy import deepcopy
from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import askfill
from benchmarks.answer_logs import assist2009, is_last_tenth, scores
from tests.classes import course, dated, estimates, every_cell
from tests.planted import pairs

LOG = dated(course(skills=4).log)
CELLS = every_cell(80, 40)
FEW = course(students=20, steps=15, questions=10).log


@pytest.fixture(scope="module")
def model():
    return askfill.fit(LOG)


@cache
def from_zeros_and_ones():
    return askfill.fit(FEW, draws=10).fill()


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        (-1, 1),
        (False, True),
        ("false", "TRUE"),
        ("no", "yes"),
        ("wrong", "right"),
        ("Incorrect", "Correct"),
        ("fail", "pass"),
    ],
)
def test_every_spelling_of_right_and_wrong_gives_the_same_chances(wrong, right):
    log = FEW.assign(value=np.where(FEW["value"] == 1, right, wrong))
    pd.testing.assert_frame_equal(askfill.fit(log, draws=10).fill(), from_zeros_and_ones())


def test_signs_are_told_and_replayed_as_zeros_and_ones_are():
    results = []
    for log in (FEW, FEW.assign(value=2 * FEW["value"] - 1)):
        model = askfill.fit(log[:200], draws=10)
        model.tell(log[200:210])
        results.append(model.replay(log[210:]).drop(columns="value"))
    pd.testing.assert_frame_equal(*results)


def test_two_other_numbers_are_not_right_and_wrong():
    filled = askfill.fit(FEW.assign(value=FEW["value"] + 1), draws=10).fill().to_numpy()
    assert 1 <= filled.min() < filled.max() <= 2


@pytest.mark.parametrize("told", [False, True], ids=["fitted", "told"])
def test_ten_wrong_in_january_and_ten_right_in_june_give_a_good_july(model, told):
    days = [*pd.date_range("2024-01-08", periods=10), *pd.date_range("2024-06-10", periods=10)]
    july = pd.DataFrame({"row": 999, "col": range(40), "time": pd.Timestamp("2024-07-10")})
    chances = []
    for values in ([0] * 10 + [1] * 10, [1] * 10 + [0] * 10):
        own = pd.DataFrame({"row": 999, "col": range(20), "value": values, "time": days})
        own["skill"] = own["col"] % 4
        learner = deepcopy(model) if told else askfill.fit(pd.concat([LOG, own]))
        if told:
            learner.tell(own)
        chances.append(np.median(estimates(learner, july)))
    assert chances[0] > 0.5 > chances[1]


@pytest.mark.parametrize("row", [0, 7, "new"])
@pytest.mark.parametrize("col", [3, 18, "new"])
@pytest.mark.parametrize("time", [None, "2024-03-02"])
def test_the_chance_after_a_wrong_answer_is_never_above_that_after_a_right_one(
    model, row, col, time
):
    after = []
    for value in ("wrong", "right"):
        copy = deepcopy(model)
        copy.tell((row, col, value, time))
        after.append(estimates(copy, [(row, col)])[0])
    assert after[0] <= after[1]
    assert time or after[0] < estimates(model, [(row, col)])[0] < after[1]


@pytest.mark.parametrize("drift", ["auto", "none"])
def test_all_right_and_all_wrong_rows_stay_short_of_certainty(drift):
    log = LOG.assign(value=LOG["value"].mask(LOG["row"] < 2, LOG["row"]))
    model = askfill.fit(log, drift=drift)
    model.tell([(row, j % 40, row) for row in (0, 1) for j in range(300)], refit=False)
    wrong, right = estimates(model, every_cell(2, 40)).reshape(2, 40)
    assert 0 < wrong.min() <= wrong.mean() < 0.1
    assert 0.9 < right.mean() <= right.max() < 1


@pytest.mark.parametrize("value", [0, 1])
def test_a_log_of_one_outcome_can_still_learn_the_other(value):
    model = askfill.fit(FEW.assign(value=value), draws=10)
    before = abs(estimates(model, [(0, 0)])[0] - value)
    model.tell((0, 0, 1 - value))
    assert 0 < before < 0.1
    assert before < abs(estimates(model, [(0, 0)])[0] - value) < 1


@pytest.mark.parametrize(
    ("line", "message"),
    [("b,x,2,2024-01-03", r"line 4.*2 is neither"), ("b,x,1,2024-13-45", r"line 4.*2024-13-45")],
)
def test_a_third_value_or_an_unreadable_date_is_refused_with_its_line(tmp_path, line, message):
    path = tmp_path / "log.csv"
    path.write_text(f"row,col,value,time\na,x,1,2024-01-01\na,y,0,2024-01-02\n{line}\n")
    with pytest.raises(askfill.InputError, match=message):
        askfill.fit(path, kind="binary")


@pytest.mark.parametrize("kind", ["binary", "ordinal", "number"])
@pytest.mark.parametrize("skills", [0, 3])
@pytest.mark.parametrize("drift", ["auto", "none"])
def test_fill_and_top_agree_with_predict_before_and_after_tell(kind, skills, drift):
    log = dated(course(kind, 40, 40, 30, walk=0.4, skills=skills).log)
    model = askfill.fit(log[:-40], drift=drift, draws=20)
    strangers = log[-3:].assign(row=[0, 77, 77], col=[55, 55, 1])
    for answers in (None, pd.concat([log[-40:-20], strangers])):
        if answers is not None:
            model.tell(answers, refit=False)
        gaps = pd.concat(model.predict_gaps())
        filled = model.fill().stack().loc[pairs(gaps)]
        np.testing.assert_allclose(filled, gaps["estimate"], atol=1e-4)
        best = gaps.sort_values(["row", "estimate"], ascending=[True, False]).groupby("row").head(3)
        np.testing.assert_allclose(model.top(3)["estimate"], best["estimate"], atol=1e-4)


@pytest.mark.parametrize("drift", ["auto", "none"])
def test_ask_prefers_questions_whose_answers_are_in_doubt(drift):
    model = askfill.fit(LOG, drift=drift)
    picks, gaps = model.ask(60), pd.concat(model.predict_gaps())
    assert len(set(pairs(picks)) & set(pairs(gaps))) == 60
    assert (picks["gain"] > 0).all()
    surety = abs(estimates(model, picks[["row", "col"]]) - 0.5).mean()
    assert surety < 0.6 * abs(gaps["estimate"] - 0.5).mean()


def test_a_cell_measured_long_ago_is_worth_asking_again():
    log = dated(course("number").log.query("row > 0 or time < 10"))
    stale, fresh = pairs(log[:1]), pairs(log[-20:])
    assert pairs(askfill.fit(log).ask(1, candidates=fresh + stale)) == stale
    with pytest.raises(askfill.InputError, match="all are measured"):
        askfill.fit(log, drift="none").ask(1, candidates=fresh + stale)


@pytest.mark.skipif("ASKFILL_DATA" not in os.environ, reason="ASKFILL_DATA is not set")
class TestAssistments:
    def test_the_next_answers_of_new_students(self):
        log, is_new = assist2009()
        replayed = askfill.fit(log[~is_new]).replay(log[is_new], refit=False)
        assert roc_auc_score(replayed["value"], replayed["estimate"]) >= 0.778

    def test_each_students_last_tenth(self):
        log, _ = assist2009()
        held = is_last_tenth(log)
        found = scores(estimates(askfill.fit(log[~held]), log[held]), log["value"][held])
        assert found["auc"] >= 0.783
        assert found["log_loss"] <= 0.531
