"""One-bit matrix completion with weighted observations (Xu and Davenport's one-bit LOWEMS).

    minimise  F = - sum_t w_t log f(y_t u_i . v_j)    subject to   |u_i . v_j| <= bound everywhere

y is -1 or +1, and scores are in units of the noise. The factors take gradient steps by turns. A
step has the long Barzilai-Borwein length, halved until it passes a non-monotone line search (Raydan
1997), and then both factors are rescaled to restore the bound. Rescaling can raise F, so the best
iterate is kept. The paper leaves the start, the safeguard and the stopping rule open.
"""

from __future__ import annotations

import functools
import math
from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, special

from askfill.completers.factors import Link
from askfill.completers.singular import leading
from askfill.core.arrays import Doubles, Ints, Positions
from askfill.core.cells import Measured, Shape
from askfill.core.kernels import summing_kernel
from askfill.core.sparse import group
from askfill.core.threads import Workers, blocks

# The largest second derivative of -log f.
_CURVATURE = {"logistic": 0.25, "probit": 1.0}
_SHORTEST, _LONGEST = 1e-10, 1e10
_MEMORY, _SUFFICIENT = 10, 1e-4
_SETTLED = 1e-6
_PATIENCE = 20
# -log f is tabulated as cubics, so many to a unit, out to this distance; it is straight beyond.
_PIECES, _REACH = 64, 40
_FEW_SCORES = 10_000
_NO_GRADIENT = np.zeros((0, 0))


class Answers(NamedTuple):
    """Observations, each with its sign y and its weight w, which is positive."""

    shape: Shape
    rows: Positions
    cols: Positions
    signs: Doubles
    weights: Doubles


class Iterate(NamedTuple):
    factors: tuple[Doubles, Doubles]
    loss: float


class Likelihood:
    """F and its gradients, each in one pass over the answers."""

    def __init__(self, answers: Answers, link: Link, workers: Workers) -> None:
        self.answers, self.link, self.workers = answers, link, workers
        ends, signed = (answers.rows, answers.cols), answers.signs * answers.weights
        self._sides = []
        for axis, size in enumerate(answers.shape):
            groups, order = group(ends[axis], ends[1 - axis], size)
            self._sides.append((*groups, signed[order]))

    def table(self) -> Any:
        """Each answer's sign times its weight, compressed along the longer side, repeats apart."""
        rows, cols = shape = self.answers.shape
        axis, form = (1, sparse.csc_array) if rows < cols else (0, sparse.csr_array)
        starts, partners, signed = self._sides[axis]
        return form((signed, partners, starts), shape, copy=True)

    def loss(self, axis: int, own: Doubles, other: Doubles) -> float:
        """F, where `own` is the factor of this axis."""
        return self._sweep(axis, own, other, _NO_GRADIENT)

    def loss_and_gradient(self, axis: int, own: Doubles, other: Doubles) -> tuple[float, Doubles]:
        gradient = np.zeros_like(own)
        return self._sweep(axis, own, other, gradient), gradient

    def _sweep(self, axis: int, own: Doubles, other: Doubles, gradient: Doubles) -> float:
        side, losses, rank = self._sides[axis], np.empty(len(own)), own.shape[1]
        given = *side, _cubics(self.link), (0,) * rank, own, other
        self.workers.balanced(_add_losses, side[0] * (60 + 4 * rank), *given, losses, gradient)
        return float(losses.sum())


def start(likelihood: Likelihood, rank: int, bound: float, seed: int) -> tuple[Doubles, Doubles]:
    """The leading singular vectors of the weighted answers, scaled to half the bound."""
    table, rng = likelihood.table(), np.random.default_rng(seed)
    left, right = leading(table, min(rank, *table.shape), rng, likelihood.workers).factors()
    scale = math.sqrt(bound / 2 / (largest_score(left, right) or 1))
    return np.ascontiguousarray(scale * left), np.ascontiguousarray(scale * right)


