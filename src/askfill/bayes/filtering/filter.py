"""One answer at a time: predict it from the present beliefs, then learn it by moment matching.

With x = (1, v_j) and w = (1, u_i), and S_i and S_j the covariances of (a_i, u_i) and (b_j, v_j),
a cell's latent value has

    mean      a_i + b_j + u_i . v_j  +  its effects
    variance  x' S_i x + w' S_j w + tr(S_i S_j)  +  its effects'  +  noise

where the trace runs over the factors alone. If g and -h are the first two derivatives of the
answer's log chance by that mean, any quantity whose covariance with the latent value is k gains
``g k`` in mean and loses ``h k k'`` in covariance. Rows, columns and effects are kept independent.

An effect belongs to a row, to a row and a group, or to a cell. It is a level that walks at random,
a form that fades, and a gain from practice. A row lives by two clocks of its own: between answers
`elapsed` apart, forms fade over a gap of ``elapsed ** power``, and levels and factors walk for that
gap plus ``calendar * elapsed``.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np
from numba import typeof

from askfill.bayes.filtering.matching import match, with_lapses
from askfill.core.arrays import Doubles, Flags, Floats, Index, Ints, Positions
from askfill.core.kernels import aligned_zeros, kernel, step
from askfill.core.lanes import LANES, load, splat, store
from askfill.core.steps import (
    NOT_FIRST,
    add_outer,
    add_scaled,
    copy_line,
    dot,
    times,
    trace_of_product,
)

# An effect's state. Variances are held less their priors', so that zeros are the prior itself.
LEVEL, LEVEL_VARIANCE, FORM, FORM_VARIANCE, EARLIER, COUNT, FELT, WALKED, TIME = range(9)
STATE_SIZE = 9
# The first five of those, brought up to an entry's time, are its trace; then comes the practice.
PRACTICE, TRACE_SIZE = 5, 6
# The laws of a kind of effect.
SPREAD, WALK, SWING, LIFE, GAIN, ONSET, HORIZON, LOAD = range(8)

_X, _W, _BY_ROW, _BY_COL, _WALK = (np.int64(line) for line in range(5))
_WORTH_ALIGNING = 200  # entries
_LONGEST = 1e20  # units of time, so that a walk stays within single precision
_NO_DETAILS = (np.zeros((0, 0), np.float32),) * 2


class Vectors(NamedTuple):
    means: Floats
    covariances: Floats


class Uses(NamedTuple):
    """Entry n uses ``effects[starts[n]:starts[n + 1]]``; with a clock, its row's comes first."""

    starts: Ints  # empty if there are no effects
    effects: Ints
    laws: Positions
    weights: Doubles


class Entries(NamedTuple):
    """Cells to predict, and answers to learn. Each row's are in order of time.

    Columns learn too, unless a `design` gives each entry a column that is taken as known.
    """

    rows: Positions
    cols: Positions
    noise: Doubles
    times: Doubles  # NaN for the present; empty without a clock
    uses: Uses
    # An answer's latent value lies between these; empty if none has one.
    lows: Doubles = np.zeros(0)
    highs: Doubles = np.zeros(0)
    learn: Flags = np.zeros(0, bool)
    walk_cross: Doubles = np.zeros(0)  # with a design: what a unit of walking adds to the trace
    design: Floats = np.zeros((0, 0), np.float32)  # if given, these stand in for columns' means
    cols_apart: bool = False  # whether w' S_j w counts in `cross`, and not in `linear`


class Dynamics(NamedTuple):
    laws: Doubles
    walk: Floats  # what a row's covariance gains in a unit of walking, as a stack of one matrix
    shift: float  # of every cell
    guess: float
    slip: float
    unit: float  # of time
    power: float
    calendar: float
    now: float  # NaN where the present is each row's own next step


class Outcome(NamedTuple):
    """What was expected of each entry before it was learned."""

    score: Doubles  # the row's and the column's part of the mean
    linear: Doubles  # x' S_i x + w' S_j w
    cross: Doubles  # tr(S_i S_j)
    effect: Doubles
    effect_variance: Doubles
    stride: Doubles  # how far the row has walked since its last answer
    felt: Doubles  # the row's clock for fading
    pull: Doubles  # g
    firmness: Doubles  # h
    log_chance: Doubles
    traces: Doubles  # for each use of an effect
    vectors: Floats  # each entry's row; may be empty
    reaches: Floats  # its S_i x, likewise

    @classmethod
    def blank(cls, entries: Entries, width: int = 0) -> "Outcome":
        """Room for an outcome, with `vectors` and `reaches` if their width is given."""
        count = len(entries.rows)
        traces = np.empty((len(entries.uses.effects), TRACE_SIZE))
        details = np.empty((2, count, width), np.float32) if width else _NO_DETAILS
        return cls._make([*np.zeros((10, count)), traces, *details])


