"""Alternating least squares by conjugate gradients, which every factorising completer shares.

    minimise  sum_t w_t (y_t - u_i . v_j)^2  +  a quadratic penalty on U  +  one on V

Each turn improves one factor with the other fixed, by a few conjugate-gradient steps that are
preconditioned by the diagonal (Rao et al., NIPS 2015, section 3). A step is one pass over the
observations, at ``2 * rank`` multiply-adds each. A side with features F has ``U = F P``, and P is
what is fitted and penalised.

With biases, a row's line starts (bias, 1) and a column's (1, bias), and the ones stay fixed. A bias
is then each id's own, plus a linear term in any features.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Mapping
from functools import partial
from itertools import islice
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from askfill.completers.factors import FactorCompletion, Sample, in_lanes
from askfill.completers.search import Ladder, Settings, descend, first_settings, has_choice
from askfill.completers.smoothing import EvenGraph
from askfill.core.arrays import Flags, Floats, Ints, Positions
from askfill.core.conjugate import conjugate_steps
from askfill.core.kernels import aligned_zeros, kernel
from askfill.core.lanes import LANES, load, padded, splat, store, total
from askfill.core.products import SparseRows
from askfill.core.sparse import group, sums_by
from askfill.core.threads import Workers

Pair: TypeAlias = tuple[Floats, Floats]

_NO_TARGETS = np.zeros(0, np.float32)
_STEPS, _STEPS_WITH_FEATURES = 2, 5
# A fit ends when a sweep gains less than this share of the squared error, or at the cap.
_TRIAL_GAIN, _TRIAL_SWEEPS = 5e-3, 10
_FINAL_GAIN, _FINAL_SWEEPS = 1e-3, 100
# The root mean square of a factor that starts afresh.
_SEED_SIZE = 0.03
# On standardised ratings the best ridge lies near the first, and that of the biases the second.
_USUAL_RIDGE, _BIAS_RIDGE = 16.0, 3.0


class Penalty(NamedTuple):
    """``tr(P' P ridge) + tr(P' L P S)`` for a side's parameters P, where `smoothing` is (L, S).

    A diagonal ridge or S is given as a vector.
    """

    ridge: Floats
    smoothing: tuple[EvenGraph, Floats] | None = None

    def times(self, parameters: Floats, out: Floats, spare: Floats, workers: Workers) -> None:
        _times(parameters, self.ridge, out)
        if self.smoothing is not None:
            graph, mixture = self.smoothing
            graph.rows.add_product(_times(parameters, mixture, spare), out, workers)

    def diagonal(self) -> list[tuple[Floats | float, Floats]]:
        """Pairs whose outer products add up to it."""
        if self.smoothing is None:
            return [(1, _diagonal(self.ridge))]
        graph, mixture = self.smoothing
        return [(1, _diagonal(self.ridge)), (graph.degrees, _diagonal(mixture))]


Penaliser: TypeAlias = Callable[[Settings, int, Floats], Penalty]
"""From the settings, an axis and the other side's factors to this side's penalty."""


class _Side(NamedTuple):
    """One side's observations, id after id, and how its parameters make its factors.

    Attributes
    ----------
    features
        F, if there are any. With biases, a feature for each id follows them.
    free, ones
        1 for each parameter that is fitted, and for each that stays at 1.
    work
        Room for four sets of parameters, and then for two of factors if there are features.
    """

    starts: Ints
    partners: Positions
    order: Ints
    targets: Floats
    features: SparseRows | None
    free: Floats
    ones: Floats
    work: tuple[Floats, Floats]


class Factorisation:
    """A sample's weighted least squares. Its parameters come in a `Pair`, and are never changed."""

    def __init__(
        self,
        sample: Sample,
        rank: int,
        seed: int,
        workers: Workers,
        *,
        biases: bool = True,
        features: tuple[Any, Any] = (None, None),
    ) -> None:
        self._sample, self._workers, self._seed = sample, workers, seed
        # A line holds any bias and 1, then the factors from `_first` to `_stop`, then padding.
        self._first = 2 * biases
        self._stop = self._first + min(rank, *sample.shape)
        self._width = padded(self._stop)
        ends, targets = (sample.rows, sample.cols), sample.values.astype(np.float32)
        self._sides = []
        for axis, size in enumerate(sample.shape):
            (starts, partners), order = group(ends[axis], ends[1 - axis], size)
            design = self._design(axis, features[axis])
            lines = 0 if features[axis] is None else size
            work = aligned_zeros(4, *design[1].shape), aligned_zeros(2, lines, self._width)
            self._sides.append(_Side(starts, partners, order, targets[order], *design, work))
        # For each side: the lines' weights, each id's total, and each parameter line's.
        self._weights: list[Floats] = []
        self._totals: list[Floats] = []
        self._parameter_totals: list[Floats] = []

    def weighted(self, weights: Floats | Ints) -> Factorisation:
        """This problem with a weight for each line, scaled so that those in use average 1."""
        weights = weights.astype(np.float32)
        weights *= np.count_nonzero(weights) / weights.sum()
        other = copy.copy(self)
        other._weights = [weights[side.order] for side in self._sides]
        other._totals = [np.zeros(size, np.float32) for size in self._sample.shape]
        other._parameter_totals = other._totals.copy()
        for axis, side in enumerate(self._sides):
            sizes, totals = np.diff(side.starts), other._totals[axis]
            totals[sizes > 0] = np.add.reduceat(other._weights[axis], side.starts[:-1][sizes > 0])
            if side.features is not None:
                starts, cols, values = side.features
                terms = totals.repeat(np.diff(starts)) * values**2
                other._parameter_totals[axis] = sums_by(cols, terms, len(side.free))
        return other

    def ridges(self) -> Ladder:
        """Ridges to search, from one too weak to wipe out the factors of a small table."""
        longest = max(int(np.diff(side.starts).max()) for side in self._sides)
        start = min(_USUAL_RIDGE, math.sqrt(longest) / 2)
        return Ladder([start * 2 ** (-k / 2) for k in range(-16, 31)], 16)

    def ridge(self, strength: float) -> Floats:
        """A `Penalty.ridge`. Biases keep a light one when the factors need a heavy one."""
        strengths = np.full(self._width, strength, np.float32)
        strengths[: self._first] = min(strength, _BIAS_RIDGE)
        return strengths

    def ridge_only(self, settings: Settings, axis: int, other: Floats) -> Penalty:
        """The `Penaliser` that is only a ridge."""
        return Penalty(self.ridge(settings["penalty"]))

    def start(self) -> Pair:
        """Zero but for the ones. `improve` draws the first factors."""
        return self._sides[0].ones, self._sides[1].ones

    def factors(self, axis: int, parameters: Floats) -> Floats:
        """A line for each id of a side."""
        if (features := self._sides[axis].features) is None:
            return parameters
        lines = aligned_zeros(self._sample.shape[axis], self._width)
        features.add_product(parameters, lines, self._workers)
        return lines

    def settle(self, pair: Pair, penaliser: Penaliser, settings: Settings) -> Pair:
        """Like `improve`, but for as long as a final fit deserves."""
        return self.improve(pair, penaliser, settings, _FINAL_GAIN, _FINAL_SWEEPS)

    def improve(
        self,
        pair: Pair,
        penaliser: Penaliser,
        settings: Settings,
        least_gain: float = _TRIAL_GAIN,
        most: int = _TRIAL_SWEEPS,
    ) -> Pair:
        """Sweep until little is gained."""
        parameters = [in_lanes(pair[0]), self._revived(in_lanes(pair[1]))]
        floor = 1e-8 * len(self._sample.values)  # what single precision cannot resolve
        for _ in range(most):
            gained = 0.0
            for axis in (0, 1):
                other = self.factors(1 - axis, parameters[1 - axis])
                penalty = penaliser(settings, axis, other)
                gain, error = self._turn(axis, parameters[axis], other, penalty)
                gained += gain
            if gained <= least_gain * (error + floor):
                break
        return parameters[0], parameters[1]

    def error(self, pair: Pair, held: Sample) -> float:
        """The mean squared error on some lines."""
        left, right = self.factors(0, pair[0]), self.factors(1, pair[1])
        residuals = held.residuals(left, right, self._workers)
        return float(residuals @ residuals) / len(residuals)

    def completion(self, pair: Pair) -> FactorCompletion:
        """An id beyond the table has zero parameters, or else average features."""
        left, right = (self.factors(axis, pair[axis])[:, : self._stop] for axis in (0, 1))
        unknown = np.zeros((2, self._stop))
        for axis, lines in enumerate((left, right)):
            if self._sides[axis].features is not None:
                unknown[axis] = lines.mean(axis=0)
            elif self._first:
                unknown[axis, 1 - axis] = 1
        return FactorCompletion.of(left, right, self._sample.scale, (unknown[0], unknown[1]))

    def tuned(
        self,
        weights: Floats | Ints | Callable[[Settings], Floats],
        held: Flags,
        ladders: Mapping[str, Ladder],
        penaliser: Penaliser,
    ) -> tuple[Settings, Pair]:
        """The settings that best predict the `held` lines from the others, and that fit.

        The lines' weights may be a function of the settings.
        """
        if not (held.any() and has_choice(ladders)):
            return first_settings(ladders), self.start()
        validation = self._sample.where(held)
        fixed = self if callable(weights) else self.weighted(weights * ~held)

        def trial(settings: Settings, start: Pair) -> tuple[float, Pair]:
            rest = self.weighted(weights(settings) * ~held) if callable(weights) else fixed
            pair = rest.improve(start, penaliser, settings)
            return self.error(pair, validation), pair

        return descend(ladders, trial, self.start())

    def _design(self, axis: int, features: Any) -> tuple[SparseRows | None, Floats, Floats]:
        size = self._sample.shape[axis]
        free = np.zeros((size if features is None else features.shape[1], self._width), np.float32)
        free[:, self._first : self._stop] = 1
        if self._first and features is not None:
            features = sparse.hstack([features, sparse.eye_array(size, format="csr")])
            free = np.pad(free, ((0, size), (0, 0)))
        ones = np.zeros_like(free)
        if self._first:
            free[:, axis] = ones[-size:, 1 - axis] = 1
        return None if features is None else SparseRows.of(features.astype(np.float32)), free, ones

    def _revived(self, parameters: Floats) -> Floats:
        """Draw afresh, in place, the factors that have died out, since zero is a fixed point."""
        free = self._sides[1].free
        sizes = np.einsum("ik,ik->k", parameters, parameters)
        dead = sizes < free.sum(axis=0) * (_SEED_SIZE / 10) ** 2
        dead[: self._first] = False
        if dead.any():
            drawn = np.random.default_rng(self._seed).normal(0, _SEED_SIZE, free.shape)
            parameters[:, dead] = (free * drawn)[:, dead]
        return parameters

    def _turn(
        self, axis: int, parameters: Floats, other: Floats, penalty: Penalty
    ) -> tuple[float, float]:
        """Improve one side in place. Returns the objective's fall, and the squared error before."""
        side, weights, workers = self._sides[axis], self._weights[axis], self._workers
        spent = side.starts * (4 * self._width)
        errors = np.empty(self._sample.shape[axis], np.float32)

        (slope, image, spare, inverses), by_id = side.work
        lines = side.starts, side.partners, weights

        def gradient(point: Floats, out: Floats = image, targets: Floats = _NO_TARGETS) -> Floats:
            penalty.times(point, out, spare, workers)
            own, sums = point, out
            if side.features is not None:
                by_id.fill(0)
                own, sums = by_id
                side.features.add_product(point, own, workers)
            workers.balanced(_pull, spent, *lines, targets, other, own, sums, errors)
            if side.features is not None:
                side.features.add_transposed_product(sums, out)
            return out

        gradient(parameters, slope, side.targets)
        error = float(errors.sum(dtype=float))
        self._invert(axis, other, penalty, inverses)
        precondition = partial(np.multiply, inverses, out=image)
        steps = conjugate_steps(gradient, precondition, parameters, slope)
        return sum(islice(steps, _STEPS if side.features is None else _STEPS_WITH_FEATURES)), error

    def _invert(self, axis: int, other: Floats, penalty: Penalty, out: Floats) -> None:
        """The inverses of nearly the Hessian's diagonal; zero on the places that stay fixed."""
        free, theirs = self._sides[axis].free, self._totals[1 - axis]
        squares = theirs @ np.square(other) / theirs.sum()
        terms = [
            (self._parameter_totals[axis], squares),
            *penalty.diagonal(),
            (1e-12, np.ones(self._width)),
        ]
        by_id, by_factor = (np.empty((len(terms), size), np.float32) for size in free.shape)
        for k, term in enumerate(terms):
            by_id[k], by_factor[k] = term
        np.divide(free, np.matmul(by_id.T, by_factor, out=out), out=out)


