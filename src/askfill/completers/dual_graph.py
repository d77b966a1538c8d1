"""Dual-graph completion (Kalofolias et al., arXiv 1408.1717, without the nuclear norm).

    minimise  |A * (X - Y)|^2 + alpha tr(X' L_r X) + beta tr(X L_c X')

which is ``Q vec X = vec Y``, solved by preconditioned conjugate gradients on the table itself. Y is
centred first, so cells that no sample reaches through the graphs get the mean. Replicates enter as
their average.
"""

import math

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from askfill.completers.completion import DenseCompletion, Problem
from askfill.core.arrays import Floats
from askfill.core.errors import ConvergenceError
from askfill.core.progress import progress_bar
from askfill.graphs.product import Product, Smoothness, check_dense, smooth_modes

_TOLERANCE = 1e-8
_MOST_STEPS = 10_000


def complete_dual_graph(problem: Problem, options: Smoothness) -> DenseCompletion:
    measured = problem.measured
    check_dense(measured.shape, "Dual-graph completion", "Use the default method")
    mean = float(measured.means.mean()) if len(measured) else 0.0
    scale = float(np.abs(measured.means - mean).max(initial=0))
    if not scale:
        return DenseCompletion(np.full(measured.shape, mean), mean)
    graphs = problem.graphs().weighted(options)
    samples = np.ravel_multi_index((measured.cells.rows, measured.cells.cols), measured.shape)
    modes = smooth_modes(graphs.rows), smooth_modes(graphs.cols)
    operator = Product(graphs, modes, samples, problem.workers)
    wanted = np.zeros(math.prod(measured.shape))
    wanted[samples] = (measured.means - mean) / scale

    with progress_bar("Solving") as report:
        first = float(np.linalg.norm(wanted))

        def precondition(residual: Floats) -> Floats:
            report(math.log(np.linalg.norm(residual) / first) / math.log(_TOLERANCE))
            return operator.precondition(residual)

        matrix, inverse = (
            LinearOperator((len(wanted),) * 2, product, dtype=float)
            for product in (operator.apply, precondition)
        )
        solution, failed = cg(matrix, wanted, rtol=_TOLERANCE, maxiter=_MOST_STEPS, M=inverse)
    if failed or not np.isfinite(solution).all():
        raise ConvergenceError(
            f"Dual-graph completion did not settle in {_MOST_STEPS:,} steps. "
            "The graphs' weights may span too many orders of magnitude; drop the faintest edges."
        )
    solution *= scale
    solution += mean
    return DenseCompletion(solution.reshape(measured.shape), mean)
