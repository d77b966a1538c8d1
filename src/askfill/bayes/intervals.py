"""From the moments of a latent value to an estimate and an interval in the user's units."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

from askfill.bayes.filtering.filter import Outcome
from askfill.bayes.values.levels import Levels
from askfill.bayes.values.scaling import Scaling
from askfill.core.arrays import Doubles, Floats, Positions
from askfill.core.kernels import kernel

# Doubt about a variance, as its relative variance, at which quantiles are tabulated.
_MOST_DOUBT = 2.0
_DOUBTS = np.linspace(0, _MOST_DOUBT, 41)
# In standard deviations; see `Posterior.plausible`.
_LEEWAY = 4


class Moments(NamedTuple):
    """Cells' latent means, and the parts of their variances, as the filter has them."""

    mean: Doubles
    linear: Doubles
    cross: Doubles
    effects: Doubles
    noise: Doubles

    @classmethod
    def of(cls, out: Outcome, noise: Doubles) -> "Moments":
        return cls(out.score + out.effect, out.linear, out.cross, out.effect_variance, noise)

    @property
    def unsure(self) -> Doubles:
        """The variance of the latent value without its noise."""
        return self.linear + self.cross + self.effects

    @property
    def variance(self) -> Doubles:
        return self.unsure + self.noise


class Prediction(NamedTuple):
    estimate: Floats
    lower: Floats
    upper: Floats


def predict_numbers(
    scaling: Scaling,
    cols: Positions,
    moments: Moments,
    doubt: Floats,
    level: float,
    plausible: tuple[float, float],
) -> Prediction:
    """The interval holds a fresh measurement. A mean that is not `plausible` is moved."""
    figures, widening = np.empty((3, len(cols))), scaling.widening(cols, (1 + level) / 2)
    _intervals(*moments, doubt, _quantiles(level), widening, *plausible, figures)
    scaling.restore(figures, cols)
    return Prediction(figures[0], figures[1], figures[2])


def predict_levels(levels: Levels, moments: Moments, doubt: Floats, level: float) -> Prediction:
    """The interval holds a fresh rating, or the chance of right."""
    mean, unsure = moments.mean, moments.unsure
    variance = unsure + moments.noise
    if levels.binary:
        reach = ndtri((1 + level) / 2) * np.sqrt(unsure)
        estimate, lower, upper = levels.expected(
            np.array([mean, mean - reach, mean + reach]),
            np.array([variance, moments.noise, moments.noise]),
        )
        return Prediction(estimate, np.minimum(lower, estimate), np.maximum(upper, estimate))
    estimate, figures = levels.expected(mean, variance), np.empty((3, len(mean)))
    widening = np.sqrt(levels.response(mean, variance)[1] / variance)
    _intervals(estimate, *moments[1:], doubt, _quantiles(level), widening, -np.inf, np.inf, figures)
    return Prediction(estimate, *figures[1:].clip(*levels.values[[0, -1]]))


def chance_below(ahead: Floats, moments: Moments, doubt: Floats) -> Doubles:
    """The chance of an error below `ahead` standard deviations, by the intervals' own law."""
    freedom, scale = _student(doubt * (moments.noise / moments.variance) ** 2)
    return np.asarray(stdtr(freedom, ahead / scale))


def _student(doubt: Floats) -> tuple[Floats, Floats]:
    """The degrees of freedom, and the scale that gives a variance of 1."""
    freedom = 2 + 2 / np.clip(doubt, 1e-9, _MOST_DOUBT)
    return freedom, np.sqrt(1 - 2 / freedom)


@lru_cache(maxsize=16)
def _quantiles(level: float) -> Doubles:
    freedom, scale = _student(_DOUBTS)
    return np.asarray(stdtrit(freedom, (1 + level) / 2) * scale)


@kernel
def _intervals(
    mean: Floats,
    linear: Doubles,
    cross: Doubles,
    effects: Doubles,
    noise: Doubles,
    doubt: Floats,
    quantiles: Doubles,
    widening: Floats,
    least: float,
    most: float,
    out: Doubles,
) -> None:
    """Student's intervals, with tails as heavy as the doubt about the noise makes them."""
    last = len(quantiles) - 1
    for n in range(len(mean)):
        unsure = linear[n] + cross[n] + effects[n]
        variance, leeway = unsure + noise[n], _LEEWAY * math.sqrt(unsure)
        mean[n] += min(max(min(max(mean[n], least), most) - mean[n], -leeway), leeway)
        place = doubt[n] * (noise[n] / variance) ** 2 * (last / _MOST_DOUBT)
        k = int(place) if 0 <= place < last else last - 1
        quantile = quantiles[k] + min(place - k, 1) * (quantiles[k + 1] - quantiles[k])
        reach = quantile * math.sqrt(variance) * widening[n]
        out[0, n], out[1, n], out[2, n] = mean[n], mean[n] - reach, mean[n] + reach
