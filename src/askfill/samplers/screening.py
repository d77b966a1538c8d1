"""A shortlist for a few picks in one long row.

Scoring a cell reads its column's covariance, which for thousands of columns takes longer than
someone who waits for the next question should have to. The columns' means alone show which are
promising, and a random sample stands in for the rest.
"""

import numpy as np

from askfill.bayes.filtering.beliefs import regressors
from askfill.bayes.posterior import Posterior
from askfill.core.arrays import Floats, Positions
from askfill.core.kernels import kernel
from askfill.core.steps import dot
from askfill.samplers.pools import Listed
from askfill.samplers.request import HITS, Request

# A row is screened if it has more candidates than this for each pick, and one more.
_PER_PICK = 1000
_PROMISING, _BY_LOT = 64, 96


def screened(request: Request, posterior: Posterior, rng: np.random.Generator) -> Listed | None:
    """The shortlist, or None if every candidate is to be scored."""
    pool = request.candidates
    cheapest = 1 if pool.cost is None else pool.cost.min(initial=np.inf)
    picks = min(request.spendable / cheapest, request.per_row or np.inf)
    if pool.count < _PER_PICK * (picks + 1) or len(rows := request.rows_in_play) > 1:
        return None
    pool, targets = pool.listed(), request.targets
    if picks > _BY_LOT / 4 or targets.count < pool.count / 4:  # the best may be among few targets
        return None
    promise = _promise(request.goal, posterior, rows, pool.cells.cols)
    if request.chance is not None or pool.cost is not None:
        promise = np.maximum(promise, 0) * request.chances(pool.cells)
        promise /= 1 if pool.cost is None else pool.cost
    fair = np.zeros(pool.count, bool)
    fair[rng.integers(pool.count, size=_BY_LOT)] = True
    keep = fair.copy()
    keep[np.argpartition(promise, -_PROMISING)[-_PROMISING:]] = True
    ranks = np.flatnonzero(keep)
    short = pool.where(ranks)
    return Listed(short.shape, short.cells, short.cost, fair[ranks])


def _promise(goal: str, posterior: Posterior, row: Positions, cols: Positions) -> Floats:
    """A rough gain for each column, in no unit."""
    beliefs, levels, slots = posterior.cols, posterior.levels, posterior.cols.slots_of(cols)
    (vector,), (covariance,) = posterior.present(row)
    # The direction of the row's vector in which its cells are least sure together.
    typical = regressors(beliefs.means[: beliefs.used : max(beliefs.used // _BY_LOT, 1)])
    toward = covariance @ typical.mean(axis=0)
    for _ in range(3 * (goal != "row_means")):
        toward = covariance @ (typical.T @ (typical @ toward))
        toward /= np.abs(toward).max() + 1e-30
    directions, (scores, reaches) = np.array([vector, toward]), np.empty((2, len(cols)), np.float32)
    directions[:, 0] = 1, 0
    _project(beliefs.means, slots, directions, scores, reaches)
    scores += vector[0]
    if goal in HITS:
        shifts, scales = posterior.scaling.at(cols)
        values = scores if len(scales) == 1 else scores * scales + shifts
        return np.asarray(values - values.min() if goal == "highest" else values.max() - values)
    noise = beliefs.noise.take(slots).astype(np.float32)
    promise = np.square(reaches + toward[0]) / noise
    if levels is not None and levels.binary:  # an answer says most where it could go either way
        spread = noise * np.float32(posterior.rows.noise[posterior.rows.slots_of(row)[0]])
        spread += covariance[0, 0]
        return np.asarray(promise / (1 + np.square(scores - np.float32(levels.cuts[0])) / spread))
    return np.asarray(promise)


@kernel
def _project(
    vectors: Floats, slots: Positions, directions: Floats, first: Floats, second: Floats
) -> None:
    for t in range(len(slots)):
        first[t] = dot(vectors, np.int64(slots[t]), directions, np.int64(0))
        second[t] = dot(vectors, np.int64(slots[t]), directions, np.int64(1))
