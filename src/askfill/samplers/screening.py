"""A shortlist for a few picks in one long row.

Scoring a cell reads its column's covariance, which for thousands of columns takes longer than
someone who waits for the next question should have to. The columns' means alone show which are
promising, and a random sample stands in for the rest.
"""

from typing import NamedTuple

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


class _Row(NamedTuple):
    directions: Floats  # with which a column's vector gives the rest of its score, and of its reach
    bias: float
    toward_bias: float
    bias_variance: float
    noise: float  # infinite, unless answers are right or wrong
    cut: float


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
    (ranks,) = keep.nonzero()
    short = pool.where(ranks)
    return Listed(short.shape, short.cells, short.cost, fair[ranks])


def _promise(goal: str, posterior: Posterior, row: Positions, cols: Positions) -> Floats:
    """A rough gain for each column, in no unit."""
    beliefs, levels = posterior.cols, posterior.levels
    (vector,), (covariance,) = posterior.present(row)
    # The direction of the row's vector in which its cells are least sure together.
    typical = regressors(beliefs.means[: beliefs.used : max(beliefs.used // _BY_LOT, 1)])
    toward = covariance @ typical.sum(axis=0) / np.float32(len(typical))
    if goal != "row_means":
        turn = covariance @ (typical.T @ typical)
        turn /= turn.trace() + 1e-30
        toward = turn @ (turn @ (turn @ toward))
        toward /= np.abs(toward).max() + 1e-30
    cut, row_noise = 0.0, np.inf
    if levels is not None and levels.binary:
        cut, row_noise = levels.cuts[0], posterior.rows.noise[posterior.rows.slots_of(row)[0]]
    directions, (scores, promise) = np.array([vector, toward]), np.empty((2, len(cols)), np.float32)
    directions[:, 0] = 1, 0
    own = _Row(directions, *map(float, (vector[0], toward[0], covariance[0, 0], row_noise, cut)))
    _project(own, cols, beliefs.slots, beliefs.means, beliefs.noise, scores, promise)
    if goal not in HITS:
        return np.asarray(promise)
    shifts, scales = posterior.scaling.at(cols)
    values = scores if len(scales) == 1 else scores * scales + shifts
    return np.asarray(values - values.min() if goal == "highest" else values.max() - values)


@kernel
def _project(
    row: _Row,
    cols: Positions,
    slots: Positions,
    vectors: Floats,
    noise: Floats,
    scores: Floats,
    promise: Floats,
) -> None:
    for t in range(len(cols)):
        j = np.int64(slots[min(cols[t], len(slots) - 1)])
        scores[t] = score = dot(vectors, j, row.directions, np.int64(0)) + row.bias
        reach = dot(vectors, j, row.directions, np.int64(1)) + row.toward_bias
        # A right/wrong answer says most where it could go either way.
        sureness = (score - row.cut) ** 2 / (noise[j] * row.noise + row.bias_variance)
        promise[t] = reach * reach / (noise[j] * (1 + sureness))
