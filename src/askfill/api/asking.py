"""From the user's request for cells to a sampler's, and from its picks to named columns."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np

from askfill.api.declined import Declined
from askfill.api.learner import Learner
from askfill.api.table import Table
from askfill.bayes.options import BayesOptions
from askfill.bayes.posterior import Posterior
from askfill.completers.bayes import complete_bayes
from askfill.core.arrays import Flags, Floats, Ints, Positions
from askfill.core.cells import Cells
from askfill.core.checks import check_amount, check_choice, check_number, check_whole
from askfill.core.errors import InputError
from askfill.core.threads import Workers
from askfill.data.cell_list import CellList
from askfill.data.wording import counted, quoted
from askfill.samplers.answering import Answering
from askfill.samplers.pools import NO_CELLS, Gaps, Listed, Pool, union
from askfill.samplers.request import GOALS, HITS, Context, Request, Sampler

log = logging.getLogger(__name__)

Columns = dict[str, Any]
_Named = tuple[CellList, Positions, Positions]
_USUAL = BayesOptions()
# One row of fewer cells is scored sooner than a thread starts. Hits are calibrated on many more.
_FEW_COLS = 2000
_PASSED_ON = ("goal", "until", "threshold", "per_row", "per_col", "max_rows", "remeasure")


@dataclass(frozen=True)
class Wishes:
    """The options of `Model.ask`, as the user gave them."""

    goal: str = "cells"
    until: float | None = None
    threshold: float | None = None
    candidates: Any = None
    targets: Any = None
    rows: Any = None
    pending: Any = None
    declined: Any = None
    chance: str | None = None
    per_row: int | None = None
    per_col: int | None = None
    max_rows: int | None = None
    remeasure: bool = False

    def __post_init__(self) -> None:
        check_choice("goal", self.goal, GOALS)
        if self.until is not None:
            check_amount("until", self.until)
            if self.goal in HITS and self.until > 1:
                raise InputError(
                    f'For the goal "{self.goal}", until is the least chance of a hit that is worth '
                    "measuring: give one from 0 to 1. The value that makes a hit is the threshold."
                )
        if self.threshold is not None:
            check_number("The threshold", self.threshold)
            if self.goal not in HITS:
                raise InputError('A threshold needs the goal "highest" or "lowest".')
        for name in ("per_row", "per_col", "max_rows"):
            if getattr(self, name) is not None:
                check_whole(name, getattr(self, name), 1, 10**9)
        if self.remeasure and self.candidates is None:
            raise InputError(
                "remeasure needs candidates: list the cells that may be measured again."
            )
        if self.chance is not None and not isinstance(self.chance, str):
            raise InputError('chance must be "learn", or the header of a column of the candidates.')
        if self.chance not in (None, "learn") and self.candidates is None:
            raise InputError(
                f'chance {quoted(self.chance)} needs candidates to be in. Or use "learn".'
            )


@dataclass(frozen=True)
class Known:
    """What a model has at hand, and `askfill.ask` has to work out."""

    posterior: Posterior | None = None
    declined: Declined = field(default_factory=Declined)
    answering: Callable[[], Answering] | None = None

    @classmethod
    def of(cls, learner: Learner) -> Self:
        return cls(learner.posterior, learner.declined, learner.answering)


def ask_model(learner: Learner, sampler: Sampler, budget: float | None, wishes: Wishes) -> Columns:
    """`choose_cells`, for a sampler that goes by the default model."""
    recipe, table = learner.recipe, learner.ledger.about(wishes.rows if learner.posterior else None)
    known = Known.of(learner)
    return choose_cells(table, known, sampler, _USUAL, recipe.seed, recipe.threads, budget, wishes)


def choose_cells(
    table: Table,
    known: Known,
    sampler: Sampler,
    settings: Any,
    seed: int,
    threads: int | None,
    budget: float | None,
    wishes: Wishes,
) -> Columns:
    """Check the request before anything is fitted, and meet it. See `Model.ask`."""
    if budget is not None:
        check_amount("The budget", budget)
    goal, learns = wishes.goal, wishes.chance == "learn"
    if goal == "mastery":
        table.grouping()
    table, offered = _read(table, wishes.candidates, None if learns else wishes.chance)
    table, wanted = _read(table, wishes.targets)
    table, ordered = _read(table, wishes.pending)
    table, refused = _read(table, wishes.declined)
    table, chosen = table.with_rows(wishes.rows)
    open_rows = np.zeros(table.shape[0], bool)
    open_rows[chosen] = True
    if not all(table.shape):
        raise InputError("There are no ids to choose among. Give data, candidates or both graphs.")
    gaps = table.gaps(open_rows)
    is_small = known.posterior is not None and len(chosen) == 1 and table.shape[1] < _FEW_COLS
    with Workers(1 if is_small and goal not in HITS else threads) as workers:
        fitted = known.posterior

        def posterior(options: BayesOptions) -> Posterior:
            nonlocal fitted
            fitted = fitted or complete_bayes(table.problem(seed, workers), options).posterior
            return fitted

        timed = isinstance(settings, BayesOptions) and table.data.times is not None
        stale = timed and goal in ("cells", "mastery") and posterior(settings).drifts
        pool = _pool(gaps, offered, wishes.remeasure or stale)
        targets = _pool(gaps, wanted, stale or goal == "mastery")
        if wanted is None and (stale or goal == "mastery"):
            targets = replace(gaps, measured=NO_CELLS)
        pending, declined = _unanswered(gaps, ordered), known.declined.among(table, chosen)
        declined = _unanswered(gaps, refused, declined)
        chance = importance = None
        if learns:
            learned = (
                known.answering() if known.answering else Answering.learn(table.measured, seed)
            )
            chance = learned.given(table.measured.cells, declined)
            if wanted is None:
                importance = learned.popularity(table.shape[1])
        elif offered is not None and offered[0].chance is not None:
            chance, never = _given_chances(offered)
            pool = pool.without(never)
        if len(pending) or len(declined):
            pool = pool.without(union(pending, declined))
        if not pool.count and budget != 0:
            raise InputError(
                "No candidate is left: all are measured, pending, declined or in other rows."
            )
        request = Request(
            pool,
            targets,
            budget,
            seed=seed,
            sizes=_sizes(goal, gaps, wanted),
            pending=pending,
            chance=chance,
            importance=importance,
            **{name: getattr(wishes, name) for name in _PASSED_ON},
        )
        context = Context(
            table.measured, partial(table.graphs, table.measured, workers), posterior, workers
        )
        picks = sampler.choose(request, context, settings)

    columns = {"row": table.row_ids.column(picks.rows), "col": table.col_ids.column(picks.cols)}
    if isinstance(pool, Listed) and pool.cost is not None:
        columns["cost"] = pool.cost[pool.cells.find(picks.rows, picks.cols)]
    return columns | picks.figures


def _read(table: Table, source: Any, chance: str | None = None) -> tuple[Table, _Named | None]:
    if source is None:
        return table, None
    table, cells, rows, cols = table.with_cells(source, chance)
    return table, (cells, rows, cols)


def _pool(gaps: Gaps, named: _Named | None, remeasure: bool) -> Pool:
    if named is None:
        return gaps
    listing, rows, cols = named
    cells = Cells.of(rows, cols)
    inside: Flags = gaps.open_rows[cells.rows]
    keep = inside if remeasure else gaps.holds(cells)
    if measured := int(np.sum(inside & ~keep)):
        log.info("%s: left out %s measured already.", listing.source, counted(measured, "cell"))
    cost = None if listing.cost is None else _by_cell(named, cells, "cost")[keep]
    return Listed(gaps.shape, cells.where(keep), cost)


def _unanswered(gaps: Gaps, named: _Named | None, more: Cells = NO_CELLS) -> Cells:
    """The listed cells that are still gaps, so that a half-filled sheet can serve as a list."""
    cells = more if named is None else union(more, Cells(*named[1:]))
    return cells.where(gaps.holds(cells)) if len(cells) else cells


def _sizes(goal: str, gaps: Gaps, wanted: _Named | None) -> Ints | None:
    """How many cells each mean is over."""
    if goal not in ("row_means", "col_means"):
        return None
    whole = _pool(replace(gaps, measured=NO_CELLS), wanted, True)
    return whole.row_counts if goal == "row_means" else whole.col_counts


def _given_chances(named: _Named) -> tuple[Callable[[Cells], Floats], Cells]:
    """The candidates' chances of an answer, and the cells that have none."""
    cells = Cells.of(*named[1:])
    chances = _by_cell(named, cells, "chance")
    return lambda some: chances[cells.find(some.rows, some.cols)], cells.where(chances == 0)


def _by_cell(named: _Named, cells: Cells, name: str) -> Floats:
    """The cost, or the chance, of each of the list's distinct `cells`."""
    listing, places = named[0], cells.find(*named[1:])
    given, figures = getattr(listing, name), np.empty(len(cells))
    figures[places] = given
    for line in np.flatnonzero(figures[places] != given)[:1]:
        raise InputError(
            f"{listing.source}: row {quoted(listing.rows[line])}, column "
            f"{quoted(listing.cols[line])} is listed with the {name}s {given[line]:g} and "
            f"{figures[places[line]]:g}. Keep one."
        )
    return figures
