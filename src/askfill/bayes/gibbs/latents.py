"""Latent values for the sweep, where a measurement only says between which cuts its value lies.

Given the cell's score, a latent value is a truncated Gaussian (Albert and Chib, 1993), and given
the latent values the model is the Gaussian one. Replicates of a cell share its own effect.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from askfill.bayes.gibbs.randomness import uniform
from askfill.core.arrays import Doubles, Floats, Index, Ints, Positions
from askfill.core.kernels import kernel, step
from askfill.core.sparse import Groups
from askfill.core.steps import dot
from askfill.core.threads import Workers

# Straight lines through these tables are five times as fast as the library's functions.
_KNOTS, _REACH, _TAIL = 4096, 8.0, 1 / 256
_CDF = ndtr(np.linspace(-_REACH, _REACH, _KNOTS + 1))
_QUANTILES = ndtri(np.linspace(0, 1, _KNOTS + 1).clip(_TAIL / 2, 1 - _TAIL / 2))
_DEEPEST = 40.0
_TAIL_QUANTILES = ndtri(np.exp(-np.linspace(1, _DEEPEST, _KNOTS + 1)))


class Brackets(NamedTuple):
    """Measurement n lies between ``lows[codes[n]]`` and ``highs[codes[n]]``."""

    starts: Ints  # each cell's first measurement; empty when every cell has just one
    codes: Positions
    lows: Doubles
    highs: Doubles


class Scores(NamedTuple):
    """What the latent values are drawn from."""

    rows: Floats  # vectors whose products are the cells' scores
    cols: Floats
    row_spreads: Doubles  # a cell's noise has the product of these as its standard deviation
    col_spreads: Doubles
    offsets: Floats  # of each cell; may be empty
    shared: float  # the parts of that variance which replicates share, and do not
    scatter: float
    key: np.uint64


def draw_latents(
    by_row: Groups, brackets: Brackets, scores: Scores, means: Floats, workers: Workers
) -> float:
    """Redraw each cell's mean latent value. Returns the replicates' squared scatter about these."""
    squares = np.zeros(len(scores.rows))
    workers.balanced(_draw_rows, by_row.starts * 400, by_row, brackets, scores, means, squares)
    return float(squares.sum())


@step
def _look_up(table: Doubles, share: float) -> float:
    place = min(max(share * _KNOTS, 0.0), _KNOTS - 1e-6)
    knot = np.uint64(place)
    below: float = table[knot]
    return below + (place - float(knot)) * float(table[knot + np.uint64(1)] - below)


@step
def _truncated(low: float, high: float, key: np.uint64, counter: Index) -> float:
    """A standard normal between two bounds, by inverting its distribution."""
    sign = -1.0 if low + high > 0 else 1.0  # only the lower tail is held precisely
    low, high = min(sign * low, sign * high), max(sign * low, sign * high)
    below = _look_up(_CDF, low / (2 * _REACH) + 0.5)
    above = _look_up(_CDF, high / (2 * _REACH) + 0.5)
    chance = float(below + uniform(key, counter) * (above - below))
    if _TAIL <= chance <= 1 - _TAIL:
        draw = _look_up(_QUANTILES, chance)
    else:
        depth = (-math.log(min(chance, 1 - chance)) - 1) / (_DEEPEST - 1)
        draw = math.copysign(_look_up(_TAIL_QUANTILES, depth), chance - 0.5)
    return sign * min(max(draw, low), high)


@step
def _between(brackets: Brackets, n: Index, centre: float, spread: float, key: np.uint64) -> float:
    code = np.uint64(brackets.codes[np.uint64(n)])
    low, high = (brackets.lows[code] - centre) / spread, (brackets.highs[code] - centre) / spread
    return centre + spread * _truncated(low, high, key, n)


@kernel
def _draw_rows(
    start: int,
    stop: int,
    by_row: Groups,
    brackets: Brackets,
    scores: Scores,
    means: Floats,
    squares: Doubles,
) -> None:
    shared, scatter, key = scores.shared, scores.scatter, scores.key
    alone = math.sqrt(shared + scatter)
    for i in range(start, stop):
        for t in range(by_row.starts[i], by_row.starts[i + 1]):
            j = np.int64(by_row.partners[t])
            score = dot(scores.rows, i, scores.cols, j)
            if len(scores.offsets):
                score += scores.offsets[t]
            spread = scores.row_spreads[i] * scores.col_spreads[j]
            first, count = t, 1
            if len(brackets.starts):
                first, count = brackets.starts[t], brackets.starts[t + 1] - brackets.starts[t]
            if count == 1:
                means[t] = _between(brackets, first, score, spread * alone, key)
                continue
            trust = shared / (shared + scatter / count)
            doubt = math.sqrt(shared * (1 - trust)) * _truncated(-_REACH, _REACH, ~key, t)
            centre = score + trust * (means[t] - score) + spread * doubt
            offsets = offset_squares = 0.0
            for n in range(first, first + count):
                offset = _between(brackets, n, centre, spread * math.sqrt(scatter), key) - centre
                offsets += offset
                offset_squares += offset * offset
            means[t] = centre + offsets / count
            squares[i] += (offset_squares - offsets * offsets / count) / (spread * spread)
