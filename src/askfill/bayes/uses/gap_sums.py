"""The error of the sum of a row's or a column's gaps, in closed form.

This is `askfill.bayes.uses.averages` where every slope is 1 and a row is only its vector. A sum
over a line's gaps is then one over all its cells, which the lines share, less one over its measured
cells. With c the cells' weights, the variance for row i is

    aim' S_i aim  +  <E w w', sum of c^2 S_j>  +  sum of c^2 noise,      aim = sum of c x

To spare a matrix product for each measured cell, every S_j is taken to be a multiple of their sum.
"""

from typing import NamedTuple

import numpy as np

from askfill.bayes.filtering.beliefs import Beliefs, regressors
from askfill.bayes.posterior import Posterior
from askfill.bayes.uses.averages import ROWS
from askfill.core.arrays import Doubles, Floats, Positions
from askfill.core.cells import Measured
from askfill.core.kernels import aligned_zeros, kernel
from askfill.core.sparse import Groups, group_with, sums_by
from askfill.core.steps import add_scaled, copy_line, dot, times, trace_of_product
from askfill.core.threads import Workers

# The size of a partner's covariance is as it bears on about this many lines.
_TYPICAL = 64
_W, _AIM, _PULLED, _REACH = (np.int64(line) for line in range(4))


class _Lines(NamedTuple):
    positions: Positions
    slots: Positions
    noise: Doubles
    means: Floats
    covariances: Floats


class _Partners(NamedTuple):
    """The whole other side. A partner's covariance is taken as its share of the `pooled` one."""

    slots: Positions
    weights: Doubles
    noise: Doubles
    shares: Doubles
    means: Floats
    pooled: Floats
    aim: Doubles
    noise_sum: float


def has_closed_form(posterior: Posterior) -> bool:
    return posterior.levels is None and not posterior.drifts and posterior.effects.groups is None


def gap_sums(
    posterior: Posterior,
    measured: Measured,
    side: int,
    chosen: tuple[Positions, Positions],
    workers: Workers,
) -> Doubles:
    """For each chosen line, of the sum of its gaps among the chosen partners, in the user's units.

    Returns its standard deviation, and how much further the line's own answers alone would take it.
    """
    own, others = (posterior.rows, posterior.cols)[:: 1 if side == ROWS else -1]
    cells, rates, positions = measured.cells, posterior.motion.rates, chosen[side]
    values = posterior.brackets(measured.means, cells.cols)[0]
    count = max(measured.shape[1 - side], chosen[1 - side][-1] + 1)  # new rows may be named
    scales, weights = posterior.scaling.at(chosen[1])[1], np.zeros(count)
    if side == ROWS:
        answers = cells.by_row(int(positions[-1]) + 1)
        unit = scales.max(keepdims=True)  # the kernel works partly in single precision
        weights[chosen[1]] = scales / unit
    else:
        answers, values = group_with(cells.cols, cells.rows, values, measured.shape[1], workers)
        unit, weights[chosen[0]] = scales, 1
    slots, width = own.slots_of(positions), own.means.shape[1]
    noise = own.noise[slots] * np.float64(rates.noise + rates.cell)
    lines = _Lines(positions, slots, noise, own.means, own.covariances)
    given = lines, _partners(others, weights, own), answers, values, posterior.plausible
    out = np.empty((2, len(slots)))

    def work_out(start: int, stop: int) -> None:
        _work_out(start, stop, *given, np.empty(width), aligned_zeros(4, width), out)

    workers.each(work_out, len(slots), 6 * width * (width + len(values) // len(answers.starts)))
    return np.asarray(out * unit)


def _partners(beliefs: Beliefs, weights: Doubles, lines: Beliefs) -> _Partners:
    slots, width = beliefs.slots_of(np.arange(len(weights), dtype=np.int32)), lines.means.shape[1]
    typical = slice(0, lines.used, lines.used // _TYPICAL + 1)
    moments, w = lines.covariances[typical].sum(axis=0), regressors(lines.means[typical])
    moments[0] = moments[:, 0] = 0
    moments += w.T @ w
    flat, squares = beliefs.covariances[: beliefs.used].reshape(beliefs.used, -1), weights**2
    sizes = (flat @ moments.ravel())[slots]
    pooled = (sums_by(slots, squares, len(flat)).astype(np.float32) @ flat).reshape(1, width, width)
    aim = sums_by(slots, weights, len(flat)) @ beliefs.means[: len(flat)]
    aim[0], noise = weights.sum(), beliefs.noise[slots].astype(float, copy=False)
    shares = sizes / (squares @ sizes)
    return _Partners(slots, weights, noise, shares, beliefs.means, pooled, aim, squares @ noise)


@kernel
def _work_out(
    start: int,
    stop: int,
    lines: _Lines,
    partners: _Partners,
    answers: Groups,
    values: Doubles,
    plausible: tuple[float, float],
    aim: Doubles,
    work: Floats,
    out: Doubles,
) -> None:
    first = np.int64(0)
    for n in range(start, stop):
        i, line = np.int64(lines.slots[n]), lines.positions[n]
        copy_line(work, _W, lines.means, i)
        work[_W, 0] = 1
        for k in range(len(aim)):
            aim[k], work[_PULLED, k] = partners.aim[k], 0
        cross = trace_of_product(lines.covariances, i, partners.pooled, first)
        weight, noise, share, pulls = partners.aim[0], partners.noise_sum, 1.0, 0.0
        for t in range(np.uint64(answers.starts[line]), np.uint64(answers.starts[line + 1])):
            p = np.uint32(answers.partners[t])
            j, c = np.int64(np.uint32(partners.slots[p])), partners.weights[p]
            for k in range(len(aim)):  # in double precision, since little may be left
                aim[k] -= c * partners.means[j, k]
            weight -= c
            noise -= c * c * partners.noise[p]
            share -= c * c * partners.shares[p]
            if plausible[0] <= values[t] <= plausible[1]:
                miss = values[t] - lines.means[i, 0] - dot(work, _W, partners.means, j)
                pull = miss / (lines.noise[n] * partners.noise[p] + cross * partners.shares[p])
                add_scaled(work, _PULLED, partners.means, j, pull)
                pulls += pull
        for k in range(len(aim)):
            work[_AIM, k] = aim[k]
        work[_AIM, 0], work[_PULLED, 0] = weight, pulls
        doubt = times(partners.pooled, first, work, _W, work, _REACH) + cross
        shared = times(lines.covariances, i, work, _AIM, work, _REACH)
        out[0, n] = np.sqrt(shared + max(share, 0.0) * doubt + max(noise, 0.0) * lines.noise[n])
        out[1, n] = dot(work, _REACH, work, _PULLED)
