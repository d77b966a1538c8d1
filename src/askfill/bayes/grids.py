"""Estimates for whole rows at a time, as matrix products over blocks of bounded size."""

import math
from collections.abc import Iterator

import numpy as np

from askfill.bayes.posterior import Posterior
from askfill.core.arrays import Floats, Ints, Positions
from askfill.core.cells import Cells, Shape
from askfill.core.progress import progress_bar
from askfill.core.threads import Workers

_BLOCK_CELLS = 1 << 20


def estimate_grid(posterior: Posterior, shape: Shape, workers: Workers) -> Floats:
    """Every cell's estimate, as if it were a gap."""
    rows, cols = (np.arange(size, dtype=np.int32) for size in shape)
    left, right = (side.astype(float) for side in posterior.factors(rows, cols))
    grid, (least, most) = np.empty(shape), posterior.plausible

    def fill_share(start: int, stop: int) -> None:
        for block in _blocks(start, stop, len(cols)):
            part = np.matmul(left[block], right.T, out=grid[block])
            i, j = np.nonzero((part < least) | (part > most))
            posterior.scaling.restore(part, cols)
            if len(i):
                with Workers(1) as alone:
                    part[i, j] = posterior.predict(rows[block][i], cols[j], 0.5, alone).estimate

    workers.each(fill_share, len(rows), right.size)
    return grid


def best_gaps(
    posterior: Posterior,
    rows: Positions,
    col_count: int,
    taken: Cells,
    k: int,
    lowest: bool,
    workers: Workers,
) -> Positions:
    """For each row, its `k` best columns that are not taken, in order; -1 where they run out."""
    k = min(k, col_count)
    left, right = _ranking_factors(posterior, rows, col_count, lowest)
    # The best k lie in the k bundles with the best maxima, and maxima are cheap to find.
    depth = math.isqrt(col_count // k)
    bundles = -(-col_count // depth)
    right = np.pad(right, ((0, depth * bundles - col_count), (0, 0))).T.copy()
    starts = np.searchsorted(taken.rows, rows), np.searchsorted(taken.rows, rows, side="right")
    best = np.empty((len(rows), k), np.int32)

    with progress_bar("Ranking") as report:

        def rank_share(start: int, stop: int) -> None:
            for block in _blocks(start, stop, col_count):
                scores = left[block] @ right
                scores[:, col_count:] = -np.inf
                lines, places = _spans(starts[0][block], starts[1][block])
                scores[lines, taken.cols[places]] = -np.inf
                chosen = _highest(scores.reshape(-1, depth, bundles).max(axis=1), k)
                cols = (chosen[:, :, None] + np.arange(depth) * bundles).reshape(len(scores), -1)
                cols = np.take_along_axis(cols, _highest(np.take_along_axis(scores, cols, 1), k), 1)
                best[block] = np.where(np.take_along_axis(scores, cols, 1) > -np.inf, cols, -1)
                report(block.stop / len(rows))

        workers.each(rank_share, len(rows), right.size)
    return best


def _ranking_factors(
    posterior: Posterior, rows: Positions, col_count: int, lowest: bool
) -> tuple[Floats, Floats]:
    """Factors whose product orders each row's cells as their estimates do, before any limits."""
    cols = np.arange(col_count, dtype=np.int32)
    left, right = posterior.factors(rows, cols)
    shifts, scales = posterior.scaling.at(cols)
    if len(shifts) > 1:  # in double precision, since the shifts may dwarf what tells cells apart
        left, right = left.astype(float), right * scales[:, None]
        right[:, -1] += shifts
    return (-left if lowest else left), right


def _blocks(start: int, stop: int, col_count: int) -> Iterator[slice]:
    step = max(_BLOCK_CELLS // max(col_count, 1), 1)
    return (slice(first, min(first + step, stop)) for first in range(start, stop, step))


def _spans(starts: Ints, stops: Ints) -> tuple[Ints, Ints]:
    """For every index in some ranges, the number of its range, and the index."""
    sizes = stops - starts
    lines = np.repeat(np.arange(len(sizes)), sizes)
    return lines, np.arange(len(lines)) + (stops - np.cumsum(sizes))[lines]


def _highest(scores: Floats, k: int) -> Ints:
    """The places of each line's `k` highest scores, best first."""
    places = np.argpartition(scores, -k, axis=1)[:, -k:]
    order = np.argsort(-np.take_along_axis(scores, places, 1), axis=1, kind="stable")
    return np.take_along_axis(places, order, 1)
