"""GCS: Gershgorin circle shift sampling (Wang, Wang, Cheung and Yang, arXiv 1906.01087).

Each pick is the candidate where the lowest eigenvector of Q peaks, which raises the lowest
eigenvalue most, to first order. See `askfill.graphs.product` for Q.
"""

import numpy as np

from askfill.core.progress import progress_bar
from askfill.graphs.pieces import Pieces
from askfill.graphs.product import Smoothness, check_dense
from askfill.samplers.request import Context, Picks, Request
from askfill.samplers.weakest import Placed, break_tie, peak_candidates


def gcs_picks(request: Request, context: Context, options: Smoothness) -> Picks:
    budget, shape = request.plain_count("gcs"), request.candidates.shape
    check_dense(shape, "GCS", "Use igcs")
    pieces = Pieces(context.graphs().weighted(options), context.measured.cells, context.workers)
    cells, known = request.candidates.listed().cells, context.measured.cells
    rows, cols = cells.rows, cells.cols
    labels, sizes, places = pieces.locate(rows, cols)
    sampled = np.isin(labels, list(pieces.samples))
    row_loads = np.bincount(known.rows, minlength=shape[0])
    col_loads = np.bincount(known.cols, minlength=shape[1])
    room, rng = request.room(), np.random.default_rng(request.seed)
    bounds: dict[int, float] = {}
    available, chosen = np.ones(len(cells), bool), list[int]()

    with progress_bar("Choosing") as report:
        while len(chosen) < budget:
            left = np.flatnonzero(available)
            placed = Placed(labels[left], sizes[left], sampled[left])
            tied = left[peak_candidates(placed, places[left], bounds, pieces.solve)]
            k = tied[break_tie(row_loads[rows[tied]] + col_loads[cols[tied]], rng)]
            chosen.append(k)
            pieces.add(int(labels[k]), int(places[k]))
            if not sampled[k]:
                sampled |= labels == labels[k]
            row_loads[rows[k]] += 1
            col_loads[cols[k]] += 1
            room[rows[k]] -= 1
            available[k if room[rows[k]] else rows == rows[k]] = False
            report(len(chosen) / budget)
    return Picks(rows[chosen], cols[chosen])
