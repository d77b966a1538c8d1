"""Using a fitted default model: predicting, ranking, averaging, telling and asking."""

from functools import partial

import numpy as np
import pandas as pd

from benchmarks.matrix import floors
from benchmarks.matrix.inputs import log_loss, numbered, relative_error
from benchmarks.matrix.plain import Plain
from benchmarks.matrix.race import Race

_BATCH, _TOP = 100, 10
_RNG = np.random.default_rng(0)


def _race(feature, ours, rival, name="model", fresh=False, **details):
    """A side makes its job from a model and the input. The model is kept, unless `fresh`."""

    def side(job_of, convert):
        kept = {}

        def prepare(table):
            if fresh or table.folder not in kept:
                kept[table.folder] = convert(table.model(name))
            return job_of(kept[table.folder], table)

        return prepare

    return Race(feature, side(ours, lambda model: model), side(rival, Plain.of), "NumPy", **details)


def _any_answer(table):
    """A test line as (row, col, value): another at each call."""
    return tuple(table.test.iloc[[_RNG.integers(len(table.test))]].to_dict("split")["data"][0])


def _error(table, frame):
    return relative_error(table, frame["estimate"])


def _mean_error(table, frame):
    """Against the mean of each row's test values, which is noisy alike for both sides."""
    truth = table.test.groupby("row")["value"].mean()
    return float(np.sqrt(np.mean((frame.set_index("row")["estimate"] - truth) ** 2)) / truth.std())


def _random(table):
    def job():
        rows, cols, (row_ids, col_ids) = numbered(train)
        rng, width, size = np.random.default_rng(0), len(col_ids), len(row_ids) * len(col_ids)
        gaps, measured = [], rows * width + cols
        while len(gaps) < _BATCH:
            drawn = rng.integers(size, size=8 * _BATCH)
            gaps = pd.unique(np.r_[gaps, drawn[~pd.Index(drawn).isin(measured)]].astype(int))
        i, j = np.divmod(gaps[:_BATCH], width)
        return pd.DataFrame({"row": row_ids.take(i), "col": col_ids.take(j)})

    train = table.train
    return job


def _our_random(table):
    import askfill

    return partial(askfill.ask, table.train, _BATCH, "random")


RACES = [
    _race(
        "`predict`, test cells",
        lambda model, table: partial(model.predict, table.test[["row", "col"]]),
        lambda plain, table: partial(plain.predict, table.test["row"], table.test["col"]),
        score=_error,
    ),
    _race(
        "`predict`, one cell",
        lambda model, table: partial(model.predict, [_any_answer(table)[:2]]),
        lambda plain, table: partial(plain.predict, *([x] for x in _any_answer(table)[:2])),
        floor=floors.FRAME,
    ),
    # The table that is skipped would take 8 GB, filled.
    _race(
        "`fill`",
        lambda model, _: model.fill,
        lambda plain, _: plain.fill,
        skips=("sparse-x10",),
        floor=floors.ARRAY,
    ),
    _race(
        "`top`",
        lambda model, _: partial(model.top, _TOP),
        lambda plain, _: partial(plain.top, _TOP),
    ),
    _race("`means`", lambda model, _: model.means, lambda plain, _: plain.means, score=_mean_error),
    _race(
        "`tell`, one answer",
        lambda model, table: partial(model.tell, _any_answer(table), refit=False),
        lambda plain, table: partial(plain.tell, *_any_answer(table)),
    ),
    _race(
        "`tell`, in bulk",
        lambda model, table: partial(model.tell, table.test, refit=False),
        lambda plain, table: partial(plain.replay, table.test),
        fresh=True,
    ),
    _race(
        "`replay`",
        lambda model, table: partial(model.replay, table.frame("later"), refit=False),
        lambda plain, table: partial(plain.replay, table.frame("later")),
        name="log",
        fresh=True,
        score=lambda table, frame: log_loss(table, frame["estimate"]),
    ),
    _race(
        "`ask`, variance",
        lambda model, _: partial(model.ask, _BATCH),
        lambda plain, _: partial(plain.ask, _BATCH),
        score=lambda _, picks: float(-np.log(picks["gain"].sum())),
    ),
    _race(
        "`ask`, one for a row",
        lambda model, table: partial(model.ask, 1, rows=[_any_answer(table)[0]]),
        lambda plain, table: partial(plain.next_for, _any_answer(table)[0]),
        floor=floors.FRAME,
    ),
    Race("`ask`, random", _our_random, _random, "NumPy"),
]
