"""New answers, learned in place at a cost that does not grow with the history."""

import numpy as np

from askfill.bayes.effects import NO_USES
from askfill.bayes.filter import Outcome, run_filter
from askfill.bayes.intervals import Moments
from askfill.bayes.posterior import Posterior
from askfill.core.arrays import Doubles, Flags, Positions
from askfill.core.sparse import Groups

# In standard deviations: beyond this, only a refit can tell a slip of the keyboard from a find.
_FARTHEST = 8.0


def admits(posterior: Posterior, values: Doubles, cols: Positions) -> Flags:
    """Which values the present likelihood and scaling can take."""
    if not len(posterior.measured):
        return np.zeros(len(values), bool)
    if posterior.levels is not None:
        known = posterior.levels.values
        return np.asarray(known.take(np.searchsorted(known, values), mode="clip") == values)
    (least, most), (lowest, highest) = posterior.plausible, posterior.scaling.limits
    with np.errstate(over="ignore"):
        standard, _ = posterior.brackets(values, cols)
    near = (min(least, -_FARTHEST) <= standard) & (standard <= max(most, _FARTHEST))
    return near & (lowest <= values) & (values <= highest)


def add_columns(posterior: Posterior, first: int, groups: Groups) -> None:
    """Start the columns from `first` on at the centres of their `groups`, where these are known."""
    posterior.effects.add_columns(first, groups)
    cols, centres = posterior.cols, posterior.group_centres
    known = groups.partners < len(centres)
    members = first + groups.owners()[known]
    if len(members):
        new = cols.slots_of(cols.separate(members))
        cols.means[new] = 0
        shares = 1 / np.bincount(members - first)[members - first]
        np.add.at(
            cols.means, cols.slots_of(members), centres[groups.partners[known]] * shares[:, None]
        )


def learn(
    posterior: Posterior, rows: Positions, cols: Positions, values: Doubles, times: Doubles | None
) -> Moments:
    """Learn admitted answers in the order given. Returns what was expected of each beforehand."""
    late = posterior.are_past(rows, times)
    posterior.rows.separate(rows)
    posterior.cols.separate(cols)
    entries, (lows, highs) = posterior.entries(rows, cols, times), posterior.brackets(values, cols)
    uses = entries.uses
    if uses is not NO_USES:
        uses = uses._replace(effects=posterior.effects.claim(uses.effects))
    entries = entries._replace(uses=uses, lows=lows, highs=highs, learn=np.ones(len(rows), bool))
    out = Outcome.blank(entries)
    run_filter(0, len(rows), entries, *posterior.state(), out)
    if posterior.history is not None and times is not None:
        posterior.now = float(np.maximum(posterior.now, times.max()))  # NaN stays NaN
        biases, variances = (
            posterior.cols.means[entries.cols, 0],
            posterior.cols.covariances[entries.cols, 0, 0],
        )
        precisions = out.firmness / (1 - out.firmness * variances)
        posterior.history.answers.add(
            rows=rows,
            cols=cols,
            times=times,
            lows=lows,
            highs=highs,
            pulls=out.pull,
            precisions=precisions,
            pulled=out.pull + precisions * biases,
        )
        if late.any():
            _filter_again(posterior, np.unique(rows[late]))
    return Moments(
        out.score + out.effect, out.linear, out.cross, out.effect_variance, entries.noise
    )


def _filter_again(posterior: Posterior, rows: Positions) -> None:
    """Go through some rows' answers in order of time, from their priors."""
    history, beliefs, effects = posterior.history, posterior.rows, posterior.effects
    assert history is not None
    batch = history.batch(history.answers.lines_of(rows), (beliefs, posterior.cols), effects)
    _, vectors, effects.states[effects.find(batch.keys)] = batch.filter(posterior.motion)
    slots = beliefs.slots_of(batch.rows)
    beliefs.means[slots], beliefs.covariances[slots] = vectors