def _times(lines: Floats, matrix: Floats, out: Floats) -> Floats:
    (np.multiply if matrix.ndim == 1 else np.matmul)(lines, matrix, out=out)
    return out


def _diagonal(matrix: Floats) -> Floats:
    return matrix if matrix.ndim == 1 else matrix.diagonal()


@kernel
def _pull(
    start: int,
    stop: int,
    starts: Ints,
    partners: Positions,
    weights: Floats,
    targets: Floats,
    other: Floats,
    own: Floats,
    sums: Floats,
    errors: Floats,
) -> None:
    """For each line u of `own`, add up ``w r v`` and ``w r^2``, where ``r = u . v - y``.

    Without targets y is 0, which gives the Hessian's product with `own`. Four observations go in
    step, so that no sum waits for another; a short last four is made up with zero weights.
    """
    width, zero = own.shape[1], np.float32(0)
    for i in range(start, stop):
        last, error = starts[i + 1] - 1, zero
        for t in range(starts[i], last + 1, 4):
            t0, t1 = np.uint64(t), np.uint64(min(t + 1, last))
            t2, t3 = np.uint64(min(t + 2, last)), np.uint64(min(t + 3, last))
            j0, j1, j2, j3 = partners[t0], partners[t1], partners[t2], partners[t3]
            s0 = s1 = s2 = s3 = splat(0)
            for k in range(0, width, LANES):
                u = load(own, (i, k))
                s0 += u * load(other, (j0, k))
                s1 += u * load(other, (j1, k))
                s2 += u * load(other, (j2, k))
                s3 += u * load(other, (j3, k))
            r0, r1, r2, r3 = total(s0), total(s1), total(s2), total(s3)
            w0, w1 = weights[t0], weights[t1] if t + 1 <= last else zero
            w2, w3 = weights[t2] if t + 2 <= last else zero, weights[t3] if t + 3 <= last else zero
            if len(targets):
                r0, r1 = r0 - targets[t0], r1 - targets[t1]
                r2, r3 = r2 - targets[t2], r3 - targets[t3]
                error += w0 * r0 * r0 + w1 * r1 * r1 + w2 * r2 * r2 + w3 * r3 * r3
            s0, s1, s2, s3 = splat(w0 * r0), splat(w1 * r1), splat(w2 * r2), splat(w3 * r3)
            for k in range(0, width, LANES):
                pull = s0 * load(other, (j0, k)) + s1 * load(other, (j1, k))
                pull += s2 * load(other, (j2, k)) + s3 * load(other, (j3, k))
                store(sums, (i, k), load(sums, (i, k)) + pull)
        errors[i] = error
