"""What GCS and IGCS share: the candidate at the peak of the lowest eigenvector.

On a disconnected graph the matrix falls apart into one block per component, and the lowest
eigenvector belongs to the weakest of them. A component without a sample has eigenvalue zero and a
constant eigenvector, so it needs no solve.
"""

import heapq
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from askfill.core.arrays import Flags, Floats, Ints, Positions
from askfill.graphs.lobpcg import PRECISION, Eigenpair

# Scores this close to the best, relatively, are ties that rounding should not settle.
_TIE = 1e-6
_FINEST = 1e-12


class Placed(NamedTuple):
    """For each candidate: its component, that one's size, and whether it has a sample."""

    labels: Ints | Positions
    sizes: Ints
    sampled: Flags


def peak_candidates(
    candidates: Placed,
    places: Ints,
    bounds: dict[int, float],
    solve: Callable[[int, float], Eigenpair],
) -> Ints:
    """The indices of the candidates that tie for the peak.

    Parameters
    ----------
    places
        Each candidate's number within its component.
    bounds
        Components' earlier eigenvalues, which samples can only have raised. It is kept up to date.
    solve
        The lowest eigenpair of a component, to a precision.
    """
    labels, sizes, sampled = candidates
    if not sampled.all():
        unsampled_sizes = np.where(sampled, 0, sizes)
        return np.flatnonzero(unsampled_sizes == unsampled_sizes.max())
    if labels.min() == labels.max():
        queue = [(0.0, 0, int(labels[0]))]
    else:
        present, firsts = np.unique(labels, return_index=True)
        pairs = zip(present.tolist(), sizes[firsts].tolist(), strict=True)
        queue = sorted((bounds.get(label, 0.0), -size, label) for label, size in pairs)
    solved: dict[int, Eigenpair] = {}
    while (label := queue[0][2]) not in solved:
        solved[label] = solve(label, PRECISION)
        # Rounded, so that the larger of two equally weak components comes first.
        bounds[label] = float(f"{solved[label].value:.6e}")
        heapq.heapreplace(queue, (bounds[label], queue[0][1], label))
    inside = np.flatnonzero(labels == label)
    places = places[inside] if len(queue) > 1 else places
    pair, precision = solved[label], PRECISION
    while (needed := _needed_precision(pair, scores := pair.vector[places])) < precision:
        precision = min(needed, precision / 10)
        pair = solve(label, precision)
    best = scores.max()
    return np.asarray(inside[scores >= best - _TIE * abs(best)])


def _needed_precision(pair: Eigenpair, scores: Floats) -> float:
    """A precision that would settle the peak among some scores; infinite if this pair does.

    The eigenvector may sit on a cluster without candidates and be faint on all of them. Their order
    then lies in digits that the usual precision leaves open.
    """
    root = len(pair.vector) ** 0.5
    if len(scores) == 1 or pair.doubt <= PRECISION * scores.max() * root:
        return np.inf
    second, best = np.partition(scores, -2)[-2:]
    # An error is spread over the entries, and matters little if the peak stands well clear.
    tolerable = max(PRECISION * best, (best - second) / 10) * root
    if pair.doubt <= tolerable:
        return np.inf
    return float(max(tolerable, _FINEST))


def break_tie(loads: Ints, rng: np.random.Generator) -> int:
    """The index of one of the tied candidates with the fewest samples in their row and column."""
    if len(loads) == 1:
        return 0
    least = np.flatnonzero(loads == loads.min())
    return int(least[rng.integers(len(least))])
