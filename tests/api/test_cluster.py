"""Fits on a cluster of real worker processes, and the models that they give."""

import io
import itertools
import pickle
import shutil

import dask.dataframe
import numpy as np
import pandas as pd
import psutil
import pytest
from click.testing import CliRunner

import askfill
from askfill import InputError
from askfill.bayes import shards
from askfill.bayes.gibbs.backends import cluster, shard
from askfill.bayes.gibbs.chain import Chain
from askfill.cli.main import app
from askfill.data.partitions import Partitions
from tests import planted

TRUTH = planted.low_rank(300, 60, 3)
TABLE = planted.hide(TRUTH, 0.6)
GAPS = [(f"u{row}", col) for row, col in planted.gaps(TABLE).tolist()]
LINES = planted.long(TABLE).sample(frac=1, random_state=0, ignore_index=True)
LINES = LINES.assign(row="u" + LINES["row"].astype(str)).rename(columns={"row": "user"})
SHORT = {"draws": 12}


def error_of(model):
    return np.sqrt(np.mean((model.predict(GAPS)["estimate"] - TRUTH[np.isnan(TABLE)]) ** 2))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("parts")
    dask.dataframe.from_pandas(LINES, 4).to_parquet(path, write_index=False)
    (path / "_SUCCESS").touch()
    return path


@pytest.fixture(scope="module")
def saved(client, folder, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model"
    askfill.fit(folder, client=client, **SHORT).save(path)
    return path


def test_only_a_sample_of_the_observations_leaves_the_workers(client, folder, monkeypatch):
    monkeypatch.setattr(shards, "_SAMPLE", 500)
    monkeypatch.delattr(Partitions, "gathered")
    model = askfill.fit(folder, client=client, **SHORT)
    assert len(model.learner.posterior.measured) < 650
    assert error_of(model) == pytest.approx(error_of(askfill.fit(folder, **SHORT)), rel=0.03)
    assert f"300 x 60, with {len(LINES):,} values" in repr(model)
    assert "<table" in model._repr_html_()
    assert model.predict([("u1", 2), ("new", 2)])["seen"].tolist() == ["both", "col"]


def test_shards_stay_where_they_are_but_can_be_moved(client, folder, monkeypatch):
    """Dask takes many like tasks on few inputs for first ones, which it sends to any worker."""
    sums, alive = cluster.Cluster.partner_sums, []

    def with_many_alike(self, axis, vectors):
        for _ in range(4):
            alive.extend(self._each(shard.sum_partners, lambda _: (0, np.zeros((61, 8), "f4"))))
        client.gather(alive)
        assert [len(homes) for homes in client.who_has(self._shards).values()] == [1, 1]
        assert client.submit(lambda held: bool(pickle.dumps(held)), self._shards[0]).result()
        return sums(self, axis, vectors)

    monkeypatch.setattr(cluster.Cluster, "partner_sums", with_many_alike)
    askfill.fit(folder, client=client, draws=1)
    assert alive


def test_a_killed_worker_changes_nothing(own_client, monkeypatch):
    """With right/wrong answers, so that the latent values are lost along with the shard."""
    lines, client = LINES.assign(value=LINES["value"] > 0), own_client
    frame, sweep = dask.dataframe.from_pandas(lines, 3), Chain.sweep
    expected = askfill.fit(frame, client=client, draws=4).predict(GAPS)
    victim = psutil.Process(min(client.run(lambda: psutil.Process().pid).values()))
    sweeps = itertools.count()

    def with_a_loss(chain, *given, **named):
        if next(sweeps) == 4:
            victim.kill()
        sweep(chain, *given, **named)

    monkeypatch.setattr(Chain, "sweep", with_a_loss)
    found = askfill.fit(frame, client=client, draws=4).predict(GAPS)
    pd.testing.assert_frame_equal(found, expected, check_exact=True)
    assert not victim.is_running() or victim.status() == psutil.STATUS_ZOMBIE


def test_the_model_refers_to_its_source_for_what_is_measured(saved):
    model, gaps = askfill.load(saved), set(GAPS)
    assert set(planted.pairs(model.top(60, rows=["u7"]))) == {c for c in gaps if c[0] == "u7"}
    assert set(planted.pairs(model.ask(30, rows=["u7", "u8"]))) <= gaps
    assert model.learner.ledger.origin is not None
    assert set(planted.pairs(model.ask(200))) <= gaps
    found = model.data.to_frame().sort_values(["row", "col"], ignore_index=True)
    assert (found.to_numpy() == LINES.sort_values(["user", "col"]).to_numpy()).all()


def test_it_learns_and_is_saved_like_any_other(saved, tmp_path):
    model = askfill.load(saved)
    model.tell(("new", 3, 2.5))
    model.save(tmp_path / "told")
    again = askfill.load(tmp_path / "told")
    assert len(again.data) == len(LINES) + 1
    assert again.predict([("new", 4)]).equals(model.predict([("new", 4)]))


def test_a_source_that_has_changed_or_gone_is_refused(client, folder, tmp_path):
    source = shutil.copytree(folder, tmp_path / "parts")
    model = askfill.fit(source, client=client, effort="quick", draws=2)
    model.save(tmp_path / "model")
    (source / "part.0.parquet").unlink()
    with pytest.raises(InputError, match="has changed since"):
        askfill.load(tmp_path / "model").ask(3)
    shutil.rmtree(source)
    assert askfill.load(tmp_path / "model").predict(GAPS).equals(model.predict(GAPS))
    with pytest.raises(InputError, match="cannot be read"):
        askfill.load(tmp_path / "model").ask(3)


def test_side_tables_empty_partitions_and_times(client, caplog):
    lines = LINES[LINES["user"] != "u5"].assign(timestamp=1.7e9)
    frame = dask.dataframe.from_pandas(lines, 4)
    frame = dask.dataframe.concat([frame[frame["col"] < 0], frame])
    features = pd.DataFrame({"user": [f"u{k}" for k in range(300)], "level": TRUTH.mean(axis=1)})
    model = askfill.fit(frame, client=client, row_features=features, **SHORT)
    assert 'leaves out "timestamp"' in caplog.text
    estimates = model.predict([("u5", col) for col in range(60)])["estimate"]
    assert estimates.mean() == pytest.approx(TRUTH[5].mean(), abs=0.15)


def test_a_table_of_one_row_leaves_a_worker_idle(client):
    frame = dask.dataframe.from_pandas(LINES[LINES["user"] == "u0"], 2)
    model = askfill.fit(frame, client=client, draws=2)
    assert np.isfinite(model.predict(GAPS[:5])["estimate"]).all()


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"value": "high"}, {}, "a partition of the Dask frame.*not a number"),
        ({"value": np.nan}, {}, "no measured values"),
        ({}, {"kind": "binary"}, "neither right"),
        ({}, {"transform": "log"}, "has no logarithm"),
        ({}, {"method": "svt"}, "fits the default method"),
    ],
)
def test_refusals(client, change, options, message):
    frame = dask.dataframe.from_pandas(LINES.assign(**change), 2)
    with pytest.raises(InputError, match=message):
        askfill.fit(frame, client=client, **options)


