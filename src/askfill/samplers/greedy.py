"""The gain of measuring a cell, and the greedy loop over gains.

As in `askfill.bayes.filtering.filter`, let a = x' S_i x and b = w' S_j w, and let s be the
cell's whole predictive variance. Measuring the cell changes S_i by ``-S_i x x' S_i / s``, and
likewise S_j and the variance of the row's strength in each of the column's groups. A goal is one of
three rules for what that is worth.

SQUARES
    The summed squared error of many quantities. With T_i the sum of their x x' in row i, it falls
    by ``x' S_i T_i S_i x / s``, and likewise for the column and the strengths. A cell that is
    itself one of them leaves those sums, and its own error goes to zero.
ROW_SUM, COL_SUM
    The variance of one average in each row, or column (`askfill.bayes.uses.averages`). It falls by
    the square of its covariance with the measurement, over s. Some picks are drawn by lot, so that
    the average can be checked on cells that the model did not choose.
WORTH
    Each cell has a worth of its own.

No answer is needed between picks, since covariances do not depend on the values. For a rating or a
right/wrong answer that holds on average, with s the inverse of the answer's expected information.
A cell that may go unanswered gains, and changes the state, in proportion to its chance.
"""

from typing import NamedTuple

import numpy as np

from askfill.core.arrays import Doubles, Flags, Floats, Index, Ints, Positions
from askfill.core.kernels import kernel, step
from askfill.core.sparse import Groups
from askfill.core.steps import add_outer, add_scaled, copy_line, dot, sink, times

SQUARES, ROW_SUM, COL_SUM, WORTH = range(4)
DRAWN_EVERY = 4
"""One in so many of a row's, or a column's, measurements is drawn by lot."""
WORK_LINES = 4

_BY_ROW, _BY_COL, _X, _SPARE = (np.int64(line) for line in range(WORK_LINES))


class Axis(NamedTuple):
    """The rows' or the columns' state. What the goal has no use for is empty."""

    regressors: Floats  # w for the rows, x for the columns
    covariances: Floats  # S
    demand: Floats  # T
    aims: Floats


class Strengths(NamedTuple):
    """The rows' effects in the groups; see `askfill.bayes.uses.excerpt.Excerpt`."""

    groups: Groups
    variances: Doubles
    priors: Doubles
    demand: Doubles  # the sum of the squared loads; for ROW_SUM, the load itself


class State(NamedTuple):
    rule: int
    rows: Axis
    cols: Axis
    strengths: Strengths


class Candidates(NamedTuple):
    rows: Positions  # places in the state's arrays
    cols: Positions
    fixed: Floats  # the part of s that picks leave alone
    own: Floats  # a target's weight: of its squared error, or in its average; else 0
    exact: Floats  # a target's own squared error, as a multiple of s; or the cell's worth
    chance: Floats


class Queue(NamedTuple):
    """A binary heap of candidates by gain per cost, whose gains may be out of date."""

    order: Ints
    priorities: Floats


class Room(NamedTuple):
    """How many more picks each row and column can take, and how many more rows may be opened."""

    rows: Ints
    cols: Ints
    opened: Flags
    unopened: Ints  # one number


class Offer(NamedTuple):
    """The candidates' positions in the table, what each costs, and which have been picked."""

    rows: Positions
    cols: Positions
    cost: Floats
    taken: Flags


class Lottery(NamedTuple):
    """Line k's candidates are ``tickets[nexts[k]:ends[k]]``, shuffled. It has had `turns` cells."""

    turns: Ints  # empty if nothing is drawn
    nexts: Ints
    ends: Ints
    tickets: Positions


class Totals(NamedTuple):
    """Sums over the quantities that the goal is about: for each row that is apart, or for all."""

    counts: Doubles
    errors: Doubles  # squared
    floors: Doubles  # the part of them that no measurement of other cells removes
    targets: Doubles  # the cells among them that are still unmeasured


class Purse(NamedTuple):
    """What ends the picking, unless the candidates or the targets run out."""

    spendable: float
    cheapest: float
    allowed: float  # the mean squared error; NaN for no such end
    least_gain: float
    leaves: float  # 1 if a target stops counting once it is measured; else 0


