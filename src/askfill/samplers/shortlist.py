"""Promising gaps of a table that has too many to score.

A cell's gain is mostly a part from its row plus a part from its column. Scoring every row against
the same few columns ranks the rows, and likewise the columns. The shortlist then pairs them with
equal attention to each doubling of the rank: the best rows meet many columns, and the best columns
many rows.
"""

import numpy as np

from askfill.core.arrays import Flags, Floats, Positions
from askfill.core.cells import Cells
from askfill.samplers.forecast import Forecast
from askfill.samplers.pools import Gaps, Listed, union

_PROBES = 4
_PAIRS = 200_000
# Drawn evenly from all gaps, for when the best rows and columns have few gaps in common.
_AT_RANDOM = 20_000
# The ranks below this count as one doubling.
_HEAD = 8


def shortlist(gaps: Gaps, open_cols: Flags, forecast: Forecast, rng: np.random.Generator) -> Listed:
    rows = rng.permutation(np.flatnonzero(gaps.row_counts)).astype(np.int32)
    cols = rng.permutation(np.flatnonzero(open_cols)).astype(np.int32)
    row_gains = _gains(forecast, rows[:, None], cols[:_PROBES])
    col_gains = _gains(forecast, rows[:_PROBES], cols[:, None])
    paired = Cells(_favouring(rows, row_gains, rng), _favouring(cols, col_gains, rng))
    by_lot, targets = gaps.sample(_AT_RANDOM, rng), forecast.request.targets
    # A target has a gain of its own, which no rank shows.
    cells = union(paired, by_lot.cells, *([targets.cells] if isinstance(targets, Listed) else []))
    cells = cells.where(gaps.holds(cells))
    return Listed(gaps.shape, cells, fair=by_lot.holds(cells))


def _gains(forecast: Forecast, rows: Positions, cols: Positions) -> Floats:
    """The mean gain along each line of a broadcast grid of cells."""
    rows, cols = np.broadcast_arrays(rows, cols)
    probes = forecast.candidates(Cells(rows.flatten(), cols.flatten()))
    return np.asarray(forecast.gains(probes).reshape(rows.shape).mean(axis=1))


def _favouring(positions: Positions, gains: Floats, rng: np.random.Generator) -> Positions:
    ranks = _HEAD * (1 + len(positions) / _HEAD) ** rng.random(_PAIRS) - _HEAD
    return positions[np.argsort(-gains, kind="stable")].take(ranks.astype(np.int64), mode="clip")
