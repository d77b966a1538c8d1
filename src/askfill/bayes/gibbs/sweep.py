"""The half-sweep: every row of one side drawn from its Gaussian conditional.

A row's vector holds its bias in place 0 and its factors after it, ``size`` numbers in all. Its
partners (the columns it was measured on) enter as regressors x, scaled by the root of their noise
precision, with the target y in place ``size``. One Gram product G of those lines then holds
X'X, X'y and y'y. With the row's own noise precision t, prior precision P and prior mean m,

    A = P + t X'X = L L'        mean = A^-1 (P m + t X'y)
    draw = mean + r (mean - last draw) + sqrt(1 - r^2) L'^-1 noise

Any r in [0, 1) leaves the posterior unchanged; r > 0 (Adler's over-relaxation) crosses it sooner.

A batch of rows is solved in step, one to a lane. A sweep costs about ``width**2 / 2``
multiply-adds an observation and ``width**3 / 6`` a row.
"""

import math
import threading
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from askfill.bayes.gibbs.randomness import COUNTER_STEP, normal
from askfill.core.arrays import Floats, Index, Ints, Positions
from askfill.core.kernels import aligned_zeros, kernel, step
from askfill.core.lanes import (
    LANES,
    WIDE,
    load,
    padded,
    prefetch,
    root,
    spread,
    store,
    transpose,
    wide_load,
    wide_splat,
    wide_spread,
)
from askfill.core.threads import Workers

# Observations gathered at a time: the buffer stays in the first-level cache.
_GATHERED = 96
# The numbers in a cache line, and in a design that stays in the second-level cache.
_CACHE_LINE, _CACHED = 16, 1 << 19
# Single precision rounds G by about this much, relatively; adding it keeps A positive definite.
ROUNDING = 1e-6

_ONE_HOT = np.eye(LANES, dtype=np.float32)
_own = threading.local()


class Lines(NamedTuple):
    """One side's observations, row after row."""

    starts: Ints
    partners: Positions
    values: Floats
    weights: Floats = np.zeros(0, np.float32)  # roots of relative precisions; empty if all are one
    grams: Floats = np.zeros((0, 0), np.float32)  # from `gram_products`, in place of the rest

    @classmethod
    def empty(cls, count: int) -> "Lines":
        """So many rows without observations."""
        return cls(np.zeros(count + 1, np.int64), np.zeros(0, np.int32), np.zeros(0, np.float32))


class Conditions(NamedTuple):
    """What a half-sweep holds fixed."""

    design: Floats  # each partner's regressors and minus its bias, times its root precision
    noise: Floats  # each row's t
    precision: Floats  # P, before each row's own multiplier
    tightness: Floats  # that multiplier
    prior_means: Floats  # which may be padded
    key: np.uint64  # seeds the noise
    relaxation: float  # how far a draw leans away from the one before it

    def of(self, rows: slice) -> "Conditions":
        """For some of the rows, which then get the very noise that they get among all."""
        skipped = rows.start * len(self.precision) * COUNTER_STEP
        return self._replace(
            noise=self.noise[rows],
            tightness=self.tightness[rows],
            prior_means=self.prior_means[rows],
            key=np.uint64((int(self.key) + skipped) % 2**64),
        )


class Results(NamedTuple):
    """What a half-sweep writes, for each row."""

    draws: Floats
    means: Floats
    errors: Floats  # the draw's weighted sum of squared residuals
    covariances: Floats  # A^-1 is added to these; empty to skip that

    def of(self, rows: slice) -> "Results":
        return Results._make(part[rows] for part in self)


class _Scratch(NamedTuple):
    gathered: Floats
    # In the rest, the last axis runs over the rows of a batch.
    grams: Floats
    lower: Floats
    mean: Floats
    draw: Floats
    noise: Floats
    tightness: Floats
    errors: Floats


def half_sweep(lines: Lines, given: Conditions, results: Results, workers: Workers) -> None:
    """Draw every row. A row's result does not depend on the thread that computes it."""
    size, width = len(given.precision), results.draws.shape[1]

    def draw_share(start: int, stop: int) -> None:
        _draw_batches(start, stop, lines, given, results, _scratch(size, width))

    # Solving a row costs about as much as `width` observations do.
    solves = np.arange(0, len(lines.starts) * width, width)
    workers.balanced(draw_share, (lines.starts + solves) * width**2)


