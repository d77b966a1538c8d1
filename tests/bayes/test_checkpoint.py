import numpy as np
import pandas as pd
import pytest

import askfill
from askfill.bayes.gibbs import checkpoint
from askfill.bayes.gibbs.chain import Chain
from tests import planted
from tests.devices import DEVICES


def job(kind):
    rng, table = np.random.default_rng(0), planted.long(planted.hide(planted.low_rank(60, 40)))
    options = {"draws": 12}
    if kind == "rising rank":
        table = planted.long(planted.low_rank(50, 44, 20, 0.01))
    elif kind == "falling rank":
        table = planted.long(planted.low_rank(70, 64, noise=0.5))
    elif kind == "ratings with features":
        table["value"] = (table["value"] + 4).round().clip(1, 5)
        options["row_features"] = pd.DataFrame({"row": range(60), "kind": rng.choice([*"abc"], 60)})
    elif kind == "repeated answers in groups, in time":
        table = table.sample(frac=2, replace=True, random_state=0)
        table["value"] = table["value"] + rng.normal(size=len(table)) > 0
        table = table.assign(skill=table["col"] % 4, time=np.arange(len(table)))
    elif kind == "bounds":
        table["value"] = np.where(table["value"] > 1, ">1", table["value"].astype(str))
    return table, options


def fit_until(stops, monkeypatch, table, **options):
    """Fit with Ctrl-C before each of some sweeps, counted over all attempts; also how many ran."""
    sweep, calls = Chain.sweep, []

    def interrupted(*given, **named):
        calls.append(1)
        if len(calls) in stops:
            raise KeyboardInterrupt
        sweep(*given, **named)

    with monkeypatch.context() as patch:
        patch.setattr(Chain, "sweep", interrupted)
        patch.setattr(checkpoint, "_LEAST_PAUSE", 0)
        patch.setattr(checkpoint, "_WORK_PER_WRITE", 0)
        for _ in stops:
            with pytest.raises(KeyboardInterrupt):
                askfill.fit(table, **options)
        return askfill.fit(table, **options), len(calls) - len(stops)


@pytest.mark.parametrize(
    "kind",
    [
        "numbers",
        "rising rank",
        "falling rank",
        "ratings with features",
        "repeated answers in groups, in time",
        "bounds",
    ],
)
def test_a_resumed_fit_repeats_no_sweep_and_equals_an_unbroken_one(kind, tmp_path, monkeypatch):
    table, options = job(kind)
    whole, sweeps = fit_until([], monkeypatch, table, **options)
    stops, path = [2, 5, sweeps - 11, sweeps - 2], tmp_path / "fit.checkpoint"
    resumed, again = fit_until({*stops}, monkeypatch, table, checkpoint=path, **options)
    cells = np.argwhere(np.ones((50, 40)))
    pd.testing.assert_frame_equal(resumed.predict(cells), whole.predict(cells), check_exact=True)
    assert again == sweeps
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("last", ["there", "cpu"])
def test_a_fit_on_a_device_goes_on_there_or_without_it(device, last, tmp_path, monkeypatch):
    table, options = job("numbers")
    options |= {"rank": 2, "device": device}
    whole, sweeps = fit_until([], monkeypatch, table, **options)
    options["checkpoint"] = tmp_path / "fit.checkpoint"
    with monkeypatch.context() as patch:
        patch.setattr(checkpoint.Checkpoint, "discard", lambda _: None)
        fit_until({sweeps - 2}, monkeypatch, table, **options)
    options["device"] = device if last == "there" else last
    resumed, again = fit_until([], monkeypatch, table, **options)
    pd.testing.assert_frame_equal(resumed.fill(), whole.fill(), atol=1e-5)
    assert again == 0


@pytest.fixture
def left_behind(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint.Checkpoint, "discard", lambda _: None)
    askfill.fit(job("numbers")[0], draws=4, checkpoint=tmp_path / "fit.checkpoint")
    monkeypatch.undo()
    return tmp_path / "fit.checkpoint"


@pytest.mark.parametrize("change", ["value", "seed", "draws"])
def test_another_job_s_checkpoint_is_refused_and_kept(left_behind, change):
    table, before = job("numbers")[0], left_behind.read_bytes()
    table.loc[5, "value"] += change == "value"
    options = {"draws": 4 + (change == "draws"), "seed": int(change == "seed")}
    with pytest.raises(askfill.InputError, match="other data or settings"):
        askfill.fit(table, checkpoint=left_behind, **options)
    assert left_behind.read_bytes() == before


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-50], lambda _: b"row,col,value\n", bytes.lower]
)
def test_what_is_no_whole_checkpoint_is_refused_and_kept(left_behind, damage):
    left_behind.write_bytes(content := damage(left_behind.read_bytes()))
    with pytest.raises(askfill.InputError, match="not a checkpoint"):
        askfill.fit(job("numbers")[0], draws=4, checkpoint=left_behind)
    assert left_behind.read_bytes() == content
