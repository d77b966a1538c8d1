"""Listed cells' estimates and intervals, a block at a time on each thread."""

import numpy as np

from askfill.bayes.intervals import Moments, Prediction
from askfill.bayes.posterior import Posterior
from askfill.bayes.uses.chances import Threshold
from askfill.core.arrays import Doubles, Floats, Positions
from askfill.core.threads import ALONE, Workers, blocks

# For each cell: how many numbers are worked out, and what that costs in multiply-adds.
_NUMBERS, _COST = 32, 500


def predictions(
    posterior: Posterior,
    cells: tuple[Positions, Positions, Doubles | None],
    level: float,
    above: Threshold | None,
    workers: Workers,
) -> dict[str, Floats]:
    """The columns of `Prediction`, and with a threshold the `chance` of lying above it."""
    rows, cols, times = cells
    names = Prediction._fields if above is None else (*Prediction._fields, "chance")
    figures = np.empty((len(names), len(rows)))
    # A device wants all the cells at once, and looking back goes through each row once.
    at_once = posterior.device != "cpu" or times is not None
    whole = posterior.moments(rows, cols, workers, times) if at_once else None

    def fill(start: int, stop: int) -> None:
        for at in blocks(start, stop, _NUMBERS):
            i, j = rows[at], cols[at]
            if whole is None:
                moments = posterior.moments(i, j, ALONE)
            else:
                moments = Moments._make(part[at] for part in whole)
            figures[:3, at] = posterior.describe(i, j, moments, level)
            if above is not None:
                figures[3, at] = above.chances(i, j, moments)

    workers.each(fill, len(rows), _COST + 3 * posterior.rows.covariances[0].size)
    return dict(zip(names, figures, strict=True))
