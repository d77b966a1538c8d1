"""Dual-graph completion (Kalofolias et al., arXiv 1408.1717, without the nuclear norm).

    minimise  |A * (X - Y)|^2 + alpha tr(X' L_r X) + beta tr(X L_c X')

which is ``Q vec X = vec Y``, solved by preconditioned conjugate gradients on the table itself. Y is
centred first, so cells that no sample reaches through the graphs get the mean. Replicates enter as
their average.
"""

import math

import numpy as np
from scipy.linalg import blas

from askfill.completers.completion import Completer, DenseCompletion, Problem
from askfill.core.arrays import Doubles
from askfill.core.errors import ConvergenceError
from askfill.core.progress import progress_bar
from askfill.graphs.lobpcg import ADVICE
from askfill.graphs.product import Smoothness, check_dense
from askfill.graphs.system import SmoothBasis, System

# The relative residual; a small table can afford the tighter one.
_TOLERANCE, _SMALL_TOLERANCE, _SMALL = 1e-6, 1e-9, 100_000
_PATIENCE, _MOST_STEPS = 200, 5000


def complete_dual_graph(problem: Problem, options: Smoothness) -> DenseCompletion:
    measured = problem.measured
    check_dense(measured.shape, "Dual-graph completion", "Use the default method")
    mean = float(measured.means.mean()) if len(measured) else 0.0
    scale = float(np.abs(measured.means - mean).max(initial=0))
    if not scale:
        return DenseCompletion(np.full(measured.shape, mean), mean)
    graphs = problem.graphs().weighted(options)
    samples = np.ravel_multi_index((measured.cells.rows, measured.cells.cols), measured.shape)
    bases = SmoothBasis(graphs.rows), SmoothBasis(graphs.cols)
    operator = System(graphs, bases, samples, problem.workers)
    wanted = np.zeros(math.prod(measured.shape))
    wanted[samples] = (measured.means - mean) / scale
    solution = _conjugate_gradients(operator, wanted)
    solution *= scale
    solution += mean
    return DenseCompletion(solution.reshape(measured.shape), mean)


def _conjugate_gradients(operator: System, residual: Doubles) -> Doubles:
    """Solve for a right-hand side, which is used up.

    Residuals are measured relative to the diagonal, or else those of unsampled cells would pass
    unseen when the graphs' weights are small.
    """
    tolerance = _TOLERANCE if len(residual) > _SMALL else _SMALL_TOLERANCE
    first = np.linalg.norm(residual * operator.inverses)
    solution, direction, last = np.zeros(len(residual)), np.zeros(len(residual)), math.inf
    with progress_bar("Solving") as report:
        for step in range(_MOST_STEPS):
            if step == _PATIENCE:
                operator.strengthen()
                last = math.inf  # a new preconditioner needs a new direction
            better = np.asarray(operator.precondition(residual), np.float64)
            energy = float(residual @ better)
            direction = blas.daxpy(direction, better, a=energy / last)
            image, last = np.asarray(operator.apply(direction), np.float64), energy
            length = energy / float(direction @ image)
            blas.daxpy(direction, solution, a=length)
            blas.daxpy(image, residual, a=-length)
            left = np.linalg.norm(np.multiply(residual, operator.inverses, out=image)) / first
            if left <= tolerance:
                return solution
            report(math.log(left) / math.log(tolerance))
    raise ConvergenceError(f"Dual-graph completion did not settle in {step + 1:,} steps. {ADVICE}")


COMPLETER = Completer(complete_dual_graph, Smoothness)
