"""From the static fit to one that follows each row through time, group by group."""

import logging
from dataclasses import replace

import numpy as np

from askfill.bayes.difficulty import Difficulty
from askfill.bayes.effects import Effects
from askfill.bayes.history import Batch, History
from askfill.bayes.matching import sites
from askfill.bayes.posterior import Posterior
from askfill.bayes.rates import Rates, Search
from askfill.core.arrays import Doubles, Flags, Floats, Ints
from askfill.core.journal import Journal
from askfill.core.threads import Workers
from askfill.core.timeline import Timeline
from askfill.data.observations import Observations

log = logging.getLogger(__name__)


# Cells get effects of their own if this share of the answers repeat one.
_REPEATED = 0.005
# Drift is kept if it raises the log likelihood by this much, and by this much more an answer.
_EVIDENCE, _EVIDENCE_EACH = 3.0, 3e-4
# Half of the sampled rows have the last quarter of their answers forecast from a distance.
_DISTANT = 0.25
_LEAST_ROWS, _FIRST_STEPS, _ROUNDS = 30, 3, 2


def track(
    posterior: Posterior,
    row_prior: tuple[Floats, Floats],
    col_prior: Floats,
    data: Observations,
    sample_size: int,
    rng: np.random.Generator,
    workers: Workers,
) -> None:
    """Let the rows of a static posterior drift, in place, if the answers speak for that.

    `row_prior` holds the rows' prior means and the stretches of their covariance, and `col_prior`
    the columns' prior means.
    """
    groups, sides = posterior.effects.groups, (posterior.rows, posterior.cols)
    group_count = 0 if groups is None else int(groups.partners.max()) + 1
    effects = Effects(
        True, len(posterior.measured) < (1 - _REPEATED) * len(data), groups, group_count
    )
    history = _history(posterior, row_prior, data, rng, workers)
    answers = history.answers
    sample = history.batch(_sample(answers, sample_size, rng), sides, effects)
    gaps = np.diff(sample.entries.times)[np.diff(sample.entries.rows) == 0]
    if not len(gaps := gaps[gaps > 0]):
        return
    unit = float(np.quantile(gaps, 0.5, method="lower"))
    motion = replace(posterior.motion, departures=np.zeros((group_count, 2)), unit=unit)
    learn = _with_distant_forecasts(sample)

    def log_chances(rates: Rates) -> Doubles:
        return sample.filter(replace(motion, rates=rates), learn=learn)[0].log_chance

    plain, search = _searches(posterior, sample, effects, gaps / unit)
    evidence = search.climb(log_chances, _FIRST_STEPS, workers)
    evidence -= plain.climb(log_chances, _FIRST_STEPS, workers)
    log.debug("drift raises the log likelihood of %d answers by %.1f", len(learn), evidence)
    if evidence < _EVIDENCE + _EVIDENCE_EACH * len(learn):
        return

    whole = history.batch(np.arange(len(data)), sides, effects)
    classes = np.zeros(posterior.cols.used, np.int64)
    classes[posterior.cols.slots] = effects.classes(len(posterior.cols.slots))[0]
    difficulty = Difficulty(posterior.cols, col_prior, classes, group_count)
    for _ in range(_ROUNDS):
        difficulty.refine(whole, replace(motion, rates=search.rates), answers, workers)
        motion = replace(motion, departures=difficulty.departures)
        whole.take_biases(answers)
        sample.take_biases(answers)
        search.climb(log_chances, 1, workers)
    posterior.effects, posterior.history = effects, history
    posterior.motion = replace(motion, rates=search.rates)
    log.debug("%s", search.rates)
    _install(posterior, whole, history, workers)


def _install(posterior: Posterior, whole: Batch, history: History, workers: Workers) -> None:
    """Filter every row, and keep where it ends."""
    beliefs, rates = posterior.rows, posterior.motion.rates
    _, rows, states = whole.filter(posterior.motion, workers)
    posterior.effects.replace(whole.keys, states)
    beliefs.covariances[...] = rates.prior(beliefs.covariances)
    # Which cells a newcomer will answer is not known, so it may start where any row did.
    beliefs.means[beliefs.prior] = history.starts[beliefs.prior] = whole.starts.mean(axis=0)
    beliefs.covariances[beliefs.prior] += np.cov(whole.starts.T, ddof=0)
    history.newcomer = beliefs.covariances[beliefs.prior].copy()
    slots = beliefs.slots_of(whole.rows)
    beliefs.means[slots], beliefs.covariances[slots] = rows
    posterior.now = Timeline(history.answers["rows"], history.answers["times"]).now
    if posterior.levels is not None:
        posterior.levels = replace(posterior.levels, lapses=rates.lapses)