class Record(NamedTuple):
    """Room for some picks."""

    chosen: Ints
    drawn: Flags
    gains: Doubles
    errors: Doubles  # the mean squared error after each


@step
def _gain(state: State, cells: Candidates, t: int, work: Floats) -> tuple[float, float, float]:
    """Candidate t's gain, s, and s - a. It leaves x, S_i x and S_j w in `work`."""
    rows, cols, strengths = state.rows, state.cols, state.strengths
    i, j, own = np.int64(cells.rows[t]), np.int64(cells.cols[t]), cells.own[t]
    copy_line(work, _X, cols.regressors, j)
    first, last = strengths.groups.starts[j], strengths.groups.starts[j + 1]
    by_groups = on_groups = 0.0
    for k in range(first, last):
        g, share = strengths.groups.partners[k], 1 / (last - first)
        reach, demand = share * strengths.variances[i, g], strengths.demand[i, g]
        by_groups += share * reach
        if state.rule == ROW_SUM:
            on_groups += demand * reach
            if strengths.priors[g] > strengths.variances[i, g]:
                work[_X, 0] -= share - reach / strengths.priors[g]
        else:
            on_groups += max(demand - own * share * share, 0.0) * reach * reach
    a = times(rows.covariances, i, work, _X, work, _BY_ROW)
    b = 0.0
    if len(cols.covariances):
        b = times(cols.covariances, j, rows.regressors, i, work, _BY_COL)
    s = cells.fixed[t] + a + b + by_groups
    if state.rule == SQUARES:
        gain = max(times(rows.demand, i, work, _BY_ROW, work, _SPARE) - own * a * a, 0.0)
        if len(cols.demand):
            gain += max(times(cols.demand, j, work, _BY_COL, work, _SPARE) - own * b * b, 0.0)
        gain = (gain + on_groups) / s + cells.exact[t] * s
    elif state.rule == ROW_SUM:
        gain = (dot(rows.aims, i, work, _BY_ROW) + on_groups + own * (cells.fixed[t] + b)) ** 2 / s
    elif state.rule == COL_SUM:
        gain = (dot(cols.aims, j, work, _BY_COL) + own * (s - b)) ** 2 / s
    else:
        gain = cells.exact[t]
    return gain * cells.chance[t], s, s - a


@step
def _learn(state: State, cells: Candidates, t: int, s: float, apart: float, work: Floats) -> None:
    """Update the state as if candidate t were measured, straight after `_gain`."""
    rows, cols, strengths, chance = state.rows, state.cols, state.strengths, cells.chance[t]
    i, j, own = np.int64(cells.rows[t]), np.int64(cells.cols[t]), cells.own[t] * chance
    add_outer(rows.covariances, i, work, _BY_ROW, -chance / s)
    if len(cols.covariances):
        add_outer(cols.covariances, j, work, _BY_COL, -chance / s)
    first, last = strengths.groups.starts[j], strengths.groups.starts[j + 1]
    settled = own
    for k in range(first, last):
        g, share = strengths.groups.partners[k], 1 / (last - first)
        reach = share * strengths.variances[i, g]
        if state.rule == ROW_SUM:  # given the row's vector, with which the strength now moves
            strengths.demand[i, g] -= own * share
            settled += chance * strengths.demand[i, g] * reach / apart
            strengths.variances[i, g] -= chance * reach * reach / apart
        else:
            strengths.demand[i, g] -= own * share * share
            strengths.variances[i, g] -= chance * reach * reach / s
    if state.rule == ROW_SUM:
        add_scaled(rows.aims, i, work, _X, -settled)
    elif state.rule == COL_SUM:
        add_scaled(cols.aims, j, rows.regressors, i, -own)
    elif state.rule == SQUARES and own:
        add_outer(rows.demand, i, cols.regressors, j, -own)
        if len(cols.demand):
            add_outer(cols.demand, j, rows.regressors, i, -own)


@kernel
def score(order: Ints, state: State, cells: Candidates, work: Floats, gains: Floats) -> None:
    """The present gains of some candidates."""
    for t in order:
        gains[t] = _gain(state, cells, t, work)[0]


