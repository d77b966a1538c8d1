"""What a row's or a column's own answers say against the model's estimate of its average.

Two things can be wrong with that estimate. The prior has drawn it toward the others', which matters
for a row unlike any before it. And cells that the model chose may not show where the model errs,
which cells drawn at random do.
"""

from typing import NamedTuple

import numpy as np

from askfill.bayes.filtering.matching import LEAST_LEFT, sites
from askfill.bayes.intervals import Moments
from askfill.bayes.posterior import Posterior
from askfill.bayes.uses.grid import fresh_moments
from askfill.core.arrays import Doubles, Flags, Floats, Ints, Positions
from askfill.core.sparse import sums_by
from askfill.core.threads import Workers

# In standard errors: a mean residual beyond the first widens an interval, and beyond the second it
# moves the estimate too. Few draws are noisy, and a lower bar would cost more than it mends.
_SUSPECTED, _SHOWN = 1.5, 3.0
# A misfit too small for the draws to show still costs about this share of a standard error. It was
# set on generated exams, for rows that are strong in a subject that the model does not know of.
_CHOSEN = 0.2
# Leaving out an answer that has more than this share in its own estimate magnifies every error.
_MOST_LEVERAGE = 0.5


class Residuals(NamedTuple):
    """What each answer says of its latent value, and how far it `misses` what the others expect.

    The misses, and their variances, are in the user's units.
    """

    pulls: Doubles
    precisions: Doubles
    misses: Floats
    variances: Floats
    are_checks: Flags  # False where the answer all but decides its own estimate


def left_out(moments: Moments, lows: Floats, highs: Floats) -> tuple[Doubles, Doubles, Moments]:
    """Learned answers' pulls and precisions, and each one's moments as the others have them."""
    learned, rest = moments.linear + moments.effects, moments.noise + moments.cross
    pulls, precisions = sites(lows - moments.mean, highs - moments.mean, learned, rest)
    before = learned / np.maximum(1 - learned * precisions, LEAST_LEFT)
    mean, none = moments.mean - pulls * before, np.zeros(len(pulls))
    return pulls, precisions, moments._replace(mean=mean, linear=before, effects=none)


def residuals_of(
    posterior: Posterior, rows: Positions, cols: Positions, values: Doubles, workers: Workers
) -> Residuals:
    """Of answers that the posterior has learned."""
    lows, highs = posterior.brackets(values, cols)
    moments = fresh_moments(posterior, rows, cols, workers)
    pulls, precisions, others = left_out(moments, lows, highs)
    light = (moments.linear + moments.effects) * precisions < _MOST_LEVERAGE
    mean, variance, levels = others.mean, others.variance, posterior.levels
    if levels is None:
        scales = posterior.scaling.at(cols)[1]
        return Residuals(pulls, precisions, (lows - mean) * scales, variance * scales**2, light)
    worth = levels.codes(values) if levels.binary else values
    misses = worth - levels.expected(mean, variance)
    return Residuals(pulls, precisions, misses, levels.response(mean, variance)[1], light)


def widening(owners: Ints, draw_chances: Doubles, count: int) -> Doubles:
    """What each owner's standard error is multiplied by, for the cells that the model chose."""
    chosen = sums_by(owners, (draw_chances == 0) * 1.0, count)
    return 1 + _CHOSEN * chosen / np.maximum(np.bincount(owners, minlength=count), 1)


def mean_misses(
    residuals: Residuals, owners: Ints, draw_chances: Doubles, count: int
) -> tuple[Doubles, Doubles, Doubles]:
    """For each of `count` owners, the model's mean error on cells like those drawn at random.

    A draw counts by the inverse of its chance. A mean that luck would explain is shrunk to zero,
    and one far beyond luck is left whole. Returns the error that is shown, the larger one that is
    suspected, and the variance that correcting by the first adds.
    """
    weights = np.divide(
        1, draw_chances, out=np.zeros(len(owners)), where=(draw_chances > 0) & residuals.are_checks
    )
    weights /= np.maximum(sums_by(owners, weights, count), 1e-300)[owners]
    means = sums_by(owners, weights * residuals.misses, count)
    luck = sums_by(owners, weights**2 * residuals.variances, count)
    doubt = luck / np.maximum(means**2, np.maximum(luck, 1e-300))
    shown, suspected = (np.maximum(1 - (bar**2 * doubt) ** 2, 0) for bar in (_SHOWN, _SUSPECTED))
    return shown * means, suspected * means, shown * luck