def run_filter(
    start: int,
    stop: int,
    entries: Entries,
    rows: Vectors,
    cols: Vectors,
    states: Doubles,
    dynamics: Dynamics,
    out: Outcome,
) -> None:
    """Go through some entries in order, learning in place. An entry costs about 4 width^2."""
    shape = 5, rows.means.shape[1]
    work = aligned_zeros(*shape) if stop - start > _WORTH_ALIGNING else np.zeros(shape, np.float32)
    _filter(start, stop, entries, rows, cols, states, dynamics, out, work)


def bound_filter(
    entries: Entries, rows: Vectors, cols: Vectors, states: Doubles, dynamics: Dynamics
) -> Callable[[], None]:
    """`run_filter` on whatever these arrays hold at each call, without typing them again."""
    out, work = Outcome.blank(entries), aligned_zeros(5, rows.means.shape[1])
    arguments = 0, len(entries.rows), entries, rows, cols, states, dynamics, out, work
    compiled = cast(Any, _filter).compile(tuple(map(typeof, arguments)))
    return partial(compiled, *arguments)


@step
def _score(
    n: Index,
    entries: Entries,
    rows: Vectors,
    cols: Vectors,
    walk: Floats,
    out: Outcome,
    work: Floats,
) -> None:
    """The row's and column's moments. It leaves S_i x and S_j w in `work`."""
    i, j, first = np.int64(entries.rows[n]), np.int64(entries.cols[n]), np.int64(0)
    means, line = (entries.design, n) if len(entries.design) else (cols.means, j)
    for left in range(0, work.shape[1], LANES):
        rest = load(NOT_FIRST, (min(left, 1), 0))
        store(work, (_X, left), rest * load(means, (line, left)) + (splat(1) - rest))
        store(work, (_W, left), rest * load(rows.means, (i, left)) + (splat(1) - rest))
    out.score[n] = dot(rows.means, i, work, _X) + means[line, 0]
    linear, stride = times(rows.covariances, i, work, _X, work, _BY_ROW), out.stride[n]
    if stride:
        linear += stride * times(walk, first, work, _X, work, _WALK)
        add_scaled(work, _BY_ROW, work, _WALK, stride)
    if not len(entries.design):
        by_col = times(cols.covariances, j, work, _W, work, _BY_COL)
        out.cross[n] = trace_of_product(rows.covariances, i, cols.covariances, j)
        if stride:
            out.cross[n] += stride * trace_of_product(walk, first, cols.covariances, j)
        if entries.cols_apart:
            out.cross[n] += by_col
        else:
            linear += by_col
    out.linear[n] = linear


@step
def _effects(
    n: Index, uses: Uses, states: Doubles, laws: Doubles, walked: float, late: float, out: Outcome
) -> None:
    """Bring an entry's effects up to its time, in their traces, and add up their moments."""
    mean = variance = 0.0
    traces, felt = out.traces, out.felt[n]
    for use in range(uses.starts[n], uses.starts[n + 1]):
        e, law = np.uint64(uses.effects[use]), np.uint64(uses.laws[use])
        gap = felt - states[e, FELT]
        fade = math.exp(-gap / laws[law, LIFE]) if states[e, FORM_VARIANCE] else 0.0
        level, form = states[e, LEVEL], states[e, FORM] * fade
        level_variance = laws[law, SPREAD] + states[e, LEVEL_VARIANCE]
        if states[e, COUNT]:
            level_variance += laws[law, WALK] * (walked - states[e, WALKED])
        form_variance = laws[law, SWING] + states[e, FORM_VARIANCE] * fade * fade
        earlier = states[e, COUNT] if gap > 0 else states[e, EARLIER]
        practice = earlier + laws[law, HORIZON] * late
        practice = (
            math.log(1 + practice / laws[law, ONSET]) if practice and laws[law, GAIN] else 0.0
        )
        traces[use, LEVEL], traces[use, LEVEL_VARIANCE] = level, level_variance
        traces[use, FORM], traces[use, FORM_VARIANCE] = form, form_variance
        traces[use, EARLIER], traces[use, PRACTICE] = earlier, practice
        weight = uses.weights[use] * laws[law, LOAD]
        mean += weight * (level + form) + uses.weights[use] * laws[law, GAIN] * practice
        variance += weight * weight * (level_variance + form_variance)
    out.effect[n], out.effect_variance[n] = mean, variance