def gram_products(lines: Lines, design: Floats, size: int, workers: Workers) -> Floats:
    """The lower triangle of each row's G. Those of some parts of its observations add up."""
    grams = np.empty((len(lines.starts) - 1, (size + 1) * (size + 2) // 2), np.float32)

    def sum_share(start: int, stop: int) -> None:
        _pack_grams(start, stop, lines, design, _scratch(size, design.shape[1]), grams)

    workers.balanced(sum_share, lines.starts * design.shape[1] ** 2)
    return grams


def _scratch(size: int, width: int) -> _Scratch:
    """This thread's. Making it afresh would take a tenth of a small table's half-sweep."""
    if getattr(_own, "sizes", None) != (size, width):
        _own.scratch, _own.sizes = _new_scratch(size, width), (size, width)
    return _own.scratch  # type: ignore[no-any-return]


def _new_scratch(size: int, width: int) -> _Scratch:
    room = padded(width, WIDE)
    # The spare vector stops the lines of a G from competing for the same few places in the cache.
    shapes = [(_GATHERED, room), (width, room + 1, WIDE), (size, size, WIDE)]
    shapes += [(size, WIDE)] * 2 + [(WIDE,)] * 3
    edges = list(accumulate(map(math.prod, shapes), initial=0))
    block = aligned_zeros(edges[-1])
    parts = (block[start:stop] for start, stop in pairwise(edges))
    return _Scratch._make(map(np.ndarray.reshape, parts, shapes))


@step
def _gather(lines: Lines, start: int, stop: int, design: Floats, size: int, out: Floats) -> None:
    """Copy the regressors of some observations, and complete their targets."""
    partners, values, weights = lines.partners, lines.values, lines.weights
    last = size - size % LANES
    target = load(_ONE_HOT, (size % LANES, 0))
    for left in range(0, last, LANES):
        for t in range(start, stop):
            store(out, (t - start, left), load(design, (partners[np.uint64(t)], left)))
    for t in range(start, stop):
        j = partners[np.uint64(t)]
        # Place 0 is the bias's regressor, a one, so it holds the partner's scale.
        value = spread(design, (j, 0)) * spread(values, (t,))
        store(out, (t - start, last), load(design, (j, last)) + target * value)
    if len(weights):
        for t in range(stop - start):
            for left in range(0, design.shape[1], LANES):
                store(out, (t, left), load(out, (t, left)) * spread(weights, (start + t,)))


@step
def _add_gram(
    gathered: Floats, count: int, grams: Floats, lane: int, design: Floats, coming: Positions
) -> None:
    """Add ``gathered' gathered`` to the lower tiles of a G, a tile in registers at a time.

    Meanwhile the `coming` partners' lines are fetched, a few before each tile.
    """
    tiles = len(grams) // LANES * (gathered.shape[1] // WIDE + 1) // 2
    fetched, each = 0, -(-len(coming) // tiles)
    for top in range(0, len(grams), LANES):
        for left in range(0, top + 1, WIDE):
            for t in range(fetched, min(fetched + each, len(coming))):
                for place in range(0, design.shape[1], _CACHE_LINE):
                    prefetch(design, (coming[np.uint64(t)], place))
            fetched += each
            # Summed from zero, so that a long row's large total does not round each term away.
            g0 = g1 = g2 = g3 = g4 = g5 = g6 = g7 = wide_splat(0)
            for t in range(count):
                x = wide_load(gathered, (t, left))
                g0 += x * wide_spread(gathered, (t, top))
                g1 += x * wide_spread(gathered, (t, top + 1))
                g2 += x * wide_spread(gathered, (t, top + 2))
                g3 += x * wide_spread(gathered, (t, top + 3))
                g4 += x * wide_spread(gathered, (t, top + 4))
                g5 += x * wide_spread(gathered, (t, top + 5))
                g6 += x * wide_spread(gathered, (t, top + 6))
                g7 += x * wide_spread(gathered, (t, top + 7))
            for i, sums in enumerate((g0, g1, g2, g3, g4, g5, g6, g7)):
                at = (top + i, left + lane, 0)
                store(grams, at, wide_load(grams, at) + sums)


@step
def _sum_row(lines: Lines, design: Floats, row: int, lane: int, scratch: _Scratch) -> None:
    """Put a row's G in a batch, with ``G[i, left : left + WIDE]`` at ``grams[i, left + lane]``."""
    grams = scratch.grams
    for i in range(len(grams)):
        for left in range(0, i + 1, WIDE):
            store(grams, (i, left + lane, 0), wide_splat(0))
    for start in range(lines.starts[row], lines.starts[row + 1], _GATHERED):
        stop = min(start + _GATHERED, lines.starts[row + 1])
        _gather(lines, start, stop, design, len(scratch.mean), scratch.gathered)
        coming = lines.partners[stop : stop + _GATHERED * (design.size > _CACHED)]
        _add_gram(scratch.gathered, stop - start, grams, lane, design, coming)


@step
def _sum_batch(lines: Lines, design: Floats, first: int, count: int, scratch: _Scratch) -> None:
    """Put some rows' G in `scratch.grams`, one to a lane."""
    for lane in range(count):
        _sum_row(lines, design, first + lane, lane, scratch)
    for i in range(len(scratch.mean) + 1):
        for left in range(0, i + 1, WIDE):
            transpose(scratch.grams, (i, left, 0))


@kernel
def _pack_grams(
    start: int, stop: int, lines: Lines, design: Floats, scratch: _Scratch, packed: Floats
) -> None:
    for first in range(start, stop, WIDE):
        count = min(WIDE, stop - first)
        _sum_batch(lines, design, first, count, scratch)
        for i in range(len(scratch.mean) + 1):
            for j in range(i + 1):
                for lane in range(count):
                    packed[first + lane, i * (i + 1) // 2 + j] = scratch.grams[i, j, lane]


@step
def _factorise(prior: Floats, scratch: _Scratch) -> None:
    """The Cholesky factors L, with the diagonal inverted."""
    grams, lower = scratch.grams, scratch.lower
    t, s = wide_load(scratch.noise, (0,)), wide_load(scratch.tightness, (0,))
    for j in range(len(prior)):
        known = s * wide_spread(prior, (j, j))
        pivot = known + t * wide_load(grams, (j, j, 0)) * wide_splat(1 + ROUNDING)
        least = pivot * wide_splat(ROUNDING)
        for k in range(j):
            pivot -= wide_load(lower, (j, k, 0)) * wide_load(lower, (j, k, 0))
        inverse = wide_splat(1) / root(pivot, least)
        store(lower, (j, j, 0), inverse)
        for i in range(j + 1, len(prior)):
            entry = s * wide_spread(prior, (i, j)) + t * wide_load(grams, (i, j, 0))
            for k in range(j):
                entry -= wide_load(lower, (i, k, 0)) * wide_load(lower, (j, k, 0))
            store(lower, (i, j, 0), entry * inverse)


@step
def _solve_lower(lower: Floats, vector: Floats, first: Index) -> None:
    """Solve L x = vector in place, where the places before `first` are zero."""
    for i in range(first, len(vector)):
        entry = wide_load(vector, (i, 0))
        for k in range(first, i):
            entry -= wide_load(lower, (i, k, 0)) * wide_load(vector, (k, 0))
        store(vector, (i, 0), entry * wide_load(lower, (i, i, 0)))


@step
def _solve_upper(lower: Floats, vector: Floats, last: Index) -> None:
    """Solve L' x = vector in place, from the end down to place `last`."""
    for i in range(len(vector) - 1, last - 1, -1):
        entry = wide_load(vector, (i, 0)) * wide_load(lower, (i, i, 0))
        store(vector, (i, 0), entry)
        for k in range(last, i):
            store(vector, (k, 0), wide_load(vector, (k, 0)) - wide_load(lower, (i, k, 0)) * entry)


@step
def _squared_error(grams: Floats, vector: Floats, out: Floats) -> None:
    """y'y - 2 u'X'y + u'X'X u for the vector u."""
    size = len(vector)
    error = wide_load(grams, (size, size, 0)) * wide_splat(1 + ROUNDING)
    for i in range(size):
        half = wide_splat(0.5) * wide_load(grams, (i, i, 0)) * wide_load(vector, (i, 0))
        half -= wide_load(grams, (size, i, 0))
        for k in range(i):
            half += wide_load(grams, (i, k, 0)) * wide_load(vector, (k, 0))
        error += wide_splat(2) * half * wide_load(vector, (i, 0))
    store(out, (0,), error)


@step
def _fill_batch(lines: Lines, given: Conditions, first: int, count: int, scratch: _Scratch) -> None:
    """Put some rows' G, noise precision and prior into lanes; the prior mean goes in `draw`."""
    size = len(given.precision)
    if not len(lines.grams):
        _sum_batch(lines, given.design, first, count, scratch)
    for lane in range(count):
        row = first + lane
        for i in range(size + 1 if len(lines.grams) else 0):
            for j in range(i + 1):
                scratch.grams[i, j, lane] = lines.grams[row, i * (i + 1) // 2 + j]
        for i in range(size):
            scratch.draw[i, lane] = given.prior_means[row, i]
        scratch.noise[lane], scratch.tightness[lane] = given.noise[row], given.tightness[row]


@step
def _solve_mean(prior: Floats, scratch: _Scratch) -> None:
    size, mean, prior_mean = len(prior), scratch.mean, scratch.draw
    t, s = wide_load(scratch.noise, (0,)), wide_load(scratch.tightness, (0,))
    for i in range(size):
        pull = wide_splat(0)
        for k in range(size):
            pull += wide_spread(prior, (i, k)) * wide_load(prior_mean, (k, 0))
        store(mean, (i, 0), s * pull + t * wide_load(scratch.grams, (size, i, 0)))
    _solve_lower(scratch.lower, mean, np.int64(0))
    _solve_upper(scratch.lower, mean, np.int64(0))


@step
def _add_inverses(scratch: _Scratch, covariances: Floats) -> None:
    """Add each lane's A^-1 to its matrix. They take the place of the Gram products."""
    column, inverses, size = scratch.draw, scratch.grams, len(scratch.draw)
    for j in range(size):
        for i in range(j, size):
            store(column, (i, 0), wide_splat(i == j))
        _solve_lower(scratch.lower, column, j)
        _solve_upper(scratch.lower, column, j)
        for i in range(j, size):
            store(inverses, (i, j, 0), wide_load(column, (i, 0)))
            store(inverses, (j, i, 0), wide_load(column, (i, 0)))
        for i in range(size, len(inverses)):
            store(inverses, (j, i, 0), wide_splat(0))
        for left in range(0, len(inverses), WIDE):
            transpose(inverses, (j, left, 0))
        for lane in range(len(covariances)):
            for left in range(0, len(inverses), LANES):
                found = load(inverses, (j, left - left % WIDE + lane, left % WIDE))
                store(covariances, (lane, j, left), load(covariances, (lane, j, left)) + found)


@kernel
def _draw_batches(
    start: int, stop: int, lines: Lines, given: Conditions, results: Results, scratch: _Scratch
) -> None:
    size, mean, draw = len(given.precision), scratch.mean, scratch.draw
    lean, fresh = np.float32(given.relaxation), np.float32(math.sqrt(1 - given.relaxation**2))
    for first in range(start, stop, WIDE):
        count = min(WIDE, stop - first)
        _fill_batch(lines, given, first, count, scratch)
        _factorise(given.precision, scratch)
        _solve_mean(given.precision, scratch)
        for i in range(size):
            for lane in range(WIDE):
                draw[i, lane] = fresh * normal(given.key, (first + lane) * size + i)
        _solve_upper(scratch.lower, draw, np.int64(0))
        for lane in range(count):
            row = first + lane
            for i in range(size):
                draw[i, lane] += mean[i, lane] + lean * (mean[i, lane] - results.draws[row, i])
                results.draws[row, i], results.means[row, i] = draw[i, lane], mean[i, lane]
        _squared_error(scratch.grams, draw, scratch.errors)
        for lane in range(count):
            results.errors[first + lane] = scratch.errors[lane]
        if len(results.covariances):
            _add_inverses(scratch, results.covariances[first : first + count])
