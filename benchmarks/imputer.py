"""`askfill.Imputer` against scikit-learn's imputers, on its bundled data sets with 30% hidden."""

import warnings

import numpy as np
from sklearn import datasets
from sklearn.exceptions import ConvergenceWarning
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import askfill
from benchmarks.harness import print_table, timed

HIDDEN, UNSEEN = 0.3, 0.25
# The smaller a table, the more its errors vary from seed to seed, and the less a seed costs.
SEEDS = {"iris": 6, "wine": 4, "breast_cancer": 2, "diabetes": 3, "digits": 2, "linnerud": 16}
IMPUTERS = {
    "askfill": lambda: askfill.Imputer(threads=1),
    "`IterativeImputer`": lambda: IterativeImputer(random_state=0),
    "`KNNImputer`": KNNImputer,
}


def imputer(_):
    askfill.Imputer().fit(_table("iris"))  # loads compiled code
    errors = ["raw, in SDs", "raw", "standardised"]
    header = [f"{rows}: {error}" for rows in ("Fitted rows", "Unseen rows") for error in errors]
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        print_table(
            "Imputers: RMSE from raw and from standardised columns, and time on one thread",
            ["Data", "Imputer", *header, "Fit", "Transform"],
            (_line(name, label) for name in SEEDS for label in IMPUTERS),
        )


def _table(name):
    if name == "linnerud":  # its exercises and its body measurements
        return np.hstack(datasets.load_linnerud(return_X_y=True))
    options = {"scaled": False} if name == "diabetes" else {}
    return getattr(datasets, f"load_{name}")(**options).data


def _line(name, label):
    runs = [_run(_table(name), IMPUTERS[label], seed) for seed in range(SEEDS[name])]
    *errors, fit, transform = np.mean(runs, axis=0)
    figures = [f"{error:#.3g}" for error in errors]
    return [name, label, *figures, f"{fit:.2f} s", f"{transform:.3f} s"]


def _run(truth, make, seed):
    """The errors on the rows fitted and on the others, and the times taken on raw columns."""
    rng = np.random.default_rng(seed)
    truth = rng.permutation(truth)
    hidden = rng.random(truth.shape) < HIDDEN
    gappy, count = np.where(hidden, np.nan, truth), round(len(truth) * (1 - UNSEEN))
    scaler, spreads = StandardScaler().fit(gappy[:count]), StandardScaler().fit(truth).scale_
    raw, *seconds = _filled(make(), gappy, count)
    standardised = scaler.inverse_transform(_filled(make(), scaler.transform(gappy), count)[0])
    misses = (raw - truth) / spreads, raw - truth, (standardised - truth) / spreads
    parts = slice(count), slice(count, None)
    errors = [np.sqrt(np.mean(miss[part][hidden[part]] ** 2)) for part in parts for miss in misses]
    return [*errors, *seconds]


def _filled(method, table, count):
    fitted, fit_seconds = timed(lambda: method.fit_transform(table[:count]))
    unseen, transform_seconds = timed(lambda: method.transform(table[count:]))
    return np.vstack([fitted, unseen]), fit_seconds, transform_seconds
