"""The columns' biases again, now that the rows' state at each answer is known.

The static fit credits a question with whatever its students had learned by then. Here each answer
leaves a Gaussian site on its column's bias, as in expectation propagation, and the biases are drawn
around those of their class (the columns with the same groups), which has a spread of its own.
"""

import numpy as np

from askfill.bayes.filtering.beliefs import Beliefs, Priors
from askfill.bayes.filtering.effects import FIRST_GROUP_LAW
from askfill.bayes.filtering.filter import FORM, LEVEL, PRACTICE, Outcome
from askfill.bayes.filtering.history import Batch
from askfill.bayes.filtering.matching import LEAST_LEFT
from askfill.bayes.filtering.motion import Motion
from askfill.core.arrays import Doubles, Ints
from askfill.core.journal import Journal
from askfill.core.sparse import sums_by
from askfill.core.threads import Workers

# A class's spread leans on the common one as if that came from this many of its columns.
_POOLING = 20
_ROUNDS = 6
# The prior standard deviations of a group's own gain, in those of the noise, and of its own load.
_GAIN_SPREAD, _LOAD_SPREAD = 0.06, 0.18


class Difficulty:
    """Keeps `cols` and the answers' sites in step.

    Attributes
    ----------
    departures
        How each group's gain from practice, and the load of its effect, depart from the common.
    """

    def __init__(self, cols: Beliefs, priors: Priors, classes: Ints, groups: int) -> None:
        self._cols, self._classes = cols, classes
        prior, prior_means = priors.common.astype(float), priors.means
        slopes = np.linalg.pinv(prior[1:, 1:], 1e-6) @ prior[1:, 0]
        self._base = prior_means[:, 0] + (cols.means - prior_means)[:, 1:] @ slopes
        self._spreads = np.full(classes.max() + 1, max(prior[0, 0] - prior[0, 1:] @ slopes, 1e-8))
        self.departures = np.zeros((groups, 2))

    def refine(self, batch: Batch, motion: Motion, answers: Journal, workers: Workers) -> None:
        """From a pass over all the answers."""
        out = batch.filter(motion, workers)[0]
        added = self._move_departures(batch, out) if len(self.departures) else 0
        left = np.maximum(1 - out.firmness * batch.bias_variances, LEAST_LEFT)
        precisions = out.firmness / left
        if not precisions.any():  # a few right/wrong answers may all pass for guesses and slips
            return
        pulled = (out.pull + out.firmness * (batch.entries.design[:, 0] - added)) / left
        answers["precisions"][batch.lines], answers["pulled"][batch.lines] = precisions, pulled
        count = len(self._base)
        means, variances = self._pool(
            *(sums_by(batch.entries.cols, s, count) for s in (precisions, pulled))
        )
        covariances = self._cols.covariances
        stretch = np.sqrt(variances / covariances[:, 0, 0])[:, None]
        covariances[:, 0] *= stretch
        covariances[:, :, 0] *= stretch
        self._cols.means[:, 0] = means

    def _pool(self, precisions: Doubles, pulled: Doubles) -> tuple[Doubles, Doubles]:
        """The biases' posterior, with the classes' centres and spreads set by EM."""
        classes, measured = self._classes, precisions > 0
        pulled = pulled - precisions * self._base
        sizes = sums_by(classes, measured * 1.0)
        for _ in range(_ROUNDS):
            spreads = self._spreads[classes]
            kept = 1 / (1 + precisions * spreads)
            weights = sums_by(classes, precisions * kept)
            sums = sums_by(classes, pulled * kept)
            overall, firmness = sums.sum() / weights.sum(), 1 / self._spreads.mean()
            centres = ((sums + overall * firmness) / (weights + firmness))[classes]
            variances = spreads * kept
            offsets = variances * (pulled - precisions * centres)
            squares = sums_by(classes, (offsets**2 + variances) * measured)
            self._spreads = (squares + _POOLING * squares.sum() / sizes.sum()) / (sizes + _POOLING)
        return self._base + centres + offsets, variances

    def _move_departures(self, batch: Batch, out: Outcome) -> Doubles:
        """One Newton step for each group. Returns what it adds to an answer's group on average."""
        uses, count = batch.entries.uses, len(self.departures)
        self.departures = self.departures.copy()
        at = np.flatnonzero(uses.laws >= FIRST_GROUP_LAW)
        lines = np.repeat(np.arange(len(out.pull)), np.diff(uses.starts))[at]
        groups, traces, weights = uses.laws[at] - FIRST_GROUP_LAW, out.traces[at], uses.weights[at]
        pulls, firmness = out.pull[lines], out.firmness[lines]
        totals, added = sums_by(groups, firmness, count) + 1e-12, np.zeros(count)
        priors = _GAIN_SPREAD**2 * batch.entries.noise.mean(), _LOAD_SPREAD**2
        for k, term in enumerate((traces[:, PRACTICE], traces[:, LEVEL] + traces[:, FORM])):
            centres = sums_by(groups, firmness * term * weights, count) / totals
            term = term * weights - centres[groups]
            slope = sums_by(groups, pulls * term, count) - self.departures[:, k] / priors[k]
            move = slope / (sums_by(groups, firmness * term**2, count) + 1 / priors[k])
            self.departures[:, k] += move
            added += move * centres
        return sums_by(lines, added[groups] * weights, len(out.pull))
