"""What the sweep regresses on: each cell's value or latent value, less its row's strengths."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from askfill.bayes.gibbs.evidence import Evidence
from askfill.bayes.gibbs.latents import Scores, draw_latents
from askfill.bayes.gibbs.randomness import new_key
from askfill.bayes.gibbs.strengths import Strengths
from askfill.bayes.values.replicates import Replication
from askfill.core.arrays import Doubles, Floats
from askfill.core.cells import Measured
from askfill.core.threads import Workers

_NONE = np.zeros(0, np.float32)
# Unequal noise is judged from the cells' means, which misleads if latent replicates are many.
_MUCH_REPEATED = 1.5


class Targets:
    """The latest draw.

    Attributes
    ----------
    weights
        The root of each cell's relative precision; empty if all are one.
    scores
        What the latent values were last drawn from; its vectors are empty before that.
    """

    def __init__(self, evidence: Evidence) -> None:
        measured, groups = evidence.measured, evidence.groups
        self._measured, self._slots, self.ratings = measured, evidence.slots, evidence.ratings
        self._bounds = evidence.bounds
        self._averaged = bool(self._bounds or (self.ratings and measured.has_replicates))
        self.strengths = None if groups is None else Strengths(measured.cells, groups)
        self._whole, self.weights = measured.means.astype(np.float32, copy=self.change), _NONE
        self.scores = Scores(_NONE, _NONE, np.zeros(0), np.zeros(0), _NONE, 0.0, 1.0, np.uint64(0))
        self.replication, self._squares = Replication(), 0.0
        self._draws, self._sums = 0, np.zeros((2, 1))
        self._repeated = np.zeros(0, np.int64)
        if measured.has_replicates:
            self._repeated = np.flatnonzero(measured.counts > 1)
            if self.show_scale:
                self.replication = Replication(typical=float(np.mean(1 / measured.counts)))

    @property
    def moving(self) -> tuple[str, ...]:
        drawn = ("_whole", "_squares", "_sums", "scores", "ratings", "strengths")
        return ("weights", "replication", "_draws", *(drawn if self.change else ()))

    @property
    def values(self) -> Floats:
        """Each cell's target."""
        return self._whole if self.strengths is None else self._whole - self.strengths.offsets

    @property
    def change(self) -> bool:
        """Whether `draw` has anything to draw."""
        return bool(self.ratings or self._bounds or self.strengths)

    @property
    def show_scale(self) -> bool:
        """A single cut leaves the scale of the latent values open, and so that of the noise."""
        return self.ratings is None or len(self.ratings.levels.cuts) > 1

    @property
    def show_unequal_noise(self) -> bool:
        most = _MUCH_REPEATED * len(self._measured)
        return self.ratings is None or len(self.ratings.codes) < most

    def draw(
        self,
        factors: tuple[Floats, Floats],
        spreads: tuple[Doubles, Doubles],
        settling: bool,
        rng: np.random.Generator,
        workers: Workers,
    ) -> None:
        """Redraw the latent values and the strengths; see `Scores` for the arguments."""
        offsets = _NONE if self.strengths is None else self.strengths.offsets
        parts = self.replication
        scores = Scores(*factors, *spreads, offsets, parts.shared, parts.scatter, new_key(rng))
        if self.ratings is not None and settling:
            self.ratings = self.ratings.with_better_cuts(self._slots, scores, rng)
            if not self.show_scale and self._measured.has_replicates:
                shared = self.ratings.agreement(self._slots, self._repeated, scores, rng)
                self.replication = Replication(1 - shared)
                scores = scores._replace(shared=shared, scatter=1 - shared)
        self.draw_latents(scores, workers)
        if self.strengths is not None:
            by_row = self._slots.by_row(len(scores.rows))
            self.strengths.draw(by_row, self._whole, self.weights, scores, rng, workers)

    def draw_latents(self, scores: Scores, workers: Workers) -> None:
        self.scores = scores
        if brackets := self.ratings.brackets if self.ratings else self._bounds:
            by_row = self._slots.by_row(len(scores.rows))
            self._squares = draw_latents(by_row, brackets, scores, self._whole, workers)

    def learn_replication(self, spreads: tuple[Doubles, Doubles]) -> None:
        """Learn how far replicates agree, and weigh the cells by it."""
        measured, at = self._measured, self._repeated
        counts, squares = measured.counts[at], self._squares
        if not squares:
            noise = spreads[0][self._slots.rows[at]] * spreads[1][self._slots.cols[at]]
            squares = float(counts @ (measured.scatter[at] / noise) ** 2)
        if self.show_scale:
            self.replication = self.replication.learn(squares, int((counts - 1).sum()))
        self.weigh(self.replication)

    def weigh(self, replication: Replication) -> None:
        measured, at = self._measured, self._repeated
        self.weights = np.full(len(measured), replication.variance(1) ** -0.5, np.float32)
        self.weights[at] = replication.variance(measured.counts[at]) ** -0.5

    def keep(self) -> None:
        """Count this draw toward the averages."""
        self._draws += 1
        if self._averaged:
            self._sums = self._sums + np.stack([self._whole, self._whole**2])
        if self.strengths is not None:
            self.strengths.keep()

    def measured(self) -> Measured:
        """The cells. Latent values that matter later have their mean, and its doubt as scatter."""
        if not self._averaged:
            return replace(self._measured, scatter=np.broadcast_to(0.0, len(self._measured)))
        means, squares = self._sums / self._draws
        return replace(self._measured, means=means, scatter=np.sqrt(np.abs(squares - means**2)))
