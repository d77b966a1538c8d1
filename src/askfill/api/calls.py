"""`fit` and `ask`."""

import inspect
from dataclasses import fields
from typing import Any

import pandas as pd

from askfill.api.asking import choose_cells
from askfill.api.model import Model
from askfill.api.table import Table
from askfill.bayes.gibbs import BayesOptions, fit_bayes
from askfill.bayes.plan import Effort
from askfill.bayes.posterior import Posterior
from askfill.bayes.scaling import Kind
from askfill.core.checks import check_choice, check_whole
from askfill.core.threads import Workers

_FIT_OPTIONS = [option.name for option in fields(BayesOptions)]
_ASK_OPTIONS = inspect.getfullargspec(choose_cells).kwonlyargs


def fit(
    data: Any,
    method: str = "bayes",
    *,
    kind: Kind | None = None,
    effort: Effort = "normal",
    seed: int = 0,
    threads: int | None = None,
    **options: Any,
) -> Model:
    """Fit a model to a partly measured table.

    Parameters
    ----------
    data
        Anything that `askfill.read` takes, or None when nothing is known yet.
    method
        "bayes", the default model.
    kind
        "ordinal" keeps estimates within the range seen and "number" does not. By default they
        stay within a rating scale, or a limit that values pile up against.
    effort
        "quick", "normal" or "best": how high a rank, and how many sweeps.
    seed, threads
        One seed gives one result, whatever the threads. By default all cores are used.
    **options
        `rank` and `draws` override what the data and `effort` would choose. `units` ("same" or
        "mixed") says whether the columns share a unit. `outliers="keep"` fits every value, however
        far off the scale.

    Examples
    --------
    >>> import numpy as np
    >>> table = np.add.outer(np.arange(8.0), np.arange(6.0))
    >>> table[5, 2] = np.nan
    >>> round(float(fit(table).fill().loc[5, 2]))
    7
    """
    check_choice("method", method, ["bayes"])
    _check_common(seed, threads, options, _FIT_OPTIONS)
    settings = BayesOptions(kind, effort, **options)
    table = Table.of(data)
    return Model(table, _posterior(table, settings, seed, threads), seed, threads)


def ask(
    data: Any,
    budget: float | None = None,
    method: str = "variance",
    *,
    seed: int = 0,
    threads: int | None = None,
    **options: Any,
) -> pd.DataFrame:
    """The cells to measure next, in order.

    Parameters
    ----------
    data
        Anything that `askfill.read` takes, or None if `candidates` supplies the ids.
    method
        "variance" fits the default model and asks it. "random" fits nothing.
    **options
        Those of `Model.ask`, and those of `fit`.

    Examples
    --------
    >>> plate = [(line, drug) for line in "ABC" for drug in ("x", "y", "z")]
    >>> sorted(ask(None, 3, candidates=plate)["row"])
    ['A', 'B', 'C']
    """
    _check_common(seed, threads, options, _ASK_OPTIONS + _FIT_OPTIONS)
    settings = BayesOptions(**{name: options.pop(name) for name in _FIT_OPTIONS if name in options})
    table = Table.of(data)

    def posterior() -> Posterior:
        return _posterior(table, settings, seed, threads)

    return choose_cells(table, posterior, method, seed, threads, budget, **options)


def _check_common(
    seed: int, threads: int | None, options: dict[str, Any], known: list[str]
) -> None:
    check_whole("seed", seed, 0)
    if threads is not None:
        check_whole("threads", threads, 1, 4096)
    for name in options:
        check_choice("option", name, known)


def _posterior(table: Table, settings: BayesOptions, seed: int, threads: int | None) -> Posterior:
    with Workers(threads) as workers:
        return fit_bayes(table.data, table.measured, settings, seed, workers)