def test_other_sources_are_refused(client, tmp_path):
    LINES.to_csv(tmp_path / "lines.csv")
    for source, message in ((LINES, "not a DataFrame"), (tmp_path / "lines.csv", "not a Parquet")):
        with pytest.raises(InputError, match=message):
            askfill.fit(source, client=client)


def test_without_a_client_parts_are_read_here(folder):
    expected = askfill.read(LINES).to_frame()
    for source in (folder, dask.dataframe.from_pandas(LINES, 3)):
        pd.testing.assert_frame_equal(askfill.read(source).to_frame(), expected, check_dtype=False)


def test_a_value_too_rare_for_the_sample_still_decides_the_kind(client, monkeypatch):
    monkeypatch.setattr(shards, "_SAMPLE", 100)
    answers = LINES.assign(value=(LINES["value"] > 0) * 1.0)
    answers.loc[4321, "value"] = 0.5
    with pytest.raises(InputError, match=r"0\.5 is neither right"):
        askfill.fit(dask.dataframe.from_pandas(answers, 2), client=client, kind="binary")


def test_the_command_fits_on_a_cluster(client, folder, tmp_path):
    model, runner = str(tmp_path / "model"), CliRunner()
    options = ["--cluster", client.scheduler.address, "--effort", "quick", "--row", "user"]
    assert runner.invoke(app, ["fit", str(folder), "-o", model, *options]).exit_code == 0
    done = runner.invoke(app, ["ask", model, "-n", "3", "--rows", "u7"])
    assert "Fetching all" not in done.stderr
    assert set(planted.pairs(pd.read_csv(io.StringIO(done.stdout)))) < set(GAPS)
