"""The default model as a completer."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from askfill.bayes.gibbs import BayesOptions, fit_bayes
from askfill.bayes.posterior import Posterior
from askfill.completers.completion import Completer, Problem
from askfill.core.arrays import Floats, Positions
from askfill.core.cells import Shape
from askfill.core.threads import Workers, blocks


@dataclass(frozen=True, eq=False)
class BayesCompletion:
    """Whole rows come from matrix products of the posterior's factors."""

    posterior: Posterior

    def predict(
        self, rows: Positions, cols: Positions, level: float, workers: Workers
    ) -> dict[str, Floats]:
        return self.posterior.predict(rows, cols, level, workers)._asdict()

    def grid(self, shape: Shape, workers: Workers) -> Floats:
        posterior = self.posterior
        rows, cols = (np.arange(size, dtype=np.int32) for size in shape)
        left = posterior.row_factors(rows).astype(float)
        right = posterior.col_factors(cols).astype(float)
        grid, (least, most) = np.empty(shape), posterior.plausible

        def fill_share(start: int, stop: int) -> None:
            for block in blocks(start, stop, len(cols)):
                part = np.matmul(left[block], right.T, out=grid[block])
                i, j = np.nonzero((part < least) | (part > most))
                posterior.scaling.restore(part, cols)
                if len(i):  # these are drawn back, which takes their variances
                    with Workers(1) as alone:
                        part[i, j] = posterior.predict(rows[block][i], cols[j], 0.5, alone).estimate

        workers.each(fill_share, len(rows), right.size)
        return grid

    def scorer(self, col_count: int) -> Callable[[Positions], Floats]:
        cols = np.arange(col_count, dtype=np.int32)
        right = self.posterior.col_factors(cols)
        shifts, scales = self.posterior.scaling.at(cols)
        if len(shifts) > 1:  # in double precision, since the shifts may dwarf the differences
            right = right * scales[:, None]
            right[:, -1] += shifts
        right = right.T.copy()
        return lambda rows: self.posterior.row_factors(rows) @ right


def complete_bayes(problem: Problem, options: BayesOptions) -> BayesCompletion:
    posterior = fit_bayes(problem.data, problem.measured, options, problem.seed, problem.workers)
    return BayesCompletion(posterior)


COMPLETER = Completer(complete_bayes, BayesOptions, uses_sides=False)