def minimise(
    likelihood: Likelihood, factors: tuple[Doubles, Doubles], bound: float, first: int, sweeps: int
) -> Iterate:
    """The best iterate, once F has settled, has long set no record, or the sweeps are spent."""
    recent: deque[float] = deque(maxlen=3)
    best, best_turn = Iterate(factors, math.inf), 0
    for turn, now in enumerate(iterates(likelihood, factors, bound, first)):
        recent.append(now.loss)
        if now.loss < best.loss:
            best, best_turn = now, turn
        settled = turn >= 2 and abs(recent[0] - now.loss) <= _SETTLED * now.loss
        if settled or turn >= 2 * min(sweeps, best_turn // 2 + _PATIENCE):
            break
    return best


def iterates(
    likelihood: Likelihood, factors: tuple[Doubles, Doubles], bound: float, first: int
) -> Iterator[Iterate]:
    """The start, and then the factors after each step, for ever. Axis `first` moves first."""
    answers, pair, axis = likelihood.answers, list(factors), first
    cells = Measured.merge(answers.shape, answers.rows, answers.cols, answers.weights)
    steepest = _CURVATURE[likelihood.link] * (cells.means * cells.counts).max()
    recent: deque[float] = deque(maxlen=_MEMORY)
    earlier: dict[int, tuple[Doubles, Doubles]] = {}
    while True:
        own, other = pair[axis], pair[1 - axis]
        loss, gradient = likelihood.loss_and_gradient(axis, own, other)
        yield Iterate((pair[0], pair[1]), loss)
        recent.append(loss)

        was, its_gradient = earlier.get(axis, (own, gradient))
        earlier[axis], moved = (own, gradient), own - was
        if (bend := float(np.vdot(moved, gradient - its_gradient))) > 0:
            length = float(np.vdot(moved, moved)) / bend
        else:
            curvature = steepest * np.linalg.eigvalsh(other.T @ other).max(initial=0)
            length = 1 / max(curvature, 1 / _LONGEST)
        length, slope = min(max(length, _SHORTEST), _LONGEST), np.vdot(gradient, gradient)
        while length >= _SHORTEST:
            trial = own - length * gradient
            if likelihood.loss(axis, trial, other) <= max(recent) - _SUFFICIENT * length * slope:
                pair[axis] = trial
                break
            length /= 2

        if (largest := largest_score(pair[0], pair[1], bound)) > bound:
            pair = [factor * math.sqrt(bound / largest) for factor in pair]
        axis = 1 - axis


def largest_score(left: Doubles, right: Doubles, floor: float = 0) -> float:
    """``max(floor, abs(left @ right.T).max())``, skipping the lines too short to matter."""
    if len(left) * len(right) <= _FEW_SCORES:
        return float(np.abs(left @ right.T).max(initial=floor))
    left_lengths, right_lengths = (np.sqrt(np.einsum("ik,ik->i", x, x)) for x in (left, right))
    largest = max(
        floor,
        np.abs(right @ left[left_lengths.argmax()]).max(),
        np.abs(left @ right[right_lengths.argmax()]).max(),
    )
    left = left[left_lengths * right_lengths.max() > largest]
    right = right[right_lengths * left_lengths.max() > largest]
    for block in blocks(0, len(left), len(right)):
        largest = np.abs(left[block] @ right.T).max(initial=largest)
    return float(largest)


@functools.cache
def _cubics(link: Link) -> Doubles:
    """Hermite's cubic through -log f on each piece: off by under 1e-10, and faster than `exp`."""
    z = np.arange(-_REACH * _PIECES, _REACH * _PIECES + 2) / _PIECES
    if link == "logistic":
        values, slopes = -special.log_expit(z), -special.expit(-z)
    else:
        values = -special.log_ndtr(z)
        slopes = -np.exp(values - z**2 / 2) / math.sqrt(2 * math.pi)
    rise, near, far = np.diff(values), slopes[:-1] / _PIECES, slopes[1:] / _PIECES
    cubics = np.column_stack([values[:-1], near, 3 * rise - 2 * near - far, near + far - 2 * rise])
    return np.where(np.abs(cubics) > 1e-100, cubics, 0)  # subnormal numbers are slow


@summing_kernel
def _add_losses(
    start: int,
    stop: int,
    starts: Ints,
    partners: Positions,
    signed_weights: Doubles,
    cubics: Doubles,
    places: tuple[int, ...],
    own: Doubles,
    other: Doubles,
    losses: Doubles,
    gradient: Doubles,
) -> None:
    """Each line's share of F and, unless `gradient` is empty, its line of the gradient.

    `places` only has the rank for its length, which is then a constant when this is compiled.
    """
    rank = len(places)
    for i in range(start, stop):
        loss = 0.0
        for t in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            j, weight, score = np.uint32(partners[t]), signed_weights[t], 0.0
            for k in range(rank):
                score += own[i, k] * other[j, k]
            place = (math.copysign(1.0, weight) * score + _REACH) * _PIECES
            inside = min(max(place, 0.0), 2.0 * _REACH * _PIECES)
            piece = np.uint32(inside)
            x, a, b, c = inside - piece, cubics[piece, 1], cubics[piece, 2], cubics[piece, 3]
            slope = a + x * (2 * b + 3 * x * c)
            value = cubics[piece, 0] + x * (a + x * (b + x * c)) + slope * (place - inside)
            loss += abs(weight) * value
            if len(gradient):
                for k in range(rank):
                    gradient[i, k] += weight * slope * _PIECES * other[j, k]
        losses[i] = loss