def _history(
    posterior: Posterior,
    prior: tuple[Floats, Floats],
    data: Observations,
    rng: np.random.Generator,
    workers: Workers,
) -> History:
    """The answers in a random order, which ties keep, with what the static fit took from each."""
    assert data.times is not None
    order = rng.permutation(len(data))
    rows, cols = data.rows[order], data.cols[order]
    lows, highs = posterior.brackets(data.values[order], cols)
    entries = posterior.entries(rows, cols, cells=False)
    out, rates = posterior.expect(entries, workers), posterior.motion.rates
    means, rest = out.score + out.effect, entries.noise * (1 + rates.cell / rates.noise) + out.cross
    pulls, precisions = sites(lows - means, highs - means, out.linear + out.effect_variance, rest)
    precisions /= 1 + precisions * out.effect_variance
    answers = Journal(
        rows=rows,
        cols=cols,
        times=data.times[order],
        lows=lows,
        highs=highs,
        pulls=pulls.astype(np.float32),
        precisions=precisions.astype(np.float32),
        pulled=(pulls + precisions * posterior.cols.means[entries.cols, 0]).astype(np.float32),
    )
    beliefs = posterior.rows
    return History(
        answers,
        beliefs.slots.copy(),
        beliefs.means.copy(),
        *prior,
        *[posterior.motion.covariance] * 2,
    )


def _sample(answers: Journal, size: int, rng: np.random.Generator) -> Ints:
    """The lines of about `size` answers: those of random rows, or the first ones of long rows."""
    rows = answers["rows"]
    if len(rows) <= size:
        return np.arange(len(rows))
    counts, longest = np.bincount(rows), size // _LEAST_ROWS
    chosen = rng.permutation(len(counts)).astype(np.int32)
    chosen = chosen[: np.searchsorted(np.minimum(counts[chosen], longest).cumsum(), size) + 1]
    lines = answers.lines_of(chosen)
    lines = lines[np.lexsort((answers["times"][lines], rows[lines]))]
    return lines[np.arange(len(lines)) - np.searchsorted(rows[lines], rows[lines]) < longest]


def _with_distant_forecasts(sample: Batch) -> Flags:
    rows = sample.entries.rows
    ends, counts = np.searchsorted(rows, rows, side="right"), np.bincount(rows)[rows]
    return np.asarray((rows % 2 == 0) | (ends - np.arange(len(rows)) > _DISTANT * counts))


def _searches(
    posterior: Posterior, sample: Batch, effects: Effects, gaps: Doubles
) -> tuple[Search, Search]:
    """One for the rates of a model that stands still, and one that starts at a middling drift."""
    noise, static = float(np.mean(sample.entries.noise)), posterior.motion.rates
    counts = np.bincount(sample.entries.rows)
    # How far the row of a typical answer walks in all.
    steps = float(counts @ counts / counts.sum() * np.sqrt(gaps).sum() / counts.sum())
    still = {"noise": 1.0, "level": 1.0, "shift": 0.0}
    moving = {"noise": 0.6, "level_walk": 0.1 * noise / steps, "factor_walk": 0.2 / steps}
    moving |= {"row_form": 0.1 * noise, "row_life": steps**0.5, "onset": 0.3, "horizon": 0.3}
    moving |= {"odds": 1.0, "calendar": 0.5 * np.sqrt(gaps).mean() / gaps.mean()}
    if effects.groups:
        still |= {"group": max(static.group, 0.01 * noise)}
        moving |= {"group_walk": 0.05 * noise / steps, "group_form": 0.2 * noise}
        moving |= {"group_life": steps**0.25, "group_gain": 0.0}
    else:
        moving |= {"row_gain": 0.0}
    if effects.of_cells:
        still |= {"cell": max(static.cell, 0.05), "noise": max(static.noise, 0.01)}
        moving |= {"cell_walk": 0.1 / steps, "cell_gain": 0.0, "noise": 0.6 * still["noise"]}
    if posterior.levels is not None and posterior.levels.binary:
        moving |= {"guess": 0.01, "slip": 0.02}
    scale = 0.1 * float(np.sqrt(noise + sample.doubt.mean()))
    return Search(still, scale), Search(still | moving, scale)
