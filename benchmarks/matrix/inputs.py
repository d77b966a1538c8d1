"""The generated tables that every feature is timed on. No model's setting was chosen on them.

The peers' environment imports this too, so askfill is imported only where it is used.
"""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial import KDTree

from benchmarks.matrix.plain import Plain

AXES = ("row", "col")
_RANK, _FEATURES, _NEIGHBOURS = 5, 12, 10


class Shape(NamedTuple):
    rows: int
    cols: int
    observations: int
    skew: float  # the deviation of the logarithms of the rows' and columns' counts
    rated: bool = False
    named: bool = False

    def tenfold(self):
        """Ten times the observations, at the same density."""
        rows, cols = round(self.rows * 10**0.5), round(self.cols * 10**0.5)
        return self._replace(rows=rows, cols=cols, observations=self.observations * 10)


USUAL = {
    "tall": Shape(8_000, 60, 100_000, 0.4, rated=True),
    "wide": Shape(50, 8_000, 100_000, 0.2),
    "dense": Shape(450, 300, 100_000, 0.0),
    "sparse": Shape(12_000, 8_000, 100_000, 1.0, rated=True),
    "text": Shape(1_500, 1_100, 100_000, 0.8, rated=True, named=True),
}
SHAPES = {"tiny": Shape(30, 20, 300, 0.0, named=True), **USUAL}
SHAPES |= {f"{name}-x10": shape.tenfold() for name, shape in USUAL.items()}
STANDARD = ("tiny", *USUAL, "text-x10")


@dataclass
class Input:
    """One table's files, which are read when first used.

    `train` and `test` hold values, and `log` and `later` the same cells as timed right/wrong
    answers. `test` and `later` are a tenth as long. Every id has a line in `train`.
    """

    folder: Path

    def path(self, name):
        """A frame with `.parquet` or `.csv`; `model.askfill`, `log.askfill` or `plain.npz`."""
        return self.folder / name

    def frame(self, name):
        """Also `row_features`, `col_features`, `row_graph` and `col_graph`."""
        return pd.read_parquet(self.path(f"{name}.parquet"))

    @cached_property
    def train(self):
        return self.frame("train")

    @cached_property
    def test(self):
        return self.frame("test")

    def model(self, name="model"):
        """The default model of `train`, or with the name "log" that of the answers."""
        import askfill

        return askfill.load(self.path(f"{name}.askfill"))

    def write(self, shape):
        import askfill

        self.folder.mkdir(parents=True)
        frames = _generate(shape, np.random.default_rng(2027))
        for name, frame in frames.items():
            frame.to_parquet(self.path(f"{name}.parquet"), index=False)
            frame.to_csv(self.path(f"{name}.csv"), index=False)
        askfill.fit(frames["train"]).save(self.path("model.askfill"))
        Plain.of(self.model()).save(self.path("plain.npz"))
        askfill.fit(frames["log"]).save(self.path("log.askfill"))


def numbered(frame, ids=None):
    """What a rival must do first: each line's row and column as positions, and the two indexes."""
    if ids is None:
        (rows, row_ids), (cols, col_ids) = (pd.factorize(frame[axis]) for axis in AXES)
        return rows, cols, (row_ids, col_ids)
    return ids[0].get_indexer(frame["row"]), ids[1].get_indexer(frame["col"]), ids


def relative_error(table, estimates):
    """RMSE on the test cells, as a share of their values' standard deviation."""
    values = table.test["value"].to_numpy()
    return float(np.sqrt(np.mean((np.asarray(estimates) - values) ** 2)) / values.std())


def log_loss(table, chances):
    """Of the chances that the later answers are right."""
    return float(-np.log(np.where(table.frame("later")["value"], chances, 1 - chances)).mean())


def _generate(shape, rng):
    held = shape.observations // 10
    rows, cols = _cells(shape, shape.observations + held, rng)
    strengths = np.r_[0.5, 0.6 * np.arange(1, _RANK + 1) ** -0.5]
    left, right = (rng.normal(size=(size, _RANK + 1)) for size in shape[:2])
    scores = (left[rows, 1:] * right[cols, 1:]) @ strengths[1:]
    scores += strengths[0] * (left[rows, 0] + right[cols, 0]) + rng.normal(0, 0.5, len(rows))
    values = np.rint(3.3 + scores).clip(1, 5) if shape.rated else np.round(40 + 9 * scores, 3)
    frames, ids = {}, {}
    for axis, vectors in zip(AXES, (left, right), strict=True):
        ids[axis] = _ids(axis, len(vectors), shape.named, rng)
        frames |= _side_tables(axis, ids[axis], vectors * strengths, rng)
    table = pd.DataFrame({"row": ids["row"][rows], "col": ids["col"][cols], "value": values})
    log = table.assign(value=np.int64(scores > 0), time=np.arange(len(table)))
    parts = {"train": table[:-held], "test": table[-held:], "log": log[:-held]}
    return frames | parts | {"later": log[-held:]}


def _cells(shape, count, rng):
    """Distinct cells in a random order, except that the first ones name every id."""
    weights = [rng.lognormal(0, shape.skew, size) for size in shape[:2]]
    first = np.arange(max(shape[:2]))
    keys = first % shape.rows * shape.cols + first % shape.cols
    while len(keys) < count:
        rows, cols = (rng.choice(len(each), count, p=each / each.sum()) for each in weights)
        keys = pd.unique(np.r_[keys, rows * shape.cols + cols])
    return np.divmod(keys[:count], shape.cols)


def _ids(axis, count, named, rng):
    numbers = rng.choice(10 * count, count, replace=False)
    stem = {"row": "customer", "col": "product"}[axis]
    return pd.Index([f"{stem}-{number:06x}" for number in numbers] if named else numbers)


def _side_tables(axis, ids, vectors, rng):
    """Noisy features, and the graph of each node's nearest others by its true vector."""
    features = vectors @ rng.normal(size=(vectors.shape[1], _FEATURES))
    features = pd.DataFrame(np.round(features + rng.normal(size=features.shape), 3))
    nearest = KDTree(vectors).query(vectors, _NEIGHBOURS + 1)[1][:, 1:].ravel()
    sources = np.arange(len(ids)).repeat(_NEIGHBOURS)
    links = sparse.coo_array((np.ones(len(nearest)), (sources, nearest)), (len(ids),) * 2)
    edges = sparse.triu(links + links.T).tocoo()
    return {
        f"{axis}_features": features.add_prefix("x").set_axis(ids.rename("id")).reset_index(),
        f"{axis}_graph": pd.DataFrame({"source": ids[edges.row], "target": ids[edges.col]}),
    }
