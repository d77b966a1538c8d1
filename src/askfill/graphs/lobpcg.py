"""The lowest eigenpair of a connected Laplacian plus a non-negative diagonal."""

import math
from typing import NamedTuple, Protocol

import numpy as np
from scipy.linalg import lapack

from askfill.core.arrays import Doubles, Floats
from askfill.core.errors import ConvergenceError
from askfill.core.kernels import summing_kernel

PRECISION = 1e-3
"""The usual bound on the residual, as a share of the gap to the next eigenvalue.

That share bounds the eigenvector's error. On a large graph with few samples the gap is tiny, so a
bound from the diagonal alone would not do. Where the gap is unknown, the eigenvalue stands in.
"""

ADVICE = (
    "Very long chains, and weights that span many orders of magnitude, cause this. "
    "Drop the faintest edges, or bring alpha and beta closer together."
)

_OF_DIAGONAL = 1e-5
_ROUNDING = 1e-13
_MOST_STEPS = 2000
# Products with Q are carried along, and drift; this often they are made afresh.
_RESTART = 100
_MOST_TINY = 24
# Two more digits cost next to nothing up to the first size, and up to the second once steps are
# needed anyway. They tell apart eigenvalues that lie close together.
_MOST_CHEAP, _MOST_ITERATED_CHEAPLY = 500, 5000


class Operator(Protocol):
    """A symmetric positive definite matrix Q, on flat vectors."""

    @property
    def diagonal(self) -> Floats: ...

    @property
    def second(self) -> float:
        """A lower bound on the second eigenvalue."""

    def apply(self, vector: Floats) -> Floats:
        """``Q @ vector``."""

    def precondition(self, residual: Floats) -> Floats:
        """Roughly ``Q^-1 @ residual``, by a fixed symmetric positive definite map."""

    def strengthen(self) -> None:
        """Change to a costlier and better preconditioner, if there is one."""


class Eigenpair(NamedTuple):
    """`vector` has unit length and one sign, and `doubt` is its residual over the gap."""

    value: float
    vector: Floats
    doubt: float
    steps: int


def warm_start(vector: Floats) -> Floats:
    """An eigenvector as the start for a changed matrix, whose own may lie where it is faint."""
    return np.maximum(vector, 0.3 / math.sqrt(len(vector)))


def lowest_pair(operator: Operator, start: Floats, precision: float) -> Eigenpair:
    """Refine `start` by LOBPCG until its residual is small; a good start takes no step.

    Each step minimises the Rayleigh quotient over the vector, its preconditioned residual and the
    last step. The final residual is computed afresh, and has to be within `precision` of the gap
    and 1e-5 of the largest diagonal entry. Only the lowest eigenvector has one sign, which
    is checked too.

    Raises
    ------
    ConvergenceError
        If either check fails.
    """
    if len(start) <= _MOST_TINY:  # too few dimensions to be sure of three independent directions
        start = np.linalg.eigh([operator.apply(unit) for unit in np.eye(len(start))])[1][:, 0]
    x, steps, largest = start, 0, float(operator.diagonal.max())

    def gap(value: float) -> float:
        return max(value, operator.second - value, rounding)

    def allowed(value: float) -> float:
        wanted = min(precision * gap(value), _OF_DIAGONAL * largest)
        return max(wanted / 100 if thorough else wanted, rounding)

    thorough = len(x) <= _MOST_CHEAP
    while True:
        x = x * (math.copysign(1, x.sum()) / math.sqrt(x @ x))
        qx = operator.apply(x)
        value, rounding = float(x @ qx), _ROUNDING * float(np.linalg.norm(operator.diagonal * x))
        residual = qx - value * x
        size = math.sqrt(residual @ residual)
        if size <= allowed(value) and x.min() > -0.01 * x.max():
            return Eigenpair(value if value > rounding else 0.0, x, size / gap(value), steps)
        if steps >= _MOST_STEPS or not math.isfinite(size):
            raise ConvergenceError(
                f"An eigenvector did not settle: its residual is {size:.2g}, and may be "
                f"{allowed(value):.2g}. {ADVICE}"
            )
        if size <= allowed(value):
            # A higher eigenvector, or a mixture with one nearly as low. Its size is a better start.
            x, steps = np.abs(x), steps + 1
            continue
        if steps >= _RESTART:
            operator.strengthen()
        thorough = len(x) <= _MOST_ITERATED_CHEAPLY
        p, qp = np.zeros((2, len(x)))
        for turn in range(_RESTART):
            w = operator.precondition(residual)
            qw = operator.apply(w)
            gram, stiffness = np.zeros((2, 3, 3))
            _project(x, qx, w, qw, p, qp, gram, stiffness)
            value, weights = _lowest_mixture(gram, stiffness, 3 if turn else 2)
            size = _advance(x, qx, w, qw, p, qp, weights, value, residual)
            steps += 1
            if not size > allowed(value) or steps >= _MOST_STEPS:
                break


