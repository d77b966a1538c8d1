"""The gain of measuring a cell, and the greedy loop over gains.

In the notation of `askfill.bayes.filter`, let a = x' S_i x and b = w' S_j w, let s be the cell's
whole predictive variance, and let T_i be the sum of x x' over row i's targets (T_j likewise), each
weighted by its column's squared error scale e. Measuring the cell changes S_i by
``-S_i x x' S_i / s``, which lowers the summed squared error on the row's targets by
``x' S_i T_i S_i x / s``, and likewise for the column. If the cell is itself a target, it leaves
both sums and its own error e s goes to zero.

No answer is needed between picks, since covariances do not depend on the values. For a rating or a
right/wrong answer that holds on average, with s the inverse of the answer's expected information.
"""

from typing import NamedTuple

import numpy as np

from askfill.core.arrays import Floats, Ints, Positions
from askfill.core.kernels import kernel, step
from askfill.core.steps import add_outer, times


class Axis(NamedTuple):
    """The rows' or the columns' state."""

    regressors: Floats  # w for the rows, x for the columns
    covariances: Floats  # S
    demand: Floats  # T


class Candidates(NamedTuple):
    rows: Positions
    cols: Positions
    fixed: Floats  # the part of s that picks leave alone: noise and the trace
    own: Floats  # e if the cell is a target, else 0
    exact: Floats  # a target's own squared error, as a multiple of s


class Queue(NamedTuple):
    """A binary heap of candidates by gain per cost, whose gains may be out of date."""

    order: Ints
    priorities: Floats


@step
def _gain(rows: Axis, cols: Axis, cells: Candidates, t: int, work: Floats) -> tuple[float, float]:
    """Candidate t's gain and s. It leaves S_i x and S_j w in the first two lines of `work`."""
    i, j, own = np.int64(cells.rows[t]), np.int64(cells.cols[t]), cells.own[t]
    first, second, spare = np.int64(0), np.int64(1), np.int64(2)
    a = times(rows.covariances, i, cols.regressors, j, work, first)
    b = times(cols.covariances, j, rows.regressors, i, work, second)
    s = cells.fixed[t] + a + b
    on_row = times(rows.demand, i, work, first, work, spare) - own * a * a
    on_col = times(cols.demand, j, work, second, work, spare) - own * b * b
    return (max(on_row, 0.0) + max(on_col, 0.0)) / s + cells.exact[t] * s, s


@kernel
def score(
    start: int, stop: int, rows: Axis, cols: Axis, cells: Candidates, work: Floats, gains: Floats
) -> None:
    """The present gains of some candidates."""
    for t in range(start, stop):
        gains[t] = _gain(rows, cols, cells, t, work)[0]


@step
def _sink(queue: Queue, size: int, candidate: int, priority: float) -> None:
    """Put a candidate at the top of the heap, and let it sink to its place."""
    order, priorities, at = queue.order, queue.priorities, 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        if child + 1 < size and priorities[child + 1] > priorities[child]:
            child += 1
        if priorities[child] <= priority:
            break
        order[at], priorities[at] = order[child], priorities[child]
        at = child
    order[at], priorities[at] = candidate, priority


@kernel
def pick(
    rows: Axis,
    cols: Axis,
    cells: Candidates,
    queue: Queue,
    cost: Floats,
    room: Ints,
    size: int,
    spendable: float,
    cheapest: float,
    targets: int,
    excess: float,
    allowed: float,
    work: Floats,
    chosen: Ints,
    gains: Floats,
) -> tuple[int, int, float]:
    """Pick until `chosen` is full, nothing more can be paid for, or the targets are served.

    Gains mostly fall as picks are made, so only the heap's top is brought up to date: it is taken
    if it is still the top. `excess` is the summed squared error above that which is `allowed` for
    each target. Returns the number of picks, the heap's new size and what is left to spend.
    """
    count = 0
    while size and count < len(chosen) and spendable >= cheapest and targets and excess > 0:
        t = queue.order[0]
        i, j, own = np.int64(cells.rows[t]), np.int64(cells.cols[t]), cells.own[t]
        if room[i] and cost[t] <= spendable:
            gain, s = _gain(rows, cols, cells, t, work)
            _sink(queue, size, t, gain / cost[t])
            if queue.order[0] != t:
                continue
            add_outer(rows.covariances, i, work, np.int64(0), -1 / s)
            add_outer(cols.covariances, j, work, np.int64(1), -1 / s)
            if own:
                add_outer(rows.demand, i, cols.regressors, j, -own)
                add_outer(cols.demand, j, rows.regressors, i, -own)
                targets -= 1
                excess += allowed
            chosen[count], gains[count] = t, gain
            count += 1
            room[i] -= 1
            spendable -= cost[t]
            excess -= gain
        size -= 1
        _sink(queue, size, queue.order[size], queue.priorities[size])
    return count, size, spendable
