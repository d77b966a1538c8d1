import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from askfill.data.features import read_features
from askfill.data.graph import read_graph
from askfill.data.groups import read_groups
from askfill.data.read import read

pytestmark = pytest.mark.skipif("ASKFILL_DATA" not in os.environ, reason="ASKFILL_DATA is not set")
DATA = Path(os.environ.get("ASKFILL_DATA", ""))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("ml-100k/u.data.gz", {"sep": "\t", "header": None}),
        ("ml-1m/ratings_head.dat.gz", {"sep": "::", "header": None, "engine": "python"}),
        ("ml-latest-small/ratings.csv.gz", {}),
        ("filmtrust/ratings.txt", {"sep": " ", "header": None}),
        ("yahoo-music/entries.csv.gz", {"usecols": range(3)}),
    ],
)
def test_ratings_need_no_options(name, options):
    expected = pd.read_csv(DATA / name, **options).to_numpy(float)
    np.testing.assert_array_equal(read(DATA / name).to_frame().to_numpy(float), expected)


def test_the_jester_sheet():
    data = read(DATA / "jester/jester_dataset_1_1.zip", layout="wide", missing=99)
    expected = pd.read_csv(DATA / "jester/entries.csv.gz")
    assert data.shape == (24_983, 100)
    np.testing.assert_allclose(np.c_[data.rows + 1, data.cols + 1, data.values], expected)


def test_an_answer_repeated_for_each_skill_counts_once():
    path = DATA / "assist2009/skill_builder_sample.csv"
    lines, data = pd.read_csv(path, dtype=str), read(path)
    answers = lines.drop_duplicates("order_id", keep="last")
    assert data.answer_ids.tolist() == answers["order_id"].tolist()
    assert data.values.tolist() == answers["correct"].astype(int).tolist()
    pairs = lines[["problem_id", "skill_id"]].dropna().drop_duplicates()
    assert data.grouping.to_frame().to_numpy().tolist() == pairs.to_numpy().tolist()


def test_skills():
    path = DATA / "assist2009/col_skills.csv.gz"
    expected = pd.read_csv(path, dtype=str).to_numpy().tolist()
    assert read_groups(path).to_frame().to_numpy().tolist() == expected


def test_movielens_features(caplog):
    users, films = (read_features(DATA / "ml-100k" / name) for name in ("u.user", "u.item"))
    assert (len(users.ids), len(films.ids)) == (943, 1682)
    assert users.numbers[:3].tolist() == [[24], [53], [23]]
    assert np.bincount(users.categories[:, 0]).tolist() == [670, 273]
    assert films.numbers[0, -19:].nonzero()[0].tolist() == [3, 4, 5]
    assert len(read_features(DATA / "ml-1m/movies.dat").ids) == 3883
    assert "header" not in caplog.text


@pytest.mark.parametrize("name", ["filmtrust/trust.txt", "flixster/row_graph.csv.gz"])
def test_graphs(name):
    options = {"sep": " ", "header": None} if name.endswith(".txt") else {}
    lines = pd.read_csv(DATA / name, dtype=str, **options).itertuples(index=False)
    edges = read_graph(DATA / name).to_frame().itertuples(index=False)
    assert {frozenset(e[:2]) for e in edges} == {frozenset([a, b]) for a, b, _ in lines if a != b}
