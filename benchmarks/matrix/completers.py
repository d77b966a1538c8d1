"""The published completers and the imputer: a fit from frames, and estimates for the test cells.

The slow methods take a fixed number of steps on both sides.
"""

import warnings
from importlib import import_module

import numpy as np
from scipy import sparse

from benchmarks.matrix import plain_completers as plain
from benchmarks.matrix.inputs import AXES, SHAPES, log_loss, numbered, relative_error
from benchmarks.matrix.race import Race

_BINS = 10
_TRAINING, _PYTORCH = {"epochs": 5}, "PyTorch, the same search, 5 epochs"


def _race(
    name, method, settings, rival, rival_name, frames=lambda table: (table.train, {}), **more
):
    """`frames` gives the training lines and more arguments, which `rival` takes too."""

    def ours(table):
        (train, sides), cells = frames(table), table.test[list(AXES)]

        def job():
            import askfill

            return askfill.fit(train, method, **sides, **settings).predict(cells)["estimate"]

        return job

    def theirs(table):
        (train, sides), cells = frames(table), table.test[list(AXES)]
        return lambda: rival(train, cells, **sides, **settings)

    return Race(f"`fit`, {name}", ours, theirs, rival_name, **{"score": relative_error} | more)


def _with(kind):
    return lambda table: (table.train, {f"{x}_{kind}": table.frame(f"{x}_{kind}") for x in AXES})


def _with_threshold(table):
    """GMC's penalty must grow with the table: here it is the norm of noise of half the spread."""
    train, graphs = _with("graph")(table)
    noise = sum((len(train) / train[axis].nunique()) ** 0.5 for axis in AXES) / 2
    return train, graphs | {"penalty": noise}


def _timed(table):
    return table.train.assign(time=np.arange(len(table.train))), {}


def _weights(log, kappa):
    later = len(log) - log["time"].rank().to_numpy()
    return 1 / (1 + kappa * (_BINS * later // len(log)))


def _cmfrec(train, cells, kappa, penalty):
    from cmfrec import CMF

    known, weights = plain.Known(train, cells), _weights(train, kappa)
    table = sparse.coo_matrix((known.values, (known.rows, known.cols)))
    ridges = [3, 3, penalty, penalty, 0, 0]  # the biases, the factors, and side information
    model = CMF(k=10, lambda_=ridges, finalize_chol=False, precompute_for_predictions=False)
    model.fit(table, W=(weights / weights.mean())[known.order])
    return known.restored(model.predict(*known.wanted))


def _one_bit(log, cells, kappa, **settings):
    return plain.one_bit(log, cells, _weights(log, kappa), **settings)


def _network(name):
    """As early stopping does: a fit without a tenth of the lines, and then one to them all."""

    def rival(train, cells, epochs):
        fit = getattr(import_module("benchmarks.matrix.plain_networks"), name)
        cut = len(train) - len(train) // 10
        fit(plain.Known(train[:cut], train[cut:]), epochs)
        return fit(plain.Known(train, cells), epochs)

    return rival


def _imputing(make):
    def side(table):
        rows, cols, ids = numbered(table.train)
        gappy, wanted = np.full([len(each) for each in ids], np.nan), numbered(table.test, ids)[:2]
        gappy[rows, cols] = table.train["value"]
        return lambda: make(len(gappy)).fit_transform(gappy)[wanted]

    return side


def _our_imputer(_):
    import askfill

    return askfill.Imputer()


def _nearer_imputer(rows):
    """Whichever has the lower error. On few rows, regressions overfit."""
    from sklearn.experimental import enable_iterative_imputer  # noqa: F401
    from sklearn.impute import IterativeImputer, KNNImputer

    warnings.filterwarnings("ignore", ".*Early stopping criterion")
    return IterativeImputer(random_state=0) if rows >= 100 else KNNImputer()


def _larger_than(cells):
    return tuple(name for name, shape in SHAPES.items() if shape.rows * shape.cols > cells)


RACES = [
    _race("SVT", "svt", {"steps": 30}, plain.svt, "SciPy's `svds`, the same search, 30 steps"),
    _race(
        "GMC",
        "gmc",
        {"alpha": 0.02, "beta": 0.02},
        plain.gmc,
        "ADMM in SciPy, the same settings",
        _with_threshold,
        skips=_larger_than(2e6),  # beyond which the rival takes minutes, or GMC refuses
    ),
    _race(
        "GRALS",
        "grals",
        {"penalty": 8, "alpha": 2, "beta": 2},
        plain.grals,
        "SciPy, the same settings",
        _with("graph"),
    ),
    _race("IMC", "imc", {"penalty": 8}, plain.imc, "SciPy, the same settings", _with("features")),
    _race(
        "LOWEMS",
        "lowems",
        {"kappa": 0.25, "penalty": 8},
        _cmfrec,
        "cmfrec, the same settings",
        _timed,
        needs_peers=True,
    ),
    _race(
        "one-bit LOWEMS",
        "lowems",
        {"kappa": 0.25, "rank": 3, "bound": 8, "sweeps": 20},
        _one_bit,
        "NumPy, the same settings, 20 sweeps",
        lambda table: (table.frame("log"), {}),
        score=log_loss,
    ),
    _race("GC-MC", "gcmc", _TRAINING, _network("gcmc"), _PYTORCH),
    _race("NMC", "nmc", _TRAINING, _network("nmc"), _PYTORCH),
    Race(
        "`Imputer`",
        _imputing(_our_imputer),
        _imputing(_nearer_imputer),
        "`IterativeImputer`; on under 100 rows, `KNNImputer`",
        score=relative_error,
        skips=_larger_than(1e6),  # a thousand mostly empty columns are no table to impute
    ),
]
