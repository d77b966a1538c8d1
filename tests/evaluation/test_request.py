import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import askfill
from askfill.cli.main import app
from askfill.data.synthetic import drug_screen
from askfill.evaluation.marks import marked_splits

SCREEN = drug_screen(14, 10)
DRUGS = SCREEN.groupby("drug")["value"].mean().reset_index(name="potency")
OWN = {"col_features": DRUGS, "effort": "quick", "rank": 2}
ONCE = {"held_out": 0.3, "threads": 1}
SHORT = {"budget": 0.5, "rounds": 1, "seeds": 1, "threads": 1}


def scores(found):
    return found.scores.drop(columns="seconds", errors="ignore")


@pytest.mark.parametrize(("call", "plan"), [(askfill.evaluate, ONCE), (askfill.simulate, SHORT)])
def test_a_model_brings_its_side_tables_and_options(call, plan, tmp_path):
    askfill.fit(SCREEN, **OWN).save(path := tmp_path / "model")
    own = scores(call(path, **plan))
    pd.testing.assert_frame_equal(own, scores(call(SCREEN, **OWN, **plan)))
    assert not own.equals(scores(call(SCREEN, effort="quick", rank=2, **plan)))


def test_the_command_starts_from_the_model_and_takes_changes(tmp_path):
    askfill.fit(SCREEN, "grals", rank=2, penalty=3.0).save(path := tmp_path / "model")
    given = ["evaluate", str(path), "--rank", "1", "--held-out", "0.3", "--threads", "1"]
    assert '"grals (penalty=3.0, rank=1)"' in CliRunner().invoke(app, given).stdout
    rivals = askfill.evaluate(path, [("bayes", {"effort": "quick"})], **ONCE).scores["method"]
    assert rivals.tolist() == ["bayes (effort=quick)", "averages"]


@pytest.mark.parametrize(("call", "plan"), [(askfill.evaluate, ONCE), (askfill.simulate, SHORT)])
def test_a_fit_in_logarithms_is_scored_in_them(call, plan):
    logs = SCREEN.assign(value=SCREEN["value"] / 10)
    plan = plan | {"effort": "quick", "kind": "number"}
    found = call(logs.assign(value=np.exp(logs["value"])), transform="log", **plan)
    plain = call(logs, units="same", **plan)
    column = "rmse" if call is askfill.evaluate else "fixed"
    np.testing.assert_allclose(found.scores[column][:2], plain.scores[column][:2], rtol=0.02)
    assert call is askfill.simulate or "in natural logarithms" in found.sentence


@pytest.mark.parametrize(
    "marks",
    [
        ["Train.", "dev", "Testing", "held-out"],
        ["training", "train", "valid", "val"],
        ["\uff54rain", "train", "new", "new"],
    ],
)
def test_marks_as_people_write_them(marks):
    ((train, test),) = marked_splits(marks, 4)
    assert (train.tolist(), test.tolist()) == ([1, 1, 0, 0], [0, 0, 1, 1])


def test_what_is_marked_train_is_never_held_out(caplog):
    assert marked_splits(["train", "new", "new"], 3)[0].train.tolist() == [1, 0, 0]
    with pytest.raises(askfill.InputError, match='hold out "test"'):
        marked_splits(["train", "valid", "tset"], 3)
    marked_splits(["train", "trian", "test"], 3)
    assert 'nor for testing: "trian"' in caplog.text
