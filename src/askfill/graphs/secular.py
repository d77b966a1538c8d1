"""Lowest eigenvectors of ``L + q E E'`` for many selections E, from one decomposition of L.

Keep L's lowest pairs (w, U), and let G_p be the sum of ``u u' / w^p`` over its other pairs. With
B the sampled rows of U and ``H = G_1 + lambda G_2 + lambda^2 G_3``,

    M = I / q + H[samples, samples]        (diag(w) + B' M^-1 B) c = lambda c
    phi = U c - H[:, samples] M^-1 B c

so a solve is a few Newton steps on lambda, each the size of the samples, and one pass over their
rows of G. The series needs lambda well below the first eigenvalue left out. The caller checks the
result, and refines it if need be.
"""

import numpy as np
from scipy import linalg
from scipy.linalg import blas, lapack

from askfill.core.arrays import Doubles, Floats, Ints
from askfill.core.kernels import kernel, summing_kernel
from askfill.graphs.laplacian import Laplacian

_KEPT = 24
_TERMS = 3
_MOST_STEPS = 4
_SETTLED = 3e-4


class Decomposition:
    """A connected Laplacian's eigenpairs, in the form above. It takes 12 bytes a pair of nodes."""

    def __init__(self, graph: Laplacian) -> None:
        values, vectors = linalg.eigh(graph.dense(), driver="evd", overwrite_a=True)
        # Modes as faint as rounding are kept exactly, since their inverses would be noise.
        kept = max(_KEPT, int(np.searchsorted(values, 1e-4 * np.median(values))) + 1)
        self._values = values[:kept]
        self._vectors: Doubles = np.ascontiguousarray(vectors[:, :kept], np.float64)
        self._edge = float(values[kept])
        self._series = np.empty((graph.size, _TERMS, graph.size), np.float32)
        rest = (vectors[:, kept:] * (self._edge / values[kept:]) ** 0.5).astype(np.float32)
        shrink = np.sqrt(self._edge / values[kept:]).astype(np.float32)
        for term in range(_TERMS):  # in units of the edge, so that no weight overflows
            self._series[:, term] = rest @ rest.T
            rest *= shrink

    def solve(self, samples: Ints, weight: float, guess: float) -> Floats | None:
        """The lowest eigenvector, nearly; None if the series does not reach its eigenvalue."""
        count, value = len(samples), min(guess, self._edge / 2)
        terms = np.empty((_TERMS, count, count), np.float32)
        _gather(self._series, samples, terms)
        sampled, matrix = self._vectors[samples], np.empty((count, count))
        for _ in range(_MOST_STEPS):
            ratio = value / self._edge
            _combine(terms, ratio, 1 / self._edge, 1 / weight, matrix)
            # The transposes are views in LAPACK's order, so nothing is copied.
            upper, failed = lapack.dpotrf(matrix.T, overwrite_a=True, clean=False)
            if failed:
                return None
            whitened = blas.dtrsm(1.0, upper, sampled.T, side=1)
            small = whitened @ whitened.T
            small.ravel()[:: len(small) + 1] += self._values
            found, mixture, *_ = lapack.dsyevr(small, range="I", il=1, iu=1, overwrite_a=True)
            pull = blas.dtrsv(upper, mixture[:, 0] @ whitened)
            step = (found[0] - value) / (1 + _slope(terms, ratio, pull) / self._edge**2)
            if abs(step) <= _SETTLED * value:
                break
            value += step
            if not 0 < value < self._edge:
                return None
        spread = np.zeros(len(self._series), np.float32)
        _spread(self._series, samples, pull / self._edge, ratio, spread)
        return np.asarray(self._vectors @ mixture[:, 0] - spread)


@kernel
def _gather(series: Floats, samples: Ints, terms: Floats) -> None:
    """The lower triangles of the series' sampled rows and columns."""
    for a in range(len(samples)):
        for term in range(_TERMS):
            line, out = series[samples[a], term], terms[term, a]
            for b in range(a + 1):
                out[b] = line[np.uint64(samples[b])]


@kernel
def _combine(terms: Floats, ratio: float, scale: float, diagonal: float, matrix: Floats) -> None:
    for a in range(len(matrix)):
        first, second, third, out = terms[0, a], terms[1, a], terms[2, a], matrix[a]
        for b in range(a + 1):
            out[b] = scale * (first[b] + ratio * (second[b] + ratio * third[b]))
        out[a] += diagonal


@summing_kernel
def _slope(terms: Floats, ratio: float, pull: Floats) -> float:
    """``y' (G_2 + 2 lambda G_3) y``, in units of the edge."""
    total = 0.0
    for a in range(len(pull)):
        second, third = terms[1, a], terms[2, a]
        line = (second[a] + 2 * ratio * third[a]) * pull[a] / 2
        for b in range(a):
            line += (second[b] + 2 * ratio * third[b]) * pull[b]
        total += 2 * line * pull[a]
    return total


@kernel
def _spread(series: Floats, samples: Ints, pull: Floats, ratio: float, out: Floats) -> None:
    r = np.float32(ratio)
    for a in range(len(samples)):
        lines, amount = series[samples[a]], np.float32(pull[a])
        first, second, third = lines[0], lines[1], lines[2]
        for i in range(len(out)):
            out[i] += amount * (first[i] + r * (second[i] + r * third[i]))
