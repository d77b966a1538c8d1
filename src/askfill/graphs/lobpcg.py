"""The lowest eigenpair of a connected Laplacian plus a non-negative diagonal."""

from typing import NamedTuple, Protocol

import numpy as np
from scipy.linalg import lapack

from askfill.core.arrays import Floats
from askfill.core.errors import ConvergenceError

# A residual r leaves an error of r over the gap to the next eigenvalue. With few samples that gap
# is tiny, and so is the eigenvalue, so the residual is held against both it and the diagonal.
_OF_DIAGONAL = 1e-5
_OF_EIGENVALUE = 1e-3
_ROUNDING = 1e-12
_MOST_STEPS = 2000
_MOST_TINY = 24
# Up to this size, two more digits cost next to nothing.
_MOST_CHEAP = 500


class Operator(Protocol):
    """A symmetric positive definite matrix Q, on flat vectors."""

    @property
    def largest(self) -> float:
        """The largest entry of the diagonal."""

    def apply(self, vector: Floats) -> Floats:
        """``Q @ vector``."""

    def precondition(self, residual: Floats) -> Floats:
        """Roughly ``Q^-1 @ residual``, by a fixed symmetric positive definite map."""


class Eigenpair(NamedTuple):
    """`vector` has unit length and no negative entries to speak of."""

    value: float
    vector: Floats
    residual: float
    steps: int


def lowest_pair(operator: Operator, start: Floats, strictness: float = 1.0) -> Eigenpair:
    """Refine `start` by LOBPCG until its residual is small; a good start takes no step.

    Each step minimises the Rayleigh quotient over the vector, its preconditioned residual and the
    last step. The residual is then computed afresh. Only the lowest eigenvector has one sign, which
    is checked too.

    Raises
    ------
    ConvergenceError
        If either check fails.
    """
    if len(start) <= _MOST_TINY:  # too few dimensions for three independent directions to be sure
        start = np.linalg.eigh([operator.apply(unit) for unit in np.eye(len(start))])[1][
            :, 0
        ].copy()
    elif len(start) <= _MOST_CHEAP:
        strictness /= 100
    x = start / np.sqrt(start @ start)
    qx, basis, images, fresh = operator.apply(x), None, None, True
    for steps in range(_MOST_STEPS):
        value = float(x @ qx)
        residual = qx - value * x
        size = float(np.sqrt(residual @ residual))
        allowed = strictness * min(_OF_DIAGONAL * operator.largest, _OF_EIGENVALUE * value)
        if size <= max(allowed, _ROUNDING * operator.largest):
            if not fresh:
                qx, fresh = operator.apply(x), True
                continue
            if x.sum() < 0:
                x = -x
            if x.min() > -0.01 * x.max():
                return Eigenpair(value, x, size, steps)
            # A higher eigenvector, or a mixture with one nearly as low. Its size is a better start.
            x, basis, images = np.abs(x), None, None
            qx = operator.apply(x)
            continue
        if not np.isfinite(size):
            break
        used = 3
        if basis is None or images is None:
            basis, images, used = np.zeros((3, len(x))), np.zeros((3, len(x))), 2
        basis[0], images[0] = x, qx
        direction = operator.precondition(residual)
        direction -= (direction @ x) * x
        basis[1] = direction
        images[1] = operator.apply(basis[1])
        weights = _lowest_mixture(basis[:used], images[:used])
        basis[2], images[2] = weights[1:] @ basis[1:used], weights[1:] @ images[1:used]
        x, qx, fresh = weights[0] * x + basis[2], weights[0] * qx + images[2], False
    raise ConvergenceError(
        f"An eigenvector did not settle: its residual is {size:.2g}, above {allowed:.2g}. "
        "The graph's weights may span too many orders of magnitude; drop the faintest edges."
    )


def _lowest_mixture(basis: Floats, images: Floats) -> Floats:
    """The weights of the unit vector in a span with the least Rayleigh quotient."""
    gram, stiffness = basis @ basis.T, basis @ images.T
    for used in range(len(basis), 1, -1):  # the last step is dropped if it adds nothing new
        _, vectors, failed = lapack.dsygv(stiffness[:used, :used], gram[:used, :used])
        if not failed:
            return np.append(vectors[:, 0], np.zeros(len(basis) - used))
    return np.eye(1, len(basis)).ravel()
