"""What `tell` makes of words and of blanks."""

import pickle

import numpy as np
import pandas as pd
import pytest

import askfill
from askfill import InputError
from tests.api.studies import log, signs
from tests.planted import hide, low_rank

SIGNS = [("a", "x", 1), ("a", "y", -1), ("b", "x", -1), ("b", "y", 1)]


def frame(value):
    return pd.DataFrame({"row": ["a"], "col": ["z"], "value": [value], "checked": ["yes"]})


@pytest.mark.parametrize(
    ("answers", "value"),
    [
        (("a", "z", "wrong"), -1),
        (("a", "z", False), -1),
        ({"row": "a", "col": "z", "value": "FAIL"}, -1),
        ([frame("no")], -1),
        (frame(False), -1),
        (np.array([[False]]), -1),
        ("wide.csv", -1),
        (("no", "z", 0), 0),
        (frame(0), 0),
    ],
)
def test_wrong_is_minus_one_among_signs_and_a_zero_is_a_zero(answers, value, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "wide.csv").write_text("who,x,y,z\na,,,wrong\n")
    model = askfill.fit(SIGNS, effort="quick", threads=1)
    model.tell(answers)
    assert model.data.values.tolist() == [1, -1, -1, 1, value]


def test_a_replay_and_a_declared_kind_take_words_too():
    model = askfill.fit(SIGNS, kind="binary", effort="quick", threads=1)
    assert model.replay(iter([("c", "x", "wrong"), ("c", "y", "right")]))["value"].tolist() == [
        -1,
        1,
    ]


@pytest.mark.parametrize("call", ["tell", "replay"])
@pytest.mark.parametrize("options", [{"effort": "quick"}, {"method": "dual-graph"}])
def test_a_blank_value_adds_its_ids_as_it_does_in_a_fit(call, options):
    known = signs(log(80))
    blank = pd.DataFrame({"row": ["new"], "col": ["c9"], "value": [None], "skill": ["logic"]})
    model = askfill.fit(known, threads=1, **options)
    getattr(model, call)(blank)
    whole = askfill.read([known, blank])
    assert len(model.data) == 80
    assert model.fill().notna().all().all()
    assert model.fill().index.equals(whole.row_ids.labels)
    assert model.fill().columns.equals(whole.col_ids.labels)
    assert model.data.grouping.to_frame().equals(whole.grouping.to_frame())


def test_tell_says_what_it_learned():
    model = askfill.fit(None, threads=1)
    sheet = pd.DataFrame(
        {"row": list("abc"), "col": "x", "value": [1.5, 2.5, None], "id": list("pqr")}
    )
    assert model.tell(sheet) == (2, 0, 0, 3, 1)
    assert model.tell(sheet.assign(value=[1.5, 3.5, 4.5])) == (1, 1, 1, 0, 0)
    assert model.tell(("d", "x", 99), missing=99) == (0, 0, 0, 1, 0)
    with pytest.raises(InputError, match="no option 'effort'"):
        model.tell(sheet, effort="best")


@pytest.mark.parametrize("kind", ["number", "ratings", "mixed", "log", "ordinal", "binary"])
def test_tuples_teach_what_frames_do(kind):
    table = low_rank(30, 12, noise=0.3)
    ratings, scales = np.rint(table + 3).clip(1, 5), 10.0 ** np.arange(12)
    given = {"number": table, "mixed": table * scales, "log": np.exp(table), "binary": table > 0}
    table = given.get(kind, ratings) * 1.0
    options = {"log": {"transform": "log"}, "ordinal": {"kind": "ordinal"}}.get(kind, {})
    by_tuples = askfill.fit(hide(table, 0.5), effort="quick", **options)
    # A newcomer moves the arrays, and a copy must not go on writing to the original's.
    lines = [(row, row % 12, table[row % 30, row % 12]) for row in [*range(9), *range(30, 60)] * 2]
    by_tuples.tell(lines[0], refit=False)
    by_frames = pickle.loads(pickle.dumps(by_tuples))
    for line in lines:
        learned = by_frames.tell(pd.DataFrame([line], columns=["row", "col", "value"]), refit=False)
        assert by_tuples.tell(line, refit=False) == learned
    cells = [line[:2] for line in lines]
    assert by_tuples.predict(cells).equals(by_frames.predict(cells))
    assert by_tuples.data.to_frame().equals(by_frames.data.to_frame())
    assert by_tuples.learner.told == len(lines) + 1


def test_tuples_bring_on_refits_and_refusals():
    model = askfill.fit(low_rank(6, 5, noise=0.3), effort="quick", threads=1)
    fitted = []
    for value in (0.1, 0.2, 0.1, 1e6):
        model.tell((1, 2, value))
        fitted.append(model.learner.fitted)
    assert fitted == [30, 30, 33, 34]
    for line, problem in [((1, 2, 10**400), "not finite"), (("", 2, 1.0), "id is missing")]:
        with pytest.raises(InputError, match=problem):
            model.tell(line)
    assert model.tell((1, 2, np.nan)).new == model.tell((1, 2, pd.NA)).new == 0
