"""Sets up the forecast for a request's goal, on no more of the posterior than it needs."""

import numpy as np

from askfill.bayes.posterior import Posterior
from askfill.bayes.uses.averages import COLS, ROWS, Terms
from askfill.bayes.uses.excerpt import Excerpt
from askfill.core.arrays import Positions
from askfill.core.cells import Cells
from askfill.core.errors import InputError
from askfill.core.threads import Workers
from askfill.samplers.cell_goal import CellGoal
from askfill.samplers.forecast import Forecast
from askfill.samplers.hit_goal import HitGoal
from askfill.samplers.mean_goals import LineGoal, MasteryGoal
from askfill.samplers.pools import Gaps, Listed, Pool, in_rows
from askfill.samplers.request import HITS, Request
from askfill.samplers.rounds import goes_whole
from askfill.samplers.terms import group_terms, line_terms, listed_group_terms, members_of

# Averages are judged from a sample of their cells: so many in all, but no fewer for each.
_TERMS, _LEAST_TERMS = 400_000, 8
# So many stand for all the targets when the candidates are a shortlist for one row.
_FEW_TERMS = 128


def forecast_for(
    request: Request,
    posterior: Posterior,
    measured: Cells,
    shortlist: Listed | None,
    rng: np.random.Generator,
    workers: Workers,
) -> Forecast:
    """With a `shortlist`, no other candidate can be scored."""
    rows, goal, targets = request.rows_in_play, request.goal, request.targets
    allowance = _TERMS if shortlist is None else _FEW_TERMS

    def excerpt(*cols: Positions, apart: bool = False) -> Excerpt:
        """`apart` is for one row, of which only the candidates' columns and these are needed."""
        listed = shortlist
        if apart and listed is None and goes_whole(request.candidates):
            listed = request.candidates.listed()
        needed = np.full(targets.shape[1], listed is None)
        for cells in (request.pending, listed and listed.cells):
            cols += (cells.cols,) if cells else ()
        for some in cols:
            needed[some] = True
        found = Excerpt(posterior, rows, needed.nonzero()[0].astype(np.int32), workers, apart)
        if goal in ("row_means", "mastery") and shortlist is None:
            _recount(found, measured)
        return found

    if goal in HITS:
        return HitGoal(excerpt(apart=len(rows) == 1), request, shortlist is not None, rng)
    if goal == "mastery" and posterior.effects.groups is not None:
        terms = _mastery_terms(posterior, targets, allowance, rng)
        return MasteryGoal(excerpt(terms.cols), request, terms)
    # Over one row, a column's mean is its cell. A model that knows nothing knows no groups either.
    if goal == "row_means" or (goal == "col_means" and len(rows) > 1):
        assert request.sizes is not None
        side = ROWS if goal == "row_means" else COLS
        count = int(np.count_nonzero(targets.row_counts if side == ROWS else targets.col_counts))
        terms = line_terms(targets, side, request.sizes, max(allowance // count, _LEAST_TERMS), rng)
        return LineGoal(excerpt(terms.cols), request, side, terms)
    if len(rows) > 1:
        return CellGoal(excerpt(), request, targets, rng)
    sample = targets.listed() if shortlist is None else targets.sample(allowance, rng)
    return CellGoal(excerpt(sample.cells.cols, apart=True), request, sample, rng)


def _recount(excerpt: Excerpt, measured: Cells) -> None:
    posterior = excerpt.posterior
    if posterior.levels is not None and excerpt.priors.any():
        cells = in_rows(measured, excerpt.rows)
        moments = posterior.moments(cells.rows, cells.cols, excerpt.workers)
        information = posterior.levels.response(moments.mean, moments.variance)[2]
        excerpt.recount(cells.rows, cells.cols, 1 / (1 / information - moments.unsure))


def _mastery_terms(
    posterior: Posterior, targets: Pool, allowance: int, rng: np.random.Generator
) -> Terms:
    groups = posterior.effects.groups
    assert groups is not None
    if isinstance(targets, Gaps):
        rows, members = np.flatnonzero(targets.open_rows).astype(np.int32), members_of(groups)
        most = max(allowance // max(len(rows) * len(members.sizes), 1), _LEAST_TERMS // 2)
        terms = group_terms(rows, members, most, rng)
    else:
        terms = listed_group_terms(targets, groups)
    if not len(terms.lines):
        raise InputError("No target is in a group, so there is no mastery to measure.")
    return terms
