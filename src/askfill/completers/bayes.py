"""The default model as a completer."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from askfill.bayes.fitting import BayesOptions, fit_bayes
from askfill.bayes.grid import Grid
from askfill.bayes.posterior import Posterior
from askfill.completers.completion import Completer, Problem
from askfill.core.arrays import Floats, Positions
from askfill.core.cells import Shape
from askfill.core.threads import Workers, blocks


@dataclass(frozen=True, eq=False)
class BayesCompletion:
    posterior: Posterior

    def predict(
        self, rows: Positions, cols: Positions, level: float, workers: Workers
    ) -> dict[str, Floats]:
        return self.posterior.predict(rows, cols, level, workers)._asdict()

    def grid(self, shape: Shape, workers: Workers) -> Floats:
        estimates, lines = np.empty(shape), Grid(self.posterior, shape[1])
        rows = np.arange(shape[0], dtype=np.int32)

        def fill_share(start: int, stop: int) -> None:
            for block in blocks(start, stop, shape[1]):
                estimates[block] = lines.estimates(rows[block])

        workers.each(fill_share, shape[0], 32 * shape[1])
        return estimates

    def scorer(self, col_count: int) -> Callable[[Positions], Floats]:
        return Grid(self.posterior, col_count).scores


def complete_bayes(problem: Problem, options: BayesOptions) -> BayesCompletion:
    data, measured, sides = problem.data, problem.measured, problem.sides
    return BayesCompletion(fit_bayes(data, measured, sides, options, problem.seed, problem.workers))


COMPLETER = Completer(complete_bayes, BayesOptions)
