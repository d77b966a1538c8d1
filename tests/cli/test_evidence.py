import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import askfill
from askfill.cli.main import app
from askfill.data.synthetic import drug_screen
from askfill.evaluation.truth import Truth


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache")
    screen = drug_screen(12, 9).assign(split=np.resize(["train", "train", "train", "test"], 108))
    screen.to_csv("screen.csv", index=False)


def run(line):
    return CliRunner().invoke(app, line.split(), catch_exceptions=False)


@pytest.mark.parametrize(
    ("line", "call"),
    [
        (
            "evaluate screen.csv --split split --method bayes,imc:rank=2 --effort quick --seed 2",
            lambda: askfill.evaluate(
                "screen.csv", ["bayes", ("imc", {"rank": 2})], split="split", effort="quick", seed=2
            ),
        ),
        (
            "simulate screen.csv --sampler igcs:zeta=2 --method averages -n 40 --threads 1",
            lambda: askfill.simulate(
                "screen.csv",
                ("igcs", {"zeta": 2}),
                method="averages",
                budget=40,
                threads=1,
            ),
        ),
    ],
)
def test_a_command_gives_what_the_library_gives(line, call):
    result, found = run(line), call()
    printed = pd.read_csv(io.StringIO(result.stdout))
    pd.testing.assert_frame_equal(
        *(t.filter(regex="^(?!seconds)") for t in (printed, found.scores))
    )
    assert result.stderr.splitlines()[-1] == found.sentence


def test_an_interrupted_command_goes_on_and_then_tidies_up(monkeypatch):
    fits, fit = [], Truth.fit

    def interrupted(*arguments):
        fits.append(arguments)
        if len(fits) == 4:
            raise KeyboardInterrupt
        return fit(*arguments)

    monkeypatch.setattr(Truth, "fit", interrupted)
    line = "evaluate screen.csv --method averages --folds 5 --threads 1"
    assert run(line).exit_code == 130
    assert "3 of 5 parts are finished" in run(line).stderr
    assert len(fits) == 6
    assert not list(Path("cache").glob("parts/*"))


def test_a_saved_model_stands_for_its_observations():
    askfill.fit("screen.csv", effort="quick").save("model")
    saved, plain = (run(f"evaluate {data} --method averages") for data in ("model", "screen.csv"))
    assert saved.stderr.splitlines()[-1] == plain.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("evaluate screen.csv --report screen.csv", "End its name in .html"),
        ("simulate screen.csv --report nowhere/report.html", "folder"),
        ("evaluate table.html --report table.html", "would replace an input"),
        ("evaluate screen.csv --split split -o screen.csv", "would replace an input"),
        ("evaluate screen.csv --parts screen.csv", "Cannot keep parts"),
        ("simulate screen.csv --sampler igcs:3", "igcs:zeta=3"),
        ("simulate screen.csv --sampler igcs:zeta=many", "zeta must be"),
    ],
)
def test_refusals(line, words):
    Path("table.html").write_bytes(Path("screen.csv").read_bytes())
    result = run(line)
    assert (result.exit_code, result.stdout) == (2, "")
    assert words in result.stderr


def test_the_demo_shows_a_saving_and_ends_in_a_report():
    printed = " ".join(run("demo").stdout.split())
    assert float(re.search(r"([\d.]+) times as many", printed)[1]) > 1.2
    assert Path("askfill-demo.html").read_text("utf-8").count("<img") == 8