@step
def _fits(offer: Offer, room: Room, t: int, spendable: float) -> bool:
    i = offer.rows[t]
    if offer.taken[t] or offer.cost[t] > spendable:
        return False
    return bool(room.rows[i] and room.cols[offer.cols[t]] and (room.opened[i] or room.unopened[0]))


@step
def _take(offer: Offer, room: Room, t: int) -> None:
    i = offer.rows[t]
    room.rows[i] -= 1
    room.cols[offer.cols[t]] -= 1
    room.unopened[0] -= not room.opened[i]
    room.opened[i] = offer.taken[t] = True


@step
def _draw(lottery: Lottery, line: int, offer: Offer, room: Room, spendable: float) -> int:
    """The candidate that is drawn, if it is the line's turn for that; else -1."""
    lottery.turns[line] += 1
    while lottery.turns[line] % DRAWN_EVERY == 0 and lottery.nexts[line] < lottery.ends[line]:
        t = np.int64(lottery.tickets[lottery.nexts[line]])
        lottery.nexts[line] += 1
        if _fits(offer, room, t, spendable):  # type: ignore[arg-type]
            return t  # type: ignore[return-value]
    return -1


@kernel
def take_in_order(order: Ints, offer: Offer, room: Room, spendable: float) -> None:
    """Take every candidate that still fits when its turn comes."""
    for t in order:
        if _fits(offer, room, t, spendable):
            _take(offer, room, t)
            spendable -= offer.cost[t]


@step
def _is_met(totals: Totals, k: Index, purse: Purse) -> bool:
    return bool(totals.targets[k] <= 0 or totals.errors[k] <= purse.allowed * totals.counts[k])


@kernel
def pick(
    state: State,
    cells: Candidates,
    offer: Offer,
    room: Room,
    lottery: Lottery,
    queue: Queue,
    totals: Totals,
    size: int,
    purse: Purse,
    work: Floats,
    out: Record,
) -> tuple[int, int, float, bool]:
    """Pick until `out` is full, nothing more can be paid for, or the goal is met.

    Gains mostly fall as picks are made, so only the heap's top is brought up to date: it is taken
    if it is still the top. Returns the number of picks, the heap's size, what is left to spend and
    whether the goal is met.
    """
    count, spendable, unmet = 0, purse.spendable, 0
    for k in range(len(totals.errors)):
        unmet += not _is_met(totals, k, purse)
    while size and unmet and count < len(out.chosen) and spendable >= purse.cheapest:
        t, lot = queue.order[0], -1
        k = min(cells.rows[t], len(totals.errors) - 1)
        gain = s = apart = -1.0
        if _fits(offer, room, t, spendable) and not _is_met(totals, k, purse):
            gain, s, apart = _gain(state, cells, t, work)
        if not gain >= purse.least_gain:
            size -= 1
            sink(queue.order, queue.priorities, size, queue.order[size], queue.priorities[size])
            continue
        if state.rule != WORTH:
            sink(queue.order, queue.priorities, size, t, gain / offer.cost[t])
            if queue.order[0] != t:
                continue
        if len(lottery.turns):
            line = offer.rows[t] if state.rule == ROW_SUM else offer.cols[t]
            lot = _draw(lottery, line, offer, room, spendable)
        if lot >= 0:
            t = lot
            gain, s, apart = _gain(state, cells, t, work)
        _learn(state, cells, t, s, apart, work)
        _take(offer, room, t)
        totals.errors[k] -= gain
        if cells.own[t]:
            totals.targets[k] -= cells.chance[t]
            totals.counts[k] -= cells.chance[t] * purse.leaves
        error = max(totals.errors[k], 0.0) if totals.targets[k] > 0 else 0.0
        out.chosen[count], out.drawn[count], out.gains[count] = t, lot >= 0, gain
        out.errors[count] = error / max(totals.counts[k], 1.0)
        count += 1
        spendable -= offer.cost[t]
        unmet -= _is_met(totals, k, purse)
    return count, size, spendable, not unmet
