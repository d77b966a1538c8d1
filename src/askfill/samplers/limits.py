"""Making room for more picks, when limits on rows and on columns get in each other's way."""

import numpy as np
from scipy import sparse

from askfill.core.arrays import Flags
from askfill.core.cells import Cells
from askfill.samplers.pools import union
from askfill.samplers.request import Request


def rearranged(request: Request, picked: Cells, offered: Cells, wanted: int) -> Cells:
    """Up to `wanted` cells within the limits, as many as can be found, mostly those `picked`.

    That is a maximum flow from rows to columns. Which rows to open is a harder problem: those that
    have picks are tried, and then those that cover most of the columns' room.
    """
    rows = request.candidates.shape[0]
    if not request.max_rows:
        return _augmented(request, picked, offered, wanted)
    tries = []
    for open_rows in (np.bincount(picked.rows, minlength=rows) > 0, _covering(request, offered)):
        within = (cells.where(open_rows[cells.rows]) for cells in (picked, offered))
        tries.append(_augmented(request, next(within), next(within), wanted))
    return max(tries, key=len)


def _covering(request: Request, offered: Cells) -> Flags:
    (rows, cols), limit = request.candidates.shape, request.room()
    by_row, room = offered.by_row(rows), np.full(cols, request.per_col or rows)
    chosen = np.zeros(rows, bool)
    for _ in range(min(request.max_rows or rows, rows)):
        reach = np.bincount(offered.rows[room[offered.cols] > 0], minlength=rows)
        best = int(np.argmax(np.where(chosen, -1, np.minimum(reach, limit) + reach / (cols + 1))))
        own = by_row.of(best)
        chosen[best] = True
        room[own[np.argsort(-room[own], kind="stable")[: limit[best]]]] -= 1
    return chosen


def _augmented(request: Request, picked: Cells, offered: Cells, wanted: int) -> Cells:
    from scipy.sparse.csgraph import maximum_flow

    rows, cols = request.candidates.shape
    cells = union(picked, offered)
    used = picked.find(cells.rows, cells.cols) >= 0
    i, j = cells.rows, cells.cols + rows
    spring, source, sink = range(rows + cols, rows + cols + 3)
    edges = [
        ([spring], [source], [wanted - len(picked)]),
        (np.full(rows, source), np.arange(rows), request.room() - picked.by_row(rows).sizes),
        (np.where(used, j, i), np.where(used, i, j), np.ones(len(cells))),
        (
            rows + np.arange(cols),
            np.full(cols, sink),
            min(request.per_col or rows, rows) - np.bincount(picked.cols, minlength=cols),
        ),
    ]
    tails, heads, room = (
        np.concatenate(part).astype(np.int32) for part in zip(*edges, strict=True)
    )
    graph = sparse.csr_array((room, (tails, heads)), (sink + 1, sink + 1))
    flow = maximum_flow(graph, spring, sink).flow
    return cells.where(used != (flow[i, j] != 0))
