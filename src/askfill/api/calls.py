"""`fit` and `ask`."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, fields, replace
from typing import Any

import pandas as pd

from askfill.api.asking import Known, Wishes, choose_cells
from askfill.api.learner import Learner, Recipe
from askfill.api.model import Model
from askfill.api.remote import learner_on
from askfill.api.saving import holds_model, model_in
from askfill.api.table import Table, by_name
from askfill.completers.completion import Completer
from askfill.completers.registry import completer_named
from askfill.core.checks import check_whole
from askfill.core.errors import InputError
from askfill.data.frames import frame_of
from askfill.data.observations import Observations
from askfill.samplers.registry import sampler_named
from askfill.samplers.request import Sampler

log = logging.getLogger(__name__)

_WISHES = [wish.name for wish in fields(Wishes)]


def fit(
    data: Any,
    method: str | None = None,
    *,
    row_features: Any = None,
    col_features: Any = None,
    row_graph: Any = None,
    col_graph: Any = None,
    col_groups: Any = None,
    seed: int | None = None,
    threads: int | None = None,
    client: Any = None,
    **options: Any,
) -> Model:
    """Fit a model to a partly measured table.

    Parameters
    ----------
    data
        Anything that `askfill.read` takes, or None when nothing is known yet. A model, or the path
        of a saved one, is returned as a copy; if a method, a side table or an option is given too,
        it is fitted afresh with those in place of its own.
    method
        "bayes", the default model, which alone gives intervals and learns in place; or one of the
        published methods "dual-graph", "gmc", "grals", "svt", "imc", "gcmc", "nmc" and "lowems".
    row_features, col_features, row_graph, col_graph
        Side tables. The default model learns how much each says of a row or a column. For the graph
        methods, a side without a graph gets one from its features, or else from the measured
        values; a graph of False leaves it without edges.
    col_groups
        Each column's skills or topics, as `col, group`, in place of any that the data names. The
        default model gives each row a strength in each group.
    seed, threads
        One seed gives one result, whatever the threads. By default the seed is 0, and all cores
        are used.
    client
        A Dask client, on whose workers the observations are read and stay. The data is then a Dask
        frame or the path of Parquet files, and the model fetches from it what a later call needs.
    **options
        The method's own, which a refusal of any other lists. For "bayes":

        - `effort`: "quick", "normal" or "best", which sets the rank and the number of sweeps
          unless `rank` and `draws` do.
        - `kind`: "number", "ordinal" for ratings, or "binary" for right/wrong answers, whose
          estimates are chances of right. By default it is inferred, and numbers stay within any
          limit that they crowd against.
        - `transform`: "log" fits the logarithms. Estimates are then medians, and means geometric.
        - `drift`: "auto" lets rows change if the data has times, and "none" does not.
        - `units`: "same" or "mixed", if the columns' spreads would mislead.
        - `outliers`: "keep" fits every value, however far off the scale.
        - `device`: "cuda" fits, predicts and scores candidates on a GPU.
        - `checkpoint`: a file in which a long fit keeps its state. The same call resumes from it.

    Examples
    --------
    >>> import numpy as np
    >>> table = np.add.outer(np.arange(8.0), np.arange(6.0))
    >>> table[5, 2] = np.nan
    >>> round(float(fit(table).fill().loc[5, 2]))
    7
    """
    sides = by_name(row_graph, col_graph, row_features, col_features, col_groups)
    if holds_model(data) and client is None:
        given = [method, seed, *sides.values()]
        if options.keys() <= {"device"} and all(entry is None for entry in given):
            return model_in(data, threads, **options)
        return refit(model_in(data), method, seed=seed, threads=threads, **sides, **options)
    method, seed = "bayes" if method is None else method, 0 if seed is None else seed
    completer = completer_named(method)
    settings = _settings(method, completer, seed, options)
    recipe = Recipe(method, settings, seed, threads)
    if client is not None:
        learner = learner_on(client, data, recipe, sides)
    else:
        learner = Learner.of(_table(method, completer, data, sides, threads), recipe)
    if "checkpoint" in options:  # which is for this fit, and not for those that answers bring on
        learner.recipe = replace(recipe, settings=replace(settings, checkpoint=None))
    return Model(learner)


def refit(model: Model, method: str | None = None, **changes: Any) -> Model:
    """A new fit to all that a model knows, by its own recipe except for some arguments of `fit`."""
    recipe, table = model.learner.recipe, model.learner.ledger.settled()
    own = table.side_tables() | {"seed": recipe.seed, "threads": recipe.threads}
    if method in (None, recipe.method):
        method, own = recipe.method, own | asdict(recipe.settings)
    new = fit(table.data, method, **own | _given(changes))
    new.learner.told, new.learner.declined = model.learner.told, model.learner.declined
    return new


def ask(
    data: Any,
    budget: float | None = None,
    method: str = "variance",
    *,
    row_features: Any = None,
    col_features: Any = None,
    row_graph: Any = None,
    col_graph: Any = None,
    col_groups: Any = None,
    seed: int | None = None,
    threads: int | None = None,
    **options: Any,
) -> pd.DataFrame:
    """The cells to measure next, in order.

    Parameters
    ----------
    data
        Anything that `askfill.read` takes, or None if candidates or side tables supply the ids.
        A model, or the path of a saved one, is asked as it is, with its own side tables and seed.
    method
        "variance" fits the default model and asks it. "random" needs nothing. "gcs", "igcs", "pg",
        "gwc" and "loc" need only graphs, which they get as `fit` describes.
    **options
        Those of `Model.ask`, and the method's own: for "variance", those of the default model.

    Examples
    --------
    >>> plate = [(line, drug) for line in "ABC" for drug in ("x", "y", "z")]
    >>> sorted(ask(None, 3, candidates=plate)["row"])
    ['A', 'B', 'C']
    """
    sampler = sampler_named(method)
    wishes = Wishes(**{name: options.pop(name) for name in _WISHES if name in options})
    sides = by_name(row_graph, col_graph, row_features, col_features, col_groups)
    if not holds_model(data):
        seed = 0 if seed is None else seed
        settings = _settings(method, sampler, seed, options)
        table = _table(method, sampler, data, sides, threads)
        picks = choose_cells(table, Known(), sampler, settings, seed, threads, budget, wishes)
        return frame_of(picks)
    # Asking changes nothing, so a model that is at hand needs no copy.
    model = data if isinstance(data, Model) else model_in(data, threads)
    learner, known = model.learner, Known(declined=model.learner.declined)
    recipe, is_asked = learner.recipe, method == "variance" and learner.posterior is not None
    table = learner.ledger.about(wishes.rows if is_asked else None)
    if is_asked:
        refuse_fitting_options([*_given(sides), *options])
        known = Known.of(learner)
    elif _given(sides):
        table = _table(method, sampler, table.data, table.side_tables() | _given(sides), threads)
    seed, threads = recipe.seed if seed is None else seed, recipe.on(threads, None).threads
    settings = _settings(method, sampler, seed, options)
    picks = choose_cells(table, known, sampler, settings, seed, threads, budget, wishes)
    return frame_of(picks)


def refuse_fitting_options(names: Sequence[str]) -> None:
    """Refuse options that a model which is fitted already would ignore."""
    for name in names[:1]:
        raise InputError(
            f"The model is fitted already, so --{name.replace('_', '-')} ({name}=) would be "
            "ignored. Leave it out, or give it to askfill fit to fit the model afresh."
        )


def _given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _settings(name: str, method: Completer | Sampler, seed: int, options: dict[str, Any]) -> Any:
    check_whole("seed", seed, 0)
    known = [option.name for option in fields(method.options)]
    for option in options.keys() - known:
        theirs = f"Its own are {', '.join(known)}." if known else "It has none of its own."
        raise InputError(f"The method {name} has no option {option!r}. {theirs}")
    return method.options(**options)


def _table(
    name: str, method: Completer | Sampler, data: Any, sides: dict[str, Any], threads: int | None
) -> Table:
    table = Table.of(data, **sides, threads=threads)
    is_read = data is not None and not isinstance(data, Observations)
    if is_read and log.isEnabledFor(logging.INFO):
        log.info("%s: %s", table.data.source, table.data.describe())
    if not method.uses_sides and any(side.tables for side in table.sides):
        log.warning("The method %s takes only the ids from graphs and features.", name)
    return table
