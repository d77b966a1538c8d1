"""Singular value thresholding (Cai, Candes and Shen, SIAM J. Optim. 20(4), 2010).

    minimise  tau |X|_* + |X|^2 / 2   subject to   A * X = Y

on standardised values, by gradient ascent on the dual:

    X = shrink_tau(Z)        Z = Z + delta A * (Y - X)

Z is sparse and X is of low rank, so no step holds the whole table. The paper's long step, 1.2 over
the share measured, oscillates when some rows have far more cells than others. The default is the
safe step 1 with Nesterov's momentum, which has the same limit. That limit fits the noise too, so
the iteration stops at the training error that did best on validation data.
"""

import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from askfill.completers.completion import Completer, Problem
from askfill.completers.factors import FactorCompletion, Sample
from askfill.completers.search import check_settings
from askfill.completers.singular import Shrinker, Triplets, leading
from askfill.completers.validation import held_out
from askfill.core.arrays import Flags
from askfill.core.checks import check_whole
from askfill.core.errors import InputError
from askfill.core.progress import progress_bar

log = logging.getLogger(__name__)

_TOLERANCE = 1e-4
_DIVERGED = 100
# Validation ends once its best step is this many back, and the misfit is this share of what it was.
_PATIENCE, _OVERFITTED = 10, 0.9


@dataclass(frozen=True)
class SvtOptions:
    """`tau` is 5 sqrt(rows x columns) by default. A `delta` gives the paper's plain iteration."""

    tau: float | None = None
    delta: float | None = None
    steps: int = 1000

    def __post_init__(self) -> None:
        check_settings(self, "tau", "delta", positive=True)
        check_whole("steps", self.steps, 1)


class Iterate(NamedTuple):
    table: Triplets
    misfit: float  # |A * (Y - X)| / |Y|


def complete_svt(problem: Problem, options: SvtOptions) -> FactorCompletion:
    sample = Sample.of_cells(problem.measured)
    if not sample.values.any():
        return sample.flat()
    held = held_out(len(sample.values), problem.seed)
    with progress_bar("Thresholding") as report:
        enough = _best_misfit(sample, held, options, problem.seed) if held.any() else 0
        for last in iterates(sample, options, problem.seed):
            if last.misfit <= enough:
                break
            report(0.5 + 0.5 * (1 - last.misfit) / (1 - enough + _TOLERANCE))
    return FactorCompletion.of(*last.table.factors(), sample.scale)


def iterates(sample: Sample, options: SvtOptions, seed: int) -> Iterator[Iterate]:
    """Each X, from 0 until it fits the cells, which are distinct and in order."""
    rng, values = np.random.default_rng(seed), sample.values
    cells = math.prod(len(np.unique(ends)) for ends in (sample.rows, sample.cols))
    tau, delta = options.tau or 5 * math.sqrt(cells), options.delta or 1
    matrix = sample.matrix(values)
    top = leading(matrix, 1, rng)
    yield Iterate(top.first(0), 1.0)
    if not len(top.values):
        return
    # Until Z's norm passes tau, X stays 0 and every step is the same: skip them.
    matrix.data = last = values * delta * math.ceil(tau / delta / top.values[0])
    shrink, run, misfit = Shrinker(top.right, rng, 1e-3), 0, 1.0
    for _ in range(options.steps):
        table = shrink(matrix, tau)
        residuals = sample.residuals(*table.factors())
        before, misfit = misfit, float(np.linalg.norm(residuals) / np.linalg.norm(values))
        if misfit > _DIVERGED:
            raise InputError(f"SVT diverges with delta={delta:g}. Leave it out, or go below 2.")
        yield Iterate(table, misfit)
        if misfit <= _TOLERANCE:
            return
        dual = matrix.data + delta * residuals
        # A rising misfit shows that the momentum has overshot, so it starts afresh.
        run = run + 1 if options.delta is None and misfit <= before else 0
        matrix.data, last = dual + run / (run + 3) * (dual - last), dual


def _best_misfit(sample: Sample, held: Flags, options: SvtOptions, seed: int) -> float:
    validation, least, best_step, best_misfit = sample.where(held), math.inf, 0, 1.0
    for step, (table, misfit) in enumerate(iterates(sample.where(~held), options, seed)):
        error = float(np.linalg.norm(validation.residuals(*table.factors())))
        if error < least:
            least, best_step, best_misfit = error, step, misfit
        if step > best_step + _PATIENCE and misfit < _OVERFITTED * best_misfit:
            break
    log.info("Chosen on validation data: stop at a relative training error of %.3g.", best_misfit)
    return best_misfit


COMPLETER = Completer(complete_svt, SvtOptions, uses_sides=False)