@step
def _learn_effects(
    n: Index, uses: Uses, states: Doubles, laws: Doubles, walked: float, out: Outcome
) -> None:
    traces = out.traces
    for use in range(uses.starts[n], uses.starts[n + 1]):
        e, law = np.uint64(uses.effects[use]), np.uint64(uses.laws[use])
        weight = uses.weights[use] * laws[law, LOAD]
        for part, prior in ((LEVEL, laws[law, SPREAD]), (FORM, laws[law, SWING])):
            reach = weight * traces[use, part + 1]
            states[e, part] = traces[use, part] + out.pull[n] * reach
            states[e, part + 1] = traces[use, part + 1] - out.firmness[n] * reach * reach - prior
        states[e, EARLIER], states[e, FELT] = traces[use, EARLIER], out.felt[n]
        states[e, WALKED] = walked
        states[e, COUNT] += 1


@kernel
def _filter(
    start: int,
    stop: int,
    entries: Entries,
    rows: Vectors,
    cols: Vectors,
    states: Doubles,
    dynamics: Dynamics,
    out: Outcome,
    work: Floats,
) -> None:
    uses, walk = entries.uses, dynamics.walk
    for n in range(start, stop):
        walked = late = time = 0.0
        clock = 0
        if len(entries.times):
            clock, time = uses.effects[uses.starts[n]], entries.times[n]
            if math.isnan(time):
                time = states[clock, TIME] + 1 if math.isnan(dynamics.now) else dynamics.now
            elapsed = (time - states[clock, TIME]) / dynamics.unit if states[clock, COUNT] else 0.0
            gap = elapsed = min(max(elapsed, 0.0), _LONGEST)
            if elapsed != 0 and elapsed != 1:
                late = math.log(elapsed)
                gap, late = math.exp(dynamics.power * late), max(late, 0.0)
            out.stride[n] = gap + dynamics.calendar * elapsed
            out.felt[n], walked = states[clock, FELT] + gap, states[clock, WALKED] + out.stride[n]
        _score(n, entries, rows, cols, walk, out, work)
        if len(entries.design):
            out.cross[n] = walked * entries.walk_cross[n]
        if len(out.reaches):
            copy_line(out.vectors, n, rows.means, np.int64(entries.rows[n]))
            copy_line(out.reaches, n, work, _BY_ROW)
        out.effect[n] = 0
        if len(uses.starts):
            _effects(n, uses, states, dynamics.laws, walked, late, out)
        out.effect[n] += dynamics.shift
        if not len(entries.lows):
            continue
        mean = out.score[n] + out.effect[n]
        variance = entries.noise[n] + out.linear[n] + out.cross[n] + out.effect_variance[n]
        g, h, out.log_chance[n] = match(entries.lows[n] - mean, entries.highs[n] - mean, variance)
        if dynamics.guess or dynamics.slip:
            luck = dynamics.guess if math.isinf(entries.highs[n]) else dynamics.slip
            g, h, out.log_chance[n] = with_lapses(
                g, h, out.log_chance[n], luck, 1 - dynamics.guess - dynamics.slip
            )
        out.pull[n], out.firmness[n] = g, h
        if not entries.learn[n]:
            continue

        i, j = np.int64(entries.rows[n]), np.int64(entries.cols[n])
        if out.stride[n]:
            for k in range(work.shape[1]):
                for left in range(0, work.shape[1], LANES):
                    walked_off = load(walk, (0, k, left)) * splat(out.stride[n])
                    store(
                        rows.covariances,
                        (i, k, left),
                        load(rows.covariances, (i, k, left)) + walked_off,
                    )
        add_scaled(rows.means, i, work, _BY_ROW, g)
        add_outer(rows.covariances, i, work, _BY_ROW, -h)
        if not len(entries.design):
            add_scaled(cols.means, j, work, _BY_COL, g)
            add_outer(cols.covariances, j, work, _BY_COL, -h)
        if len(uses.starts):
            _learn_effects(n, uses, states, dynamics.laws, walked, out)
        if len(entries.times):
            states[clock, TIME] = (
                max(time, states[clock, TIME]) if states[clock, COUNT] > 1 else time
            )
