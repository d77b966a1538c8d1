"""Listed cells' estimates and intervals, a block at a time on each thread."""

import numpy as np

from askfill.bayes.intervals import Moments, Prediction
from askfill.bayes.posterior import Posterior
from askfill.bayes.uses.chances import Threshold
from askfill.core.arrays import Doubles, Floats, Positions
from askfill.core.threads import ALONE, Workers

# With fewer cells to a block, threads would mostly wait for each other's turns in Python.
_AT_ONCE = 1 << 15


def predictions(
    posterior: Posterior,
    cells: tuple[Positions, Positions, Doubles | None],
    level: float,
    above: Threshold | None,
    workers: Workers,
) -> dict[str, Floats]:
    """The columns of `Prediction`, and with a threshold the `chance` of lying above it."""
    rows, cols, times = cells
    if len(rows) <= _AT_ONCE:
        moments = posterior.moments(rows, cols, workers, times)
        return _figures(posterior, rows, cols, moments, level, above)
    names = Prediction._fields if above is None else (*Prediction._fields, "chance")
    figures: dict[str, Floats] = {name: np.empty(len(rows)) for name in names}
    # A device wants all the cells at once, and looking back goes through each row once.
    at_once = posterior.device != "cpu" or times is not None
    whole = posterior.moments(rows, cols, workers, times) if at_once else None

    def fill(at: slice) -> None:
        i, j = rows[at], cols[at]
        if whole is None:
            moments = posterior.moments(i, j, ALONE)
        else:
            moments = Moments._make(part[at] for part in whole)
        for name, part in _figures(posterior, i, j, moments, level, above).items():
            figures[name][at] = part

    workers.map(fill, [slice(first, first + _AT_ONCE) for first in range(0, len(rows), _AT_ONCE)])
    return figures


def _figures(
    posterior: Posterior,
    rows: Positions,
    cols: Positions,
    moments: Moments,
    level: float,
    above: Threshold | None,
) -> dict[str, Floats]:
    figures = posterior.describe(rows, cols, moments, level)._asdict()
    return figures if above is None else figures | {"chance": above.chances(rows, cols, moments)}
