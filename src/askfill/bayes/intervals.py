"""From the moments of a latent value to an estimate and an interval in the user's units."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

from askfill.bayes.filtering.filter import Outcome
from askfill.bayes.values.levels import Levels
from askfill.bayes.values.scaling import Scaling
from askfill.core.arrays import Doubles, Floats, Positions

# Doubt about a variance, as its relative variance, at which quantiles are tabulated.
_DOUBTS = np.linspace(0, 2, 41)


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
    scaling: Scaling, cols: Positions, moments: Moments, doubt: Floats, level: float
) -> Prediction:
    """The interval holds a fresh measurement."""
    reach = _reach(moments, doubt, level) * scaling.widening(cols, (1 + level) / 2)
    mean = moments.mean
    return Prediction(*scaling.restore(np.array([mean, mean - reach, mean + reach]), cols))


def predict_levels(levels: Levels, moments: Moments, doubt: Floats, level: float) -> Prediction:
    """The interval holds a fresh rating, or the chance of right."""
    mean, variance = moments.mean, moments.variance
    estimate, ways = levels.expected(mean, variance), np.array([[-1], [1]])
    if not levels.binary:
        reach = _reach(moments, doubt, level) * np.sqrt(
            levels.response(mean, variance)[1] / variance
        )
        return Prediction(estimate, *np.clip(estimate + ways * reach, *levels.values[[0, -1]]))
    reach = ndtri((1 + level) / 2) * np.sqrt(moments.unsure)
    lower, upper = levels.expected(mean + ways * reach, moments.noise)
    return Prediction(estimate, np.minimum(lower, estimate), np.maximum(upper, estimate))


def chance_below(ahead: Floats, moments: Moments, doubt: Floats) -> Doubles:
    """The chance of an error below `ahead` standard deviations, by the intervals' own law."""
    freedom, scale = _student(_whole_doubt(doubt, moments.noise, moments.variance))
    return np.asarray(stdtr(freedom, ahead / scale))


def _reach(moments: Moments, doubt: Floats, level: float) -> Floats:
    """Half of Student's interval, with tails as heavy as the doubt about the noise makes them."""
    variance = moments.variance
    quantiles = np.interp(_whole_doubt(doubt, moments.noise, variance), _DOUBTS, _quantiles(level))
    return np.asarray(quantiles * np.sqrt(variance))


def _whole_doubt(doubt: Floats, noise: Floats, variance: Floats) -> Floats:
    """The doubt about the whole variance, from that about the noise."""
    return doubt * (noise / variance) ** 2


def _student(doubt: Floats) -> tuple[Floats, Floats]:
    """The degrees of freedom, and the scale that gives a variance of 1."""
    freedom = 2 + 2 / np.clip(doubt, 1e-9, _DOUBTS[-1])
    return freedom, np.sqrt(1 - 2 / freedom)


@lru_cache(maxsize=16)
def _quantiles(level: float) -> Doubles:
    freedom, scale = _student(_DOUBTS)
    return np.asarray(stdtrit(freedom, (1 + level) / 2) * scale)