def _lowest_mixture(gram: Doubles, stiffness: Doubles, most: int) -> tuple[float, Floats]:
    """The least Rayleigh quotient in a span, and the weights of its unit vector."""
    weights = np.zeros(3)
    for used in range(most, 0, -1):  # a direction is dropped if it adds nothing new
        values, vectors, failed = lapack.dsygv(
            stiffness[:used, :used], gram[:used, :used], uplo="L"
        )
        if not failed:
            weights[:used] = vectors[:, 0]
            break
    return float(values[0]), weights


@summing_kernel
def _project(
    x: Floats,
    qx: Floats,
    w: Floats,
    qw: Floats,
    p: Floats,
    qp: Floats,
    gram: Floats,
    stiffness: Floats,
) -> None:
    """Take x's part out of w, then fill the lower triangles of the 3 x 3 problem."""
    along = 0.0
    for i in range(len(x)):
        along += x[i] * w[i]
    for i in range(len(x)):
        w[i] -= along * x[i]
    for i in range(len(x)):
        qw[i] -= along * qx[i]
    xx = wx = ww = px = pw = pp = xqx = wqx = wqw = pqx = pqw = pqp = 0.0
    for i in range(len(x)):
        xx, wx, ww = xx + x[i] * x[i], wx + w[i] * x[i], ww + w[i] * w[i]
        px, pw, pp = px + p[i] * x[i], pw + p[i] * w[i], pp + p[i] * p[i]
        xqx, wqx, wqw = xqx + x[i] * qx[i], wqx + w[i] * qx[i], wqw + w[i] * qw[i]
        pqx, pqw, pqp = pqx + p[i] * qx[i], pqw + p[i] * qw[i], pqp + p[i] * qp[i]
    gram[0, 0], gram[1, 0], gram[1, 1], gram[2, 0], gram[2, 1], gram[2, 2] = xx, wx, ww, px, pw, pp
    stiffness[0, 0], stiffness[1, 0], stiffness[1, 1] = xqx, wqx, wqw
    stiffness[2, 0], stiffness[2, 1], stiffness[2, 2] = pqx, pqw, pqp


@summing_kernel
def _advance(
    x: Floats,
    qx: Floats,
    w: Floats,
    qw: Floats,
    p: Floats,
    qp: Floats,
    weights: Floats,
    value: float,
    residual: Floats,
) -> float:
    """Move to the best mixture, and return the size of its residual."""
    a, b, c = weights[0], weights[1], weights[2]
    for i in range(len(x)):
        p[i] = b * w[i] + c * p[i]
        x[i] = a * x[i] + p[i]
    for i in range(len(x)):
        qp[i] = b * qw[i] + c * qp[i]
        qx[i] = a * qx[i] + qp[i]
    squares = 0.0
    for i in range(len(x)):
        residual[i] = qx[i] - value * x[i]
        squares += residual[i] * residual[i]
    return math.sqrt(squares)
