"""Fitting the default model and predicting the test cells, beside the fastest Bayesian peers."""

from functools import partial

import numpy as np
from scipy import sparse

from benchmarks import contenders
from benchmarks.matrix.inputs import AXES, log_loss, numbered, relative_error
from benchmarks.matrix.race import Race


def fit(table, parts=("train", "test"), **settings):
    train, test = map(table.frame, parts)

    def job():
        import askfill

        return askfill.fit(train, **settings).predict(test)["estimate"]

    return job


def smurff(table, **settings):
    train, test = table.train, table.test

    def job():
        centre, spread = train["value"].mean(), train["value"].std()
        parts = [p.assign(value=(p["value"] - centre) / spread) for p in _by_position(train, test)]
        collect = contenders.smurff(*parts, threads=2, noise=None, **settings)
        return lambda: centre + spread * np.array(collect())

    return job


def myfm_answers(table):
    log, later = table.frame("log"), table.frame("later")

    def job():
        from myfm import MyFMClassifier

        parts = _by_position(log, later)
        sizes = [parts[0][axis].max() + 1 for axis in AXES]
        known, wanted = (
            sparse.hstack(
                [sparse.eye(n, format="csr")[p[a]] for a, n in zip(AXES, sizes, strict=True)]
            )
            for p in parts
        )
        model = MyFMClassifier(rank=6, random_seed=0)
        model.fit(
            known, np.array(log["value"]), group_shapes=sizes, callback=lambda *_: (False, None)
        )
        return model.predict_proba(wanted)

    return job


def _by_position(train, test):
    rows, cols, ids = numbered(train)
    test_rows, test_cols, _ = numbered(test, ids)
    return train.assign(row=rows, col=cols), test.assign(row=test_rows, col=test_cols)


def _error(table, result):
    """SMURFF's slow unpacking is left to here, outside the clock."""
    return relative_error(table, result() if callable(result) else result)


RACES = [
    Race(
        "`fit`, quick",
        partial(fit, effort="quick"),
        partial(smurff, rank=10, burn_in=7, draws=8),
        "SMURFF, rank 10, 7 + 8 sweeps",
        needs_peers=True,
        score=_error,
    ),
    Race(
        "`fit`, default",
        fit,
        partial(smurff, rank=10, burn_in=20, draws=80),
        "SMURFF, rank 10, 20 + 80 sweeps",
        needs_peers=True,
        score=_error,
    ),
    Race(
        "`fit`, timed answers",
        partial(fit, parts=("log", "later")),
        myfm_answers,
        "myFM's classifier, rank 6, 100 sweeps",
        needs_peers=True,
        score=log_loss,
    ),
]
