"""Sets up the forecast for a request's goal, on no more of the posterior than it needs."""

import numpy as np

from askfill.bayes.posterior import Posterior
from askfill.bayes.uses.averages import COLS, ROWS, Terms
from askfill.bayes.uses.excerpt import CellExcerpt, Excerpt
from askfill.core.cells import Cells
from askfill.core.errors import InputError
from askfill.core.threads import Workers
from askfill.samplers.cell_goal import CellGoal
from askfill.samplers.forecast import Forecast
from askfill.samplers.hit_goal import HitGoal
from askfill.samplers.mean_goals import LineGoal, MasteryGoal
from askfill.samplers.pools import Gaps, in_rows, union
from askfill.samplers.request import HITS, Request
from askfill.samplers.row_goal import RowGoal
from askfill.samplers.terms import group_terms, line_terms, listed_group_terms, members_of

# Averages are judged from a sample of their cells: so many in all, but no fewer for each.
_TERMS, _LEAST_TERMS = 400_000, 8
# So many stand for all of a row's targets when its candidates are a shortlist. A mean needs more
# than a sum of squares, since its terms largely cancel.
_FEW_TERMS, _FEW_FOR_MEANS = 128, 512


def forecast_for(
    request: Request,
    posterior: Posterior,
    measured: Cells,
    offered: Cells | None,
    hurried: bool,
    rng: np.random.Generator,
    workers: Workers,
) -> Forecast:
    """`offered` are the only candidates that will be scored, if rows are apart.

    A `hurried` forecast makes do with few terms.
    """
    rows, goal, targets = request.rows_in_play, request.goal, request.targets
    allowance = (_FEW_FOR_MEANS if hurried else _TERMS) * (len(rows) if request.is_apart else 1)

    def of_cells(*parts: Cells) -> CellExcerpt:
        assert offered is not None
        more = [cells for cells in (*parts, request.pending) if cells and cells is not offered]
        return CellExcerpt(posterior, rows, union(offered, *more) if more else offered, workers)

    def excerpt(*parts: Cells) -> Excerpt:
        if offered is None:
            found = Excerpt(posterior, rows, np.arange(targets.shape[1], dtype=np.int32), workers)
        else:
            found = of_cells(*parts)
        if goal in ("row_means", "mastery") and not hurried:
            _recount(found, measured)
        return found

    if goal in HITS:
        return HitGoal(excerpt(), request, hurried, rng)
    if goal == "mastery" and posterior.effects.groups is not None:
        terms = _mastery_terms(posterior, request, allowance, rng)
        return MasteryGoal(excerpt(Cells(terms.rows, terms.cols)), request, terms)
    # Over one row, a column's mean is its cell. A model that knows nothing knows no groups either.
    if goal == "row_means" or (goal == "col_means" and offered is None):
        assert request.sizes is not None
        side = ROWS if goal == "row_means" else COLS
        count = int(np.count_nonzero(targets.row_counts if side == ROWS else targets.col_counts))
        terms = line_terms(targets, side, request.sizes, max(allowance // count, _LEAST_TERMS), rng)
        return LineGoal(excerpt(Cells(terms.rows, terms.cols)), request, side, terms)
    if offered is None:
        return CellGoal(excerpt(), request, rng)
    if hurried:
        terms = line_terms(targets, ROWS, targets.row_counts, _FEW_TERMS, rng)
        sample, multiples = Cells(terms.rows, terms.cols), terms.multiples
    else:
        sample, multiples = targets.listed().cells, np.ones(targets.count)
    return RowGoal(of_cells(sample), request, sample, multiples, rng)


def _recount(excerpt: Excerpt, measured: Cells) -> None:
    posterior = excerpt.posterior
    if posterior.levels is not None and excerpt.priors.any():
        cells = in_rows(measured, excerpt.rows)
        moments = posterior.moments(cells.rows, cells.cols, excerpt.workers)
        information = posterior.levels.response(moments.mean, moments.variance)[2]
        excerpt.recount(cells.rows, cells.cols, 1 / (1 / information - moments.unsure))


def _mastery_terms(
    posterior: Posterior, request: Request, allowance: int, rng: np.random.Generator
) -> Terms:
    groups, targets = posterior.effects.groups, request.targets
    assert groups is not None
    if isinstance(targets, Gaps):
        rows, members = np.flatnonzero(targets.open_rows).astype(np.int32), members_of(groups)
        most = max(allowance // max(len(rows) * len(members.sizes), 1), _LEAST_TERMS // 2)
        terms = group_terms(rows, members, most, rng)
    else:
        terms = listed_group_terms(targets, groups)
    if not len(terms.lines) or (request.apart and len({*terms.lines}) < len(request.rows_in_play)):
        raise InputError("No target is in a group, so there is no mastery to measure.")
    return terms
