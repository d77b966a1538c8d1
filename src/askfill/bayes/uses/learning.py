"""New answers, learned in place at a cost that does not grow with the history."""

import math
from collections.abc import Callable
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from askfill.bayes.filtering.effects import NO_USES
from askfill.bayes.filtering.filter import Entries, Outcome, bound_filter, run_filter
from askfill.bayes.intervals import Moments
from askfill.bayes.posterior import Posterior
from askfill.core.arrays import Doubles, Flags, Floats, Positions
from askfill.core.sparse import Groups
from askfill.data.observations import Observations

# In standard deviations: beyond this, only a refit can tell a slip of the keyboard from a find.
_FARTHEST = 8.0


class _Kept(NamedTuple):
    """The filter, bound to one entry and to the beliefs' arrays, which move when they grow."""

    row_means: Floats
    col_means: Floats
    entries: Entries
    run: Callable[[], None]


# Apart from the posteriors, which get copied and pickled.
_KEPT = WeakKeyDictionary[Posterior, _Kept]()


def admits(
    posterior: Posterior, values: Doubles, cols: Positions, beyond: Doubles | None = None
) -> Flags:
    """Which answers the present likelihood and scaling can take."""
    scaling = posterior.scaling
    exact = np.ones(len(values), bool) if beyond is None else beyond == 0
    if not len(posterior.measured):
        return np.zeros(len(values), bool)
    if posterior.levels is not None:
        known = posterior.levels.values
        return np.asarray(
            exact & (known.take(np.searchsorted(known, values), mode="clip") == values)
        )
    (least, most), (lowest, highest) = posterior.plausible, scaling.limits
    with np.errstate(over="ignore"):
        standard, _ = posterior.brackets(values, cols)
    near = (min(least, -_FARTHEST) <= standard) & (standard <= max(most, _FARTHEST))
    if math.isinf(lowest) and math.isinf(highest):
        return near
    values = np.log(values) if scaling.logarithmic else values
    return np.asarray(near & exact & (lowest <= values) & (values <= highest))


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


def learn(posterior: Posterior, answers: Observations) -> Moments:
    """Learn admitted answers in the order given. Returns what was expected of each beforehand."""
    rows, cols, times = answers.rows, answers.cols, answers.times
    late = posterior.are_past(rows, times)
    posterior.rows.separate(rows)
    posterior.cols.separate(cols)
    entries = posterior.entries(rows, cols, times)
    lows, highs = posterior.brackets(answers.values, cols, answers.beyond)
    posterior.allow(lows)
    uses = entries.uses
    if uses is not NO_USES:
        uses = uses._replace(effects=posterior.effects.claim(uses.effects))
    entries = entries._replace(uses=uses, lows=lows, highs=highs, learn=np.ones(len(rows), bool))
    out = Outcome.blank(entries)
    run_filter(0, len(rows), entries, *posterior.state(), out)
    if posterior.history and posterior.timeline and times is not None:
        posterior.timeline.advance(rows, times)
        biases = posterior.cols.means[entries.cols, 0]
        variances = posterior.cols.covariances[entries.cols, 0, 0]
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
    return Moments.of(out, entries.noise)


def learn_one(posterior: Posterior, row: int, col: int, value: float) -> bool:
    """`learn` an answer that changes nothing but its row's and its column's vectors, if it is one.

    Making and typing the filter's arguments would take many times as long as the filter does.
    """
    rows, cols = posterior.rows, posterior.cols
    i, j, bounds = rows.own_slot(row), cols.own_slot(col), posterior.familiar(value, col)
    if i is None or j is None or bounds is None or not posterior.effects.are_none:
        return False
    kept = _KEPT.get(posterior)
    if kept is None or kept.row_means is not rows.means or kept.col_means is not cols.means:
        (row_slot, col_slot), (noise, lows, highs) = np.zeros((2, 1), np.int32), np.zeros((3, 1))
        learns = np.ones(1, bool)
        entries = Entries(row_slot, col_slot, noise, np.zeros(0), NO_USES, lows, highs, learns)
        run = bound_filter(entries, *posterior.state())
        kept = _KEPT[posterior] = _Kept(rows.means, cols.means, entries, run)
    entries = kept.entries
    entries.rows[0], entries.cols[0], (entries.lows[0], entries.highs[0]) = i, j, bounds
    entries.noise[0] = rows.noise.item(i) * cols.noise.item(j) * posterior.motion.rates.noise
    kept.run()
    return True


def _filter_again(posterior: Posterior, rows: Positions) -> None:
    """Go through some rows' answers in order of time, from their priors."""
    history, beliefs, effects = posterior.history, posterior.rows, posterior.effects
    assert history is not None
    batch = history.batch(history.answers.lines_of(rows), (beliefs, posterior.cols), effects)
    _, vectors, effects.states[effects.find(batch.keys)] = batch.filter(posterior.motion)
    slots = beliefs.slots_of(batch.rows)
    beliefs.means[slots], beliefs.covariances[slots] = vectors
