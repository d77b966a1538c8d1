"""From the user's request for cells to a sampler's, and from its picks to a frame."""

import logging
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from askfill.api.table import Table
from askfill.bayes.fitting import BayesOptions
from askfill.bayes.posterior import Posterior
from askfill.completers.bayes import complete_bayes
from askfill.core.arrays import Flags, Floats, Positions
from askfill.core.cells import Cells
from askfill.core.checks import check_amount, check_choice, check_whole
from askfill.core.errors import InputError
from askfill.core.threads import Workers
from askfill.data.cell_list import CellList
from askfill.data.wording import counted, quoted
from askfill.samplers.pools import Listed, Pool
from askfill.samplers.registry import Sampler
from askfill.samplers.request import Context, Request

log = logging.getLogger(__name__)

_Named = tuple[CellList, Positions, Positions]


def choose_cells(
    table: Table,
    fitted: Posterior | None,
    sampler: Sampler,
    settings: Any,
    seed: int,
    threads: int | None,
    budget: float | None,
    *,
    goal: str = "cells",
    until: float | None = None,
    candidates: Any = None,
    targets: Any = None,
    rows: Any = None,
    per_row: int | None = None,
    remeasure: bool = False,
) -> pd.DataFrame:
    """Check the request before anything is fitted, and meet it. See `Model.ask`."""
    check_choice("goal", goal, ["cells"])
    for name, amount in (("The budget", budget), ("until", until)):
        if amount is not None:
            check_amount(name, amount)
    if per_row is not None:
        check_whole("per_row", per_row, 1)
    if remeasure and candidates is None:
        raise InputError("remeasure needs candidates: list the cells that may be measured again.")

    table, offered = _read(table, candidates)
    table, wanted = _read(table, targets)
    table, chosen = table.with_rows(rows)
    open_rows = np.bincount(chosen, minlength=table.shape[0]) > 0
    if not all(table.shape):
        raise InputError("There are no ids to choose among. Give data, candidates or both graphs.")
    with Workers(threads) as workers:
        posterior = cache(
            lambda options: (
                fitted or complete_bayes(table.problem(seed, workers), options).posterior
            )
        )
        timed = isinstance(settings, BayesOptions) and table.data.times is not None
        stale = timed and posterior(settings).drifts
        pools = (
            _pool(table, offered, open_rows, remeasure or stale),
            _pool(table, wanted, open_rows, stale),
        )
        if stale and wanted is None:
            pools = pools[0], replace(table.gaps(open_rows), taken=Cells.of(chosen[:0], chosen[:0]))
        pool = pools[0]
        if not pool.count and budget != 0:
            raise InputError("No candidate is left: all are measured already, or in other rows.")
        request = Request(*pools, budget, per_row, until, seed, remeasure)
        context = Context(
            table.measured, partial(table.graphs, table.measured, workers), posterior, workers
        )
        picks = sampler.choose(request, context, settings)

    frame = {"row": table.row_ids.take(picks.rows), "col": table.col_ids.take(picks.cols)}
    if isinstance(pool, Listed) and pool.cost is not None:
        costs = {"cost": pool.cost[pool.cells.find(picks.rows, picks.cols)]}
        return pd.DataFrame(frame | costs | picks.figures)
    return pd.DataFrame(frame | picks.figures)


def _read(table: Table, source: Any) -> tuple[Table, _Named | None]:
    if source is None:
        return table, None
    table, cells, rows, cols = table.with_cells(source)
    return table, (cells, rows, cols)


def _pool(table: Table, named: _Named | None, open_rows: Flags, remeasure: bool = False) -> Pool:
    gaps = table.gaps(open_rows)
    if named is None:
        return gaps
    listing, rows, cols = named
    cells = Cells.of(rows, cols)
    keep = open_rows[cells.rows] if remeasure else gaps.holds(cells)
    if measured := int(np.sum(open_rows[cells.rows] & ~keep)):
        log.info("%s: left out %s measured already.", listing.source, counted(measured, "cell"))
    cost = None if listing.cost is None else _costs(listing, cells.find(rows, cols))[keep]
    return Listed(table.shape, cells.where(keep), cost)


def _costs(listing: CellList, places: Any) -> Floats:
    """The cost of each distinct cell, given each line's place among them."""
    assert listing.cost is not None
    cost = np.empty(places.max(initial=-1) + 1)
    cost[places] = listing.cost
    for line in np.flatnonzero(cost[places] != listing.cost)[:1]:
        raise InputError(
            f"{listing.source}: row {quoted(listing.rows[line])}, column "
            f"{quoted(listing.cols[line])} is listed with the costs {listing.cost[line]:g} and "
            f"{cost[places[line]]:g}. Keep one."
        )
    return cost
