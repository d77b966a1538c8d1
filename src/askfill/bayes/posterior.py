"""What the default model believes: a mean and a covariance for each row, column and effect."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np
from scipy.special import erfcx

from askfill.bayes.filtering.beliefs import Beliefs
from askfill.bayes.filtering.effects import NO_USES, Effects
from askfill.bayes.filtering.filter import (
    COUNT,
    TIME,
    Dynamics,
    Entries,
    Outcome,
    Vectors,
    run_filter,
)
from askfill.bayes.filtering.history import History
from askfill.bayes.filtering.motion import Motion
from askfill.bayes.intervals import Moments, Prediction, predict_levels, predict_numbers
from askfill.bayes.values.levels import Levels
from askfill.bayes.values.replicates import Replication
from askfill.bayes.values.scaling import Scaling
from askfill.core.arrays import Doubles, Flags, Floats, Positions
from askfill.core.cells import Measured
from askfill.core.devices import is_worth
from askfill.core.threads import ALONE, Workers
from askfill.core.timeline import Timeline
from askfill.data.observations import Observations

_NO_TIMES = np.zeros(0)


@dataclass(eq=False)
class Posterior:
    """The fitted model, which `askfill.bayes.uses.learning` goes on changing.

    Attributes
    ----------
    scaling, levels
        How latent values become the user's: by `levels` if there are any.
    measured
        The standardised cells that it was fitted to.
    history
        The answers, if rows were filtered through them.
    timeline
        What the present is, if rows drift.
    group_centres
        The mean vector of each group's columns.
    sampled
        Whether `measured` is only a sample of the cells, as after a fit on a cluster.
    device
        Where many cells at once are predicted or scored.
    """

    rows: Beliefs
    cols: Beliefs
    scaling: Scaling
    levels: Levels | None
    replication: Replication
    measured: Measured
    motion: Motion
    effects: Effects = field(default_factory=Effects)
    history: History | None = None
    timeline: Timeline | None = None
    group_centres: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    sampled: bool = False
    device: str = "cpu"

    def __post_init__(self) -> None:
        self._least = self._most = 0.0
        self.allow(self.measured.means)

    @property
    def drifts(self) -> bool:
        return self.effects.of_rows

    def allow(self, values: Floats) -> None:
        """Widen the range that was measured to some standardised values."""
        ends = float(values.min(initial=self._least)), float(values.max(initial=self._most))
        if all(map(math.isfinite, ends)):
            self._least, self._most = ends
        else:
            self.allow(values[np.isfinite(values)])

    @property
    def plausible(self) -> tuple[float, float]:
        """The standardised range that was measured, with a margin that is wide for few values.

        A product of two poorly known factors can land anywhere. An estimate outside this range is
        drawn back toward it, as far as its own uncertainty allows.
        """
        margin = 3 * (self._most - self._least) / math.sqrt(len(self.measured) + 1)
        return self._least - margin, self._most + margin

    def brackets(
        self, values: Floats, cols: Positions, beyond: Doubles | None = None
    ) -> tuple[Doubles, Doubles]:
        """The bounds that some measurements put on their latent values."""
        if self.levels is None:
            return self.scaling.brackets(values, cols, beyond)
        codes, edges = self.levels.codes(values), self.levels.edges
        return edges[codes], edges[codes + 1]

    def familiar(self, value: float, col: int) -> tuple[float, float] | None:
        """The `brackets` of one value, if it is a known level or within what was measured."""
        if self.levels is not None:
            return self.levels.brackets.get(value)
        standard = self.scaling.standardised(value, col)
        return (standard, standard) if self._least <= standard <= self._most else None

    def entries(
        self,
        rows: Positions,
        cols: Positions,
        times: Doubles | None = None,
        effects: Effects | None = None,
    ) -> Entries:
        """Cells for the filter, with their effects, or just those `effects`, still by key."""
        i, j = self.rows.slots_of(rows), self.cols.slots_of(cols)
        noise = self.rows.noise[i] * self.cols.noise[j]
        uses = (effects or self.effects).uses(rows, cols, noise)
        if not self.drifts:
            times = _NO_TIMES
        elif times is None:
            times = np.full(len(rows), np.nan)
        return Entries(i, j, noise * self.motion.rates.noise, times, uses)

    def state(self) -> tuple[Vectors, Vectors, Doubles, Dynamics]:
        """The filter's arguments."""
        rows = Vectors(self.rows.means, self.rows.covariances)
        cols = Vectors(self.cols.means, self.cols.covariances)
        dynamics = self.motion.dynamics
        if self.timeline is not None:
            dynamics = dynamics._replace(now=self.timeline.now)
        return rows, cols, self.effects.states, dynamics

    def expect(self, entries: Entries, workers: Workers) -> Outcome:
        """What is expected of some entries, none of which is learned."""
        if entries.uses is not NO_USES:
            found = self.effects.find(entries.uses.effects)
            entries = entries._replace(uses=entries.uses._replace(effects=found))
        out, cost = Outcome.blank(entries), 6 * self.rows.means.shape[1] ** 2
        rows, cols, _, dynamics = state = self.state()
        is_plain = entries.uses is NO_USES and not (len(entries.lows) or entries.cols_apart)
        if is_plain and is_worth(self.device, entries.rows, entries.cols):
            from askfill.bayes.filtering.device_cells import score_on

            score_on(self.device, entries, rows, cols, out)
            out.effect[:] = dynamics.shift
        else:
            workers.each(run_filter, len(entries.rows), cost, entries, *state, out)
        return out

    def moments(
        self, rows: Positions, cols: Positions, workers: Workers, times: Doubles | None = None
    ) -> Moments:
        """Of some cells' latent values, at present or at `times`."""
        entries = self.entries(rows, cols, times)
        moments = Moments.of(self.expect(entries, workers), entries.noise)
        if times is not None and (past := self.are_past(rows, times)).any():
            self._look_back(moments, past, (rows[past], cols[past], times[past]), workers)
        return moments

    def are_past(self, rows: Positions, times: Doubles | None) -> Flags:
        """Which times come before the latest answer of a row that drifts."""
        if times is None or not self.drifts:
            return np.zeros(len(rows), bool)
        clocks = self.effects.row_states(rows)
        return np.asarray((clocks[:, COUNT] > 0) & (times < clocks[:, TIME]))

    def present(self, rows: Positions) -> Vectors:
        """Copies of some rows' means and covariances, which have walked on to the present."""
        slots = self.rows.slots_of(rows)
        means, covariances = self.rows.means.take(slots, 0), self.rows.covariances.take(slots, 0)
        if self.drifts:
            clocks = self.entries(rows, np.zeros_like(rows), effects=Effects(of_rows=True))
            strides = self.expect(clocks, ALONE).stride
            covariances += strides.astype(np.float32)[:, None, None] * self.motion.dynamics.walk
        return Vectors(means, covariances)

    def predict(
        self,
        rows: Positions,
        cols: Positions,
        level: float,
        workers: Workers,
        times: Doubles | None = None,
    ) -> Prediction:
        """Estimates in the user's units, with central intervals."""
        return self.describe(rows, cols, self.moments(rows, cols, workers, times), level)

    def describe(
        self, rows: Positions, cols: Positions, moments: Moments, level: float
    ) -> Prediction:
        """The prediction that some cells' moments amount to. It moves them to what it reports."""
        doubt = self.doubt(rows, cols)
        if self.measured.has_replicates and not self.drifts:
            self._add_cell_effects(rows, cols, moments)
        if self.levels is not None:
            return predict_levels(self.levels, moments, doubt, level)
        return predict_numbers(self.scaling, cols, moments, doubt, level, self.plausible)

    def doubt(self, rows: Positions, cols: Positions) -> Floats:
        """The relative variance of some cells' noise variance."""
        return self.rows.doubt[self.rows.slots_of(rows)] + self.cols.doubt[self.cols.slots_of(cols)]

    def beyond_bounds(self, bounds: Observations, workers: Workers) -> Floats:
        """The values to expect of measurements that gave only a bound."""
        assert bounds.beyond is not None
        moments = self.moments(bounds.rows, bounds.cols, workers, bounds.times)
        signs = bounds.beyond
        spread = np.sqrt(moments.variance)
        short = signs * (self.brackets(bounds.values, bounds.cols)[0] - moments.mean) / spread
        further = math.sqrt(2 / math.pi) / erfcx(np.maximum(short, -20) / math.sqrt(2))
        return self.scaling.restore(moments.mean + signs * spread * further, bounds.cols)

    def _look_back(
        self,
        moments: Moments,
        at: Flags,
        asked: tuple[Positions, Positions, Doubles],
        workers: Workers,
    ) -> None:
        """Put smoothed moments in place of the present ones."""
        assert self.history is not None
        lines = self.history.answers.lines_of(np.unique(asked[0]))
        batch = self.history.batch(lines, (self.rows, self.cols), self.effects, asked)
        out = batch.filter(self.motion, workers, detailed=True)[0]
        batch.smooth(self.motion, out, workers)
        found = np.argsort(batch.order)[len(lines) :]
        moments.mean[at] = (out.score + out.effect)[found]
        moments.linear[at] = (out.linear + batch.doubt)[found]
        moments.cross[at] = out.cross[found]
        moments.effects[at] = np.maximum(out.effect_variance[found], 0)

    def _add_cell_effects(self, rows: Positions, cols: Positions, moments: Moments) -> None:
        """Move measured cells toward their own values, as far as replicates are seen to agree."""
        found = self.measured.cells.find(rows, cols)
        at, found = np.flatnonzero(found >= 0), found[found >= 0]
        counts, parts = self.measured.counts[found], self.replication
        trust = parts.shared / parts.variance(counts)
        moments.mean[at] += trust * (self.measured.means[found] - moments.mean[at])
        moments.linear[at] *= (1 - trust) ** 2
        moments.cross[at] *= (1 - trust) ** 2
        of_groups = np.maximum(
            moments.effects[at] - moments.noise[at] * parts.shared / parts.scatter, 0
        )
        moments.effects[at] = (1 - trust) ** 2 * of_groups + (
            trust * self.measured.scatter[found]
        ) ** 2
        moments.noise[at] *= 1 + trust / counts
