"""A shortlist for a few picks in each of some long rows.

Scoring a cell reads its column's covariance, which for thousands of columns takes longer than
someone who waits for the next question should have to. The columns' means alone show which are
promising, and a random sample stands in for the rest.
"""

from typing import NamedTuple

import numpy as np

from askfill.bayes.filtering.beliefs import regressors
from askfill.bayes.posterior import Posterior
from askfill.core.arrays import Doubles, Flags, Floats, Ints, Positions
from askfill.core.kernels import kernel
from askfill.core.sparse import Groups
from askfill.core.steps import sink
from askfill.samplers.pools import Listed
from askfill.samplers.request import HITS, Request

# A row is screened if it has more candidates than this for each pick, and one more.
_PER_PICK = 1000
_PROMISING, _LEAST_KNOWN, _BY_LOT = 64, 32, 96


class _Rows(NamedTuple):
    """`products` has two lines for each row, and a place for each column's slot.

    They are the columns' scores, and their reaches in the direction of the row's vector in which
    its cells are least sure together, both less the row's `offsets`.
    """

    products: Floats
    offsets: Floats
    bias_variances: Floats
    noise: Floats  # infinite, unless answers are right or wrong


def are_long(request: Request) -> Flags:
    """Which of the rows in play have so many candidates that they are to be screened."""
    pool, rows = request.candidates, request.rows_in_play
    cheapest = 1 if pool.cost is None or not pool.count else pool.cost.min()
    picks = min(request.spendable / cheapest, request.per_row or np.inf)
    if picks > _BY_LOT / 4 or pool.count < (least := _PER_PICK * (picks + 1)):
        return np.zeros(len(rows), bool)
    counts = pool.row_counts[rows]
    # Where the targets are few, the best may be among them.
    return np.asarray((counts >= least) & (request.targets.row_counts[rows] >= counts / 4))


def screened(request: Request, posterior: Posterior, rng: np.random.Generator) -> Listed:
    """The shortlist of rows that are all long."""
    pool, rows = request.candidates.listed(), request.rows_in_play
    sizes = request.candidates.row_counts[rows]
    starts = np.concatenate([[0], sizes.cumsum()])
    fair = np.zeros(pool.count, bool)
    fair[starts[:-1] + (rng.random((_BY_LOT, len(rows))) * sizes).astype(np.int64)] = True
    keep, cols = fair.copy(), pool.cells.cols
    merits = [(_promise(request.goal, posterior, rows, Groups(starts, cols)), _PROMISING)]
    if request.goal in ("cells", "row_means"):
        # In a row that is well known, most of a pick's gain is the picked cell's own variance.
        merits.append((_own_variances(posterior, cols), _LEAST_KNOWN))
    for merit, count in merits:
        if request.chance is not None or pool.cost is not None:
            merit = np.maximum(merit, 0) * request.chances(pool.cells)
            merit /= 1 if pool.cost is None else pool.cost
        heap = np.empty(count, np.int64), np.empty(count)
        _keep_best(starts, merit.astype(np.float32, copy=False), *heap, keep)
    (ranks,) = keep.nonzero()
    short = pool.where(ranks)
    return Listed(short.shape, short.cells, short.cost, fair[ranks])


def _own_variances(posterior: Posterior, cols: Positions) -> Floats:
    """Roughly: a column's noise, and the doubt about its bias."""
    beliefs = posterior.cols
    by_slot = beliefs.noise[: beliefs.used] + beliefs.covariances[: beliefs.used, 0, 0]
    return np.asarray(by_slot.take(beliefs.slots_of(cols)) * posterior.scaling.at(cols)[1] ** 2)


def _promise(goal: str, posterior: Posterior, rows: Positions, by_row: Groups) -> Floats:
    """A rough gain for each of the rows' columns, in no unit."""
    beliefs, levels, cols = posterior.cols, posterior.levels, by_row.partners
    vectors, covariances = posterior.present(rows)
    aims = beliefs.means[: beliefs.used]
    if goal == "mastery" and len(posterior.group_centres):
        aims = posterior.group_centres.astype(np.float32)
    typical = regressors(aims[:: max(len(aims) // _BY_LOT, 1)])
    towards = covariances @ typical.sum(axis=0)[:, None] / np.float32(len(typical))
    if goal != "row_means":
        turns = covariances @ (typical.T @ typical)
        turns /= turns.trace(0, 1, 2)[:, None, None] + 1e-30
        towards = turns @ (turns @ (turns @ towards))
        towards /= np.abs(towards).max(axis=1, keepdims=True) + 1e-30
    directions = np.concatenate([vectors[:, None], towards.mT], axis=1)
    offsets, noise = directions[:, :, 0].copy(), np.full(len(rows), np.inf, np.float32)
    directions[:, :, 0] = 1, 0
    if levels is not None and levels.binary:
        offsets[:, 0] -= levels.cuts[0]
        noise[:] = posterior.rows.noise[posterior.rows.slots_of(rows)]
    products = directions.reshape(2 * len(rows), -1) @ beliefs.means[: beliefs.used].T
    own = _Rows(products, offsets, covariances[:, 0, 0].copy(), noise)
    scores, promise = np.empty((2, len(cols)), np.float32)
    _rate(own, by_row, beliefs.slots, beliefs.noise, scores, promise)
    if goal not in HITS:
        return np.asarray(promise)
    shifts, scales = posterior.scaling.at(cols)
    values = scores if len(scales) == 1 else scores * scales + shifts
    return np.asarray(values - values.min() if goal == "highest" else values.max() - values)


@kernel
def _rate(
    rows: _Rows, by_row: Groups, slots: Positions, noise: Floats, scores: Floats, promise: Floats
) -> None:
    for i in range(len(rows.noise)):
        first, end = by_row.starts[i], by_row.starts[i + 1]
        cols, out = by_row.partners[first:end], (scores[first:end], promise[first:end])
        by_slot = rows.products[2 * i], rows.products[2 * i + 1]
        offsets = rows.offsets[i, 0], rows.offsets[i, 1]
        row_noise, bias_variance = rows.noise[i], rows.bias_variances[i]
        for t in range(len(cols)):
            j = np.uint32(slots[np.uint32(min(cols[t], len(slots) - 1))])
            score, reach = by_slot[0][j] + offsets[0], by_slot[1][j] + offsets[1]
            own = np.float32(noise[j])
            # A right/wrong answer says most where it could go either way.
            sureness = score * score / (own * row_noise + bias_variance)
            out[0][t], out[1][t] = score, reach * reach / (own + own * sureness)


@kernel
def _keep_best(starts: Ints, promise: Floats, best: Ints, costs: Doubles, keep: Flags) -> None:
    """Flag each row's most promising. `best` and `costs` are a heap, with the worst on top."""
    for i in range(len(starts) - 1):
        for k in range(len(best)):
            best[k], costs[k] = starts[i], np.inf
        for t in range(starts[i], starts[i + 1]):
            if -promise[np.uint64(t)] < costs[0]:
                sink(best, costs, len(best), t, -np.float64(promise[t]))
        for t in best:
            keep[t] = True
