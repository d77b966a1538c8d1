"""Reading tables, writing results, and saving and loading a model."""

import json
import os
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.matrix import floors
from benchmarks.matrix.inputs import SHAPES, numbered
from benchmarks.matrix.race import Race

_TENFOLD = tuple(name for name in SHAPES if name.endswith("-x10"))


def _kept(table, name, write):
    """A further file of the input, which `write` makes on first use."""
    if not (path := table.path(name)).exists():
        write(unfinished := table.path(f"unfinished-{name}"))
        unfinished.replace(path)
    return path


def _wide_csv(table):
    def write(path):
        from askfill.data.write import write_table

        write_table(table.train.pivot(index="row", columns="col", values="value"), path, index=True)

    return _kept(table, "wide.csv", write)


def _workbook(table):
    return _kept(table, "train.xlsx", lambda path: table.train.to_excel(path, index=False))


def _checked_long(frame):
    rows, cols, ids = numbered(frame)
    values = frame["value"].to_numpy(np.float64)
    if rows.min() < 0 or cols.min() < 0 or np.isinf(values).any():
        raise ValueError("an id is missing, or a value is infinite")
    if (gaps := np.isnan(values)).any():
        return rows[~gaps], cols[~gaps], values[~gaps], ids
    return rows, cols, values, ids


def _checked_wide(frame):
    grid = frame.to_numpy(np.float64)
    rows, cols = np.nonzero(~np.isnan(grid))
    values = grid[rows, cols]
    if not frame.index.is_unique or frame.index.hasnans or np.isinf(values).any():
        raise ValueError("an id is repeated or missing, or a value is infinite")
    return rows, cols, values, (frame.index, frame.columns)


def _reading(form, source, opened, checked=_checked_long, **details):
    def ours(table):
        import askfill

        given = source(table)
        return lambda: askfill.read(given)

    def rival(table):
        given = source(table)
        return lambda: checked(opened(given))

    return Race(f"`read`, {form}", ours, rival, "pandas", **details)


def _predictions(table):
    def write(path):
        table.model().predict(table.train[["row", "col"]]).to_parquet(path)

    return pd.read_parquet(_kept(table, "predictions.parquet", write))


def _write(table):
    from askfill.data.write import write_table

    return partial(write_table, _predictions(table), table.path("written.csv"))


def _to_csv(table):
    return partial(_predictions(table).to_csv, table.path("written.csv"), index=False)


def _arrays(table):
    """The saved model's arrays, and its lists of ids as arrays too."""
    with np.load(table.path("model.askfill")) as members:
        arrays = {name: members[name] for name in members.files[1:]}
    lists = {name: np.array(json.loads(x)) for name, x in arrays.items() if isinstance(x, bytes)}
    return arrays | lists


def _savez(path, arrays):
    with path.open("wb") as file:
        np.savez(file, **arrays)
        file.flush()
        os.fsync(file.fileno())


def _load_npz(table):
    path = _kept(table, "model.npz", lambda path: _savez(path, _arrays(table)))

    def job():
        with np.load(path) as members:
            return {n: pd.Index(x) if "_ids" in n else x for n, x in members.items()}

    return job


RACES = [
    _reading("CSV", lambda table: table.path("train.csv"), pd.read_csv, floor=floors.CSV),
    _reading(
        "wide CSV",
        _wide_csv,
        partial(pd.read_csv, index_col=0),
        _checked_wide,
        skips=("sparse-x10",),  # which has more cells than a file may
    ),
    _reading(
        "Parquet", lambda table: table.path("train.parquet"), pd.read_parquet, floor=floors.PARQUET
    ),
    _reading(
        "xlsx",
        _workbook,
        partial(pd.read_excel, engine="calamine"),
        skips=_TENFOLD,
        floor=floors.WORKBOOK,
    ),
    _reading("frame", lambda table: table.train, lambda frame: frame),
    Race("Writing CSV", _write, _to_csv, "`DataFrame.to_csv`"),
    Race(
        "`save`",
        lambda table: partial(table.model().save, table.path("saved.askfill")),
        lambda table: partial(_savez, table.path("saved.npz"), _arrays(table)),
        "`numpy.savez`, flushed",
        floor=floors.WRITE,
    ),
    Race("`load`", lambda table: table.model, _load_npz, "`numpy.load`", floor=floors.READ),
]
