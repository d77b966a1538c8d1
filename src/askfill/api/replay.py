"""Going through a log: each answer is predicted from those before it, and then learned."""

import numpy as np

from askfill.api.learner import AT_ONCE, Learner
from askfill.api.ledger import Told
from askfill.core.arrays import Floats, Ints, Positions
from askfill.core.progress import progress_bar
from askfill.core.threads import Workers


def replay(
    learner: Learner, told: Told, level: float, refit: bool
) -> tuple[dict[str, Floats], Ints]:
    """The predictions, and which ids had observations by then, in the order given."""
    answers, order = told.answers, told.in_order_of_time()
    rows, cols = answers.rows[order], answers.cols[order]
    seen = np.empty(len(order), np.int64)
    seen[order] = learner.ledger.seen(rows, cols) | _has_come(rows) | 2 * _has_come(cols)
    predicted: dict[str, Floats] = {
        name: np.empty(len(order)) for name in learner.predict(rows[:0], cols[:0], None, level)
    }
    start, most = 0, AT_ONCE
    with progress_bar("Replaying") as report:
        while start < len(order):
            if refit or learner.posterior is None:
                most = min(most, max(learner.room(), 1))
            lines = order[start : start + most]
            lines = lines[: _run_length(learner, told.take(lines))]
            for name, figures in _predict_and_learn(
                learner, told.take(lines), level, refit
            ).items():
                predicted[name][lines] = figures
            # Looking far ahead for each short run would take quadratic time.
            start, most = start + len(lines), min(8 * len(lines), AT_ONCE)
            report(start / len(order))
    return predicted, seen


def _has_come(ids: Positions) -> Ints:
    """1 where an id has come before."""
    repeats = np.ones(len(ids), np.int64)
    repeats[np.unique(ids, return_index=True)[1]] = 0
    return repeats


def _run_length(learner: Learner, told: Told) -> int:
    """How many of these answers can be predicted and learned in one go."""
    answers, posterior = told.answers, learner.posterior
    if posterior is None:
        return len(answers)
    stops = ~learner.can_learn(told)
    # A late answer changes its row's whole past, so the row's next one has to wait for that.
    late = posterior.are_past(answers.rows, answers.times)
    stops |= np.isin(answers.rows, answers.rows[late]) & (_has_come(answers.rows) > 0)
    return max(int(stops.argmax()), 1) if stops.any() else len(answers)


def _predict_and_learn(
    learner: Learner, told: Told, level: float, refit: bool
) -> dict[str, Floats]:
    answers, posterior = told.answers, learner.posterior
    rows, cols, times = answers.rows, answers.cols, answers.times
    if posterior is None or not learner.can_learn(told)[0]:
        predicted = learner.predict(rows, cols, times, level)
        learner.tell(told, refit)
        return predicted
    late = posterior.are_past(rows, times)
    with Workers(learner.recipe.threads) as workers:
        smoothed = posterior.moments(
            rows[late], cols[late], workers, None if times is None else times[late]
        )
    moments = learner.learn(told)
    for part, past in zip(moments, smoothed, strict=True):
        part[late] = past
    predicted = posterior.describe(rows, cols, moments, level)._asdict()
    if refit and learner.room() <= 0:
        learner.refit(learner.ledger.settled())
    return predicted
