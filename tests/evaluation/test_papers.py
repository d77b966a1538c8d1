from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.sparse import csgraph

import askfill
from askfill.cli.main import app
from askfill.data import datasets
from askfill.data.graph import read_graph
from askfill.evaluation.methods import Method
from askfill.evaluation.papers import EXPERIMENTS, ratings, reproduce, walks
from askfill.evaluation.papers.communities import communities
from askfill.evaluation.papers.run import Run
from askfill.evaluation.papers.trials import Choice, Protocol, Trial, picks_of, scores_of
from askfill.evaluation.truth import Truth

RUN = Run(threads=1)
MADE = communities((24, 16), (3, 2))
PROTOCOL = Protocol(fixed=60, start=150, seed=1)


@pytest.fixture(autouse=True)
def no_public_data(tmp_path, monkeypatch):
    def only_jester(name):
        if name != "jester":
            raise datasets.MissingDataError(f"Fetch {name}.")
        return datasets.Dataset.of(askfill.read(MADE.noisy))

    monkeypatch.setattr(datasets, "load", only_jester)
    monkeypatch.chdir(tmp_path)


def run(line):
    return CliRunner().invoke(app, ["reproduce", *line.split()], catch_exceptions=False)


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_each_quick_experiment_writes_a_table_and_a_plot(name, tmp_path):
    result = run(f"{name} --quick --threads 1 -o out")
    assert result.exit_code == 0, result.stderr
    lines = pd.read_csv(f"out/{name}-quick.csv")
    scores = lines.filter(EXPERIMENTS[name].scores)
    assert scores.gt(0).all(axis=None)
    assert lines.isin(["bayes"]).any(axis=None)
    assert "quick check" in result.stdout
    assert "published" not in result.stdout + "".join(lines.columns)
    assert (tmp_path / f"out/{name}-quick.png").read_bytes().startswith(b"\x89PNG")


def test_an_interrupted_run_resumes(monkeypatch):
    fits, fit = [], Truth.fit

    def counted(*arguments):
        fits.append(arguments)
        if len(fits) == 3:
            raise KeyboardInterrupt
        return fit(*arguments)

    options = {"quick": True, "extras": False, "threads": 1}
    whole = reproduce("table-3", **options).lines.drop(columns="seconds")
    monkeypatch.setattr(Truth, "fit", counted)
    with pytest.raises(KeyboardInterrupt):
        reproduce("table-3", parts="parts", **options)
    resumed = reproduce("table-3", parts="parts", **options).lines.drop(columns="seconds")
    pd.testing.assert_frame_equal(resumed, whole)
    assert len(fits) == len(whole) + 1


def test_a_cluster_gives_the_same_figures(client):
    here, there = (
        reproduce("table-3", quick=True, extras=False, threads=1, client=given).lines
        for given in (None, client)
    )
    pd.testing.assert_frame_equal(here.drop(columns="seconds"), there.drop(columns="seconds"))


def test_what_cannot_run_is_marked(monkeypatch):
    result = run("table-2 table-3 figure-4 --no-extras --threads 1")
    assert (result.exit_code, result.stderr.count("was not run")) == (2, 2)
    lines = pd.read_csv("reproduced/table-3.csv")
    assert lines["published"].count() == 8 * 5
    assert set(lines.dropna(subset="leftover")["data"]) == {"jester"}
    assert "not run" in result.stdout

    monkeypatch.setattr(ratings, "find_spec", lambda _: None)
    lines = reproduce("table-4", quick=True, extras=False, threads=1).lines
    assert set(lines.loc[lines["leftover"].isna(), "completer"]) == {"gcmc", "nmc"}


@pytest.mark.parametrize("line", ["table-9", "all --seed -1", "all --threads 0", "all -o file"])
def test_bad_options_are_refused(line, tmp_path):
    (tmp_path / "file").write_text("mine")
    assert run(f"{line} --quick").exit_code == 2
    assert [path.name for path in tmp_path.iterdir()] == ["file"]


def test_the_communities_are_like_the_published_set():
    made = communities()
    assert np.sqrt(np.mean((made.noisy - made.table) ** 2)) == pytest.approx(0.587, abs=0.03)
    for side, lines in (("row_graph", made.table), ("col_graph", made.table.T)):
        edges = made.graphs[side]
        assert csgraph.connected_components(read_graph(edges).adjacency)[0] == 1
        assert 2 * len(edges) / len(lines) == pytest.approx(4.7)
        assert (lines[edges["source"]] != lines[edges["target"]]).any(axis=1).mean() == 0.2


@pytest.mark.parametrize("sampler", ["random", "igcs", "pg", "variance"])
def test_picks_keep_to_the_pool_and_depend_on_no_hidden_value(sampler):
    truth, choice = Truth.of(MADE.noisy), Choice(PROTOCOL, sampler, (40,), g2=True)
    fixed, known = PROTOCOL.split(truth)
    values = np.where(known[truth.cell_of], truth.data.values, 9)
    picks, blind = (
        picks_of(RUN, "", one, [choice])[choice]["cell"].to_numpy()
        for one in (truth, Truth.of(replace(truth.data, values=values)))
    )
    assert np.array_equal(picks, blind)
    assert not (fixed | known)[picks].any()
    assert len(set(picks)) == pytest.approx(40, abs=8 * (sampler == "pg"))


def test_both_scores_are_those_of_a_fit_by_hand():
    truth, choice = Truth.of(MADE.noisy, **MADE.graphs), Choice(PROTOCOL, "gcs", (50,))
    picks = picks_of(RUN, "", truth, [choice])
    trial = Trial(choice, Method("dual-graph"), 30)
    line = scores_of(RUN, "", truth, [trial], picks, MADE.table.ravel()).iloc[0]
    fixed, known = (flags.reshape(MADE.table.shape) for flags in PROTOCOL.split(truth))
    known.flat[picks[choice]["cell"][:30]] = True
    filled = askfill.fit(np.where(known, MADE.noisy, np.nan), "dual-graph", **MADE.graphs).fill()
    squares = (filled.to_numpy() - MADE.table) ** 2
    assert line["fixed"] == pytest.approx(squares[fixed].mean() ** 0.5)
    assert line["leftover"] == pytest.approx(squares[~fixed & ~known].mean() ** 0.5)


def test_the_least_share_is_where_the_error_crosses(monkeypatch):
    monkeypatch.setattr(walks, "_errors", lambda one, *_: {"error": one.drift + 0.6 - one.observed})
    lines = walks.figure_3(Run(extras=False, threads=1))
    expected = np.where(lines["drift"] < 1, lines["drift"] + 0.2, np.inf)
    assert lines["observed"].to_numpy() == pytest.approx(expected)
