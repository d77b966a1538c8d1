"""The goals "highest" and "lowest": the expected number of values beyond a threshold."""

import logging

import numpy as np

from askfill.bayes.uses.chances import Threshold, extreme_value
from askfill.bayes.uses.excerpt import Excerpt, Places, Responses
from askfill.core.arrays import Floats
from askfill.core.cells import Cells
from askfill.samplers.forecast import Forecast
from askfill.samplers.greedy import WORTH, Totals
from askfill.samplers.request import Request

log = logging.getLogger(__name__)

_EXTREME = 0.05
# The default threshold comes from so many cells for each row, and no more than the most.
_PER_ROW, _MOST = 128, 8192


class HitGoal(Forecast):
    """Calibrating the chances leaves their order alone, so a `hurried` pick does without."""

    def __init__(
        self, excerpt: Excerpt, request: Request, hurried: bool, rng: np.random.Generator
    ) -> None:
        super().__init__(WORTH, excerpt, request)
        self._below = request.goal == "lowest"
        self.totals = Totals(*np.array([[1], [0], [0], [np.inf]]))
        value = self._extreme(rng) if request.threshold is None else request.threshold
        workers = None if hurried else excerpt.workers
        self._threshold = Threshold(excerpt.posterior, value, self._below, workers)

    def stakes(self, cells: Cells, places: Places, responses: Responses) -> tuple[Floats, Floats]:
        chances = self._threshold.chances(cells.rows, cells.cols, responses.moments)
        return np.zeros(len(cells)), chances * self.request.targets.holds(cells)

    def figures(self, cells: Cells, gains: Floats, errors: Floats) -> dict[str, Floats]:
        errors = self.excerpt.responses(*self.excerpt.places(cells.rows, cells.cols)).errors
        scales = self.excerpt.posterior.scaling.at(cells.cols)[1]
        return {"gain": gains, "expected_error": np.sqrt(errors) * scales}

    def _extreme(self, rng: np.random.Generator) -> float:
        """Measured cells count too, so that finding hits does not move the threshold."""
        excerpt, size = self.excerpt, min(_PER_ROW * len(self.excerpt.rows), _MOST)
        rows = excerpt.rows[rng.integers(len(excerpt.rows), size=size)]
        cols = rng.integers(self.request.targets.shape[1], size=size, dtype=np.int32)
        moments = excerpt.posterior.moments(rows, cols, excerpt.workers)
        threshold = extreme_value(excerpt.posterior, cols, moments, _EXTREME, self._below)
        log.info("A hit is a value of %.4g or %s.", threshold, "less" if self._below else "more")
        return threshold
