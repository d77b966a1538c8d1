"""Each row's best gaps, found a block of rows at a time."""

import math

import numpy as np

from askfill.completers.completion import Completion
from askfill.core.arrays import Floats, Ints, Positions
from askfill.core.cells import Measured
from askfill.core.progress import progress_bar
from askfill.core.sparse import spans
from askfill.core.threads import Workers, blocks


def best_gaps(
    completion: Completion,
    measured: Measured,
    rows: Positions,
    k: int,
    lowest: bool,
    workers: Workers,
) -> Positions:
    """For each row, its `k` best unmeasured columns, in order; -1 where they run out."""
    width, taken = measured.shape[1], measured.cells
    best = np.empty((len(rows), min(k, width)), np.int32)
    if not best.size:
        return best
    score = completion.scorer(width)
    starts = np.searchsorted(taken.rows, rows), np.searchsorted(taken.rows, rows, side="right")

    with progress_bar("Ranking") as report:

        def rank_share(start: int, stop: int) -> None:
            for block in blocks(start, stop, width):
                scores = score(rows[block])
                if lowest:
                    np.negative(scores, out=scores)
                lines, places = spans(starts[0][block], starts[1][block])
                scores[lines, taken.cols[places]] = -np.inf
                cols = _contenders(scores, best.shape[1])
                scores = np.take_along_axis(scores, cols, 1)
                places = _highest(scores, best.shape[1])
                found = np.take_along_axis(scores, places, 1) > -np.inf
                best[block] = np.where(found, np.take_along_axis(cols, places, 1), -1)
                report(block.stop / len(rows))

        workers.each(rank_share, len(rows), 16 * width)
    return best


def _contenders(scores: Floats, k: int) -> Ints:
    """Columns that include each line's best k: the k bundles with the best maxima, which are cheap
    to find, and the columns left over from bundling."""
    count, width = scores.shape
    depth = math.isqrt(width // k)
    bundles = width // depth
    maxima = scores[:, : depth * bundles].reshape(count, depth, bundles).max(axis=1)
    bundled = _highest(maxima, k)[:, :, None] + np.arange(depth) * bundles
    rest = np.broadcast_to(np.arange(depth * bundles, width), (count, width % depth))
    return np.hstack([bundled.reshape(count, -1), rest])


def _highest(scores: Floats, k: int) -> Ints:
    """The places of each line's `k` highest scores, best first."""
    places = np.argpartition(scores, -k, axis=1)[:, -k:]
    order = np.argsort(-np.take_along_axis(scores, places, 1), axis=1, kind="stable")
    return np.take_along_axis(places, order, 1)
