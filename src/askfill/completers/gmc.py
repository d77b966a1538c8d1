"""Matrix completion on graphs (Kalofolias, Bresson, Bronstein and Vandergheynst, arXiv 1408.1717).

    minimise  penalty |X|_* + (|A * (X - Y)|^2 + alpha tr(X' L_r X) + beta tr(X L_c X')) / 2

on standardised values, with each Laplacian scaled to a mean degree of 1. The paper's ADMM solves it
on the whole table:

    X = shrink_{penalty / rho}(B - Z)      (Q + rho) B = Y + rho (X + Z)      Z = Z + X - B

That is too slow to search three settings with. The search therefore minimises the same objective
over X = U V' of a limited rank, where ``|X|_*`` is the least ``(|U|^2 + |V|^2) / 2``. Its answer
also starts the ADMM, which lifts the limit.
"""

import logging
import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from askfill.completers.alternating import Factorisation, Penalty
from askfill.completers.completion import Completer, Problem
from askfill.completers.factors import FactorCompletion, Sample
from askfill.completers.search import Ladder, Settings
from askfill.completers.singular import Shrinker, Triplets
from askfill.completers.smoothing import WEIGHT_NAMES, GraphOptions, Smoothing
from askfill.completers.validation import held_out
from askfill.core.arrays import Doubles, Floats
from askfill.core.checks import check_share, check_whole
from askfill.core.progress import progress_bar
from askfill.graphs.laplacian import Laplacian
from askfill.graphs.product import GraphPair, Product, Smoothness, check_dense

log = logging.getLogger(__name__)

_SEARCH_RANK = 32
# Each solve for B cuts its residual to this share, in at most so many steps.
_INEXACT, _MOST_STEPS = 0.03, 30


@dataclass(frozen=True)
class GmcOptions(GraphOptions):
    """The ADMM ends after `rounds`, or once it is within `tolerance` of a fixed point."""

    tolerance: float = 1e-2
    rounds: int = 100

    def __post_init__(self) -> None:
        super().__post_init__()
        check_share("tolerance", self.tolerance)
        check_whole("rounds", self.rounds, 1)


def complete_gmc(problem: Problem, options: GmcOptions) -> FactorCompletion:
    check_dense(problem.measured.shape, "GMC", "Use grals, or the default method")
    sample = Sample.of_cells(problem.measured)
    if not sample.values.any():
        return sample.flat()
    weights, held = np.ones(len(sample.values)), held_out(len(sample.values), problem.seed)
    # A graph's term sums over all cells and the error over the measured ones.
    density = len(sample.values) / math.prod(sample.shape)
    ladder = Ladder([0, *(density * 3.0**k for k in range(-9, 5))], 9)
    smoothing = Smoothing.of(problem, options, held, ladder)
    fit = Factorisation(sample, _SEARCH_RANK, problem.seed, problem.workers, biases=False)
    ladders = {"penalty": fit.ridges().unless(options.penalty)} | smoothing.ladders
    settings, pair = fit.tuned(weights, held, ladders, partial(_penalty, smoothing.blind))
    left, right = fit.weighted(weights).settle(pair, partial(_penalty, smoothing.graphs), settings)

    graphs = GraphPair(*smoothing.graphs).weighted(Smoothness(settings["alpha"], settings["beta"]))
    operator = Product(graphs, problem.workers)
    start = left.astype(float), right.astype(float)
    table = _admm(sample, operator, settings["penalty"], start, options, problem.seed)
    return FactorCompletion.of(*table.factors(), sample.scale)


def _penalty(graphs: list[Laplacian], settings: Settings, axis: int, other: Floats) -> Penalty:
    """For the rows: ``penalty |U|^2 + beta tr(U'U V'L_c V) + alpha tr(U'L_r U V'V)``."""
    own, theirs = (float(settings[WEIGHT_NAMES[side]]) for side in (axis, 1 - axis))
    ridge = np.diag(np.full(other.shape[1], settings["penalty"], np.float32))
    if theirs:
        ridge += theirs * other.T @ graphs[1 - axis].times(other)
    return Penalty(ridge, (graphs[axis], own * other.T @ other) if own else None)


def _admm(
    sample: Sample,
    operator: Product,
    penalty: float,
    start: tuple[Doubles, Doubles],
    options: GmcOptions,
    seed: int,
) -> Triplets:
    """`operator` is Q without its samples, and is used up. Tables are flat, row after row."""
    samples = np.ravel_multi_index((sample.rows, sample.cols), sample.shape)
    smooth = (start[0] @ start[1].T).ravel()
    size = max(float(np.linalg.norm(smooth)), 1)
    # Between the curvatures of the squared error and of the nuclear norm, as ADMM likes it.
    rho = 2 * math.sqrt(np.clip(penalty / size, 1e-6, 1))
    # A table with little noise has to be solved more closely.
    noise = np.linalg.norm(sample.residuals(*start)) * math.sqrt(len(smooth) / len(samples))
    allowed = options.tolerance * float(np.clip(noise, size / 100, size))

    operator.diagonal[samples] += 1
    dual = operator.apply(smooth)  # at the minimum, rho Z is the smooth terms' gradient
    dual[samples] -= sample.values
    dual /= rho
    operator.diagonal += rho
    square = len(smooth), len(smooth)
    system = LinearOperator(square, operator.apply, dtype=float)
    jacobi = LinearOperator(square, lambda vector: vector / operator.diagonal, dtype=float)
    shrink = Shrinker(start[1], np.random.default_rng(seed), allowed / size)
    with progress_bar("Solving") as report:
        for done in range(options.rounds):
            table = shrink((smooth - dual).reshape(sample.shape), penalty / rho)
            low_rank = np.matmul(table.left * table.values, table.right.T).ravel()
            residual = rho * (low_rank + dual) - operator.apply(smooth)
            residual[samples] += sample.values
            change = cg(system, residual, rtol=_INEXACT, maxiter=_MOST_STEPS, M=jacobi)[0]
            smooth += change
            gap = np.subtract(low_rank, smooth, out=low_rank)
            dual += gap
            excess = max(np.linalg.norm(gap), np.linalg.norm(change)) / allowed
            if excess <= 1:
                return table
            report(max(done / options.rounds, 1 / float(excess)))
    log.warning("GMC stopped at its last round, %.2g times its tolerance away.", excess)
    return table


COMPLETER = Completer(complete_gmc, GmcOptions)
