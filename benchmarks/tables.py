"""The public data sets and their splits. The peers' environment imports this too."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

RATINGS = ["ml-100k", "douban", "flixster", "yahoo-music", "ml-1m"]
COLUMNS = ["row", "col", "value"]


def entries_path(name):
    return Path(os.environ["ASKFILL_DATA"]) / name / "entries.csv.gz"


def entries(name):
    return pd.read_csv(entries_path(name), usecols=COLUMNS, dtype={"value": float})


def graph_path(name, axis):
    return entries_path(name).with_name(f"{axis}_graph.csv.gz")


def graph(name, axis, size):
    """A data set's row or column graph, as a symmetric matrix."""
    return adjacency(pd.read_csv(graph_path(name, axis)), size)


def adjacency(edges, size):
    """Edges to ids of `size` or more are left out."""
    edges = edges[edges[["source", "target"]].max(axis=1) < size]
    pairs = edges["source"], edges["target"]
    half = sparse.csr_array((edges["weight"].astype(float), pairs), (size, size))
    return half + half.T


def split(name, columns=COLUMNS):
    """Train and test frames: the published split, or else a seeded tenth for testing."""
    table = pd.read_csv(entries_path(name), dtype={"value": float})
    if "split" in table:
        is_test = table["split"].to_numpy() == "test"
    else:
        is_test = np.zeros(len(table), bool)
        is_test[np.random.default_rng(0).permutation(len(table))[: len(table) // 10]] = True
    return table.loc[~is_test, columns], table.loc[is_test, columns]


def random_split(table, count, seed=0):
    """`count` lines at random, and the rest."""
    chosen = np.random.default_rng(seed).permutation(len(table)) < count
    return table[chosen], table[~chosen]


def jester_600():
    """The first 600 users who rated all 100 jokes."""
    table = entries("jester-dense")
    return table[table["row"].isin(table["row"].unique()[:600])]


def rmse(estimates, test):
    return float(np.sqrt(np.mean((np.asarray(estimates) - test["value"].to_numpy()) ** 2)))
