"""Fits the default model: the static part by Gibbs sampling, and then any drift."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import astuple, dataclass, replace
from typing import Any

import numpy as np

from askfill.bayes.drift.tracking import track
from askfill.bayes.filtering.beliefs import Beliefs, Priors
from askfill.bayes.filtering.effects import Effects
from askfill.bayes.filtering.filter import LEVEL, LEVEL_VARIANCE, STATE_SIZE
from askfill.bayes.filtering.motion import Motion
from askfill.bayes.filtering.rates import Rates
from askfill.bayes.footprint import bytes_per_cell, check_room, check_room_on
from askfill.bayes.gibbs.backends.interface import Backend
from askfill.bayes.gibbs.backends.local import Local
from askfill.bayes.gibbs.chain import Chain
from askfill.bayes.gibbs.checkpoint import Checkpoint
from askfill.bayes.gibbs.evidence import Evidence
from askfill.bayes.gibbs.predictors import Predictors, compact
from askfill.bayes.gibbs.sampling import sample
from askfill.bayes.gibbs.summary import Sums
from askfill.bayes.gibbs.targets import Targets
from askfill.bayes.options import BayesOptions
from askfill.bayes.plan import Plan
from askfill.bayes.posterior import Posterior
from askfill.bayes.values.levels import Levels
from askfill.bayes.values.replicates import Replication
from askfill.bayes.values.scaling import Scaling
from askfill.bayes.values.screening import Screened, announce_outliers
from askfill.core.arrays import Flags, Ints, Positions
from askfill.core.cells import Measured
from askfill.core.progress import progress_bar
from askfill.core.sparse import Groups
from askfill.core.threads import Workers
from askfill.data.observations import Observations
from askfill.data.side_information import SideInformation

Sides = tuple[SideInformation, SideInformation]


def fit_bayes(
    data: Observations,
    measured: Measured,
    sides: Sides,
    options: BayesOptions,
    seed: int,
    workers: Workers,
    rank_may_rise: bool = True,
) -> Posterior:
    """Fit the default model in this process. `measured` is `data` with its replicates merged."""
    if not len(measured):
        return _uninformed(measured, options)
    table = Screened.of(data, measured, options, workers)
    announce_outliers(table.outliers)
    timed, cells = options.drift == "auto" and data.times is not None, len(table.measured)
    job = Job.of(table, table.measured.occupied, cells, timed, sides, options, seed)
    if not rank_may_rise:
        job = replace(job, plan=replace(job.plan, ranks=job.plan.ranks[:1]))
    check_room(job.plan, sum(job.shape), cells, job.bytes_per_cell, timed)
    if options.device != "cpu":
        check_room_on(options.device, job.plan, sum(job.shape), cells)
    evidence = job.evidence(workers)
    held = evidence.slots, evidence.measured.means, job.shape, workers
    if options.device == "cpu":
        return job.run(evidence, Local(*held), workers)
    from askfill.bayes.gibbs.backends.device import Device

    return job.run(evidence, Device(*held, options.device), workers)


@dataclass(frozen=True, eq=False)
class Job:
    """All that is settled before the first sweep, wherever the observations are.

    Attributes
    ----------
    table
        The observations or, if they are elsewhere, a sample of them.
    slots, predictors
        For the rows and for the columns; see `askfill.bayes.gibbs.predictors.compact`.
    """

    table: Screened
    likelihood: tuple[Scaling, Levels | None]
    slots: tuple[Positions, Positions]
    predictors: tuple[Predictors, Predictors]
    plan: Plan
    timed: bool
    sides: Sides
    options: BayesOptions
    seed: int

    @classmethod
    def of(
        cls,
        table: Screened,
        occupied: tuple[Flags, Flags],
        cells: int,
        timed: bool,
        sides: Sides,
        options: BayesOptions,
        seed: int,
    ) -> Job:
        """`occupied` and `cells` are the whole table's."""
        likelihood, rng = table.likelihood(options), np.random.default_rng(seed)
        rows, cols = (compact(*each, rng) for each in zip(occupied, sides, strict=True))
        sizes = int(occupied[0].sum()), int(occupied[1].sum()), cells
        binary = likelihood[1] is not None and likelihood[1].binary
        plan = Plan.choose(*sizes, binary, timed, options.effort, options.rank, options.draws)
        slots, predictors = (rows[0], cols[0]), (rows[1], cols[1])
        return cls(table, likelihood, slots, predictors, plan, timed, sides, options, seed)

    @property
    def shape(self) -> tuple[int, int]:
        """How many slots each side has."""
        return len(self.predictors[0].numbers), len(self.predictors[1].numbers)

    @property
    def bytes_per_cell(self) -> int:
        latent = self.likelihood[1] is not None or self.table.data.beyond is not None
        grouped = self.sides[1].groups is not None
        return bytes_per_cell(latent, self.table.measured.has_replicates, grouped)

    def evidence(self, workers: Workers) -> Evidence:
        matrix, groups = self.sides[1].groups, None
        if matrix is not None:
            groups = Groups(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32))
        return Evidence.of(self.table, self.likelihood, self.slots, groups, workers)

    def run(self, evidence: Evidence, backend: Backend, workers: Workers) -> Posterior:
        def chain_of_rank(rank: int) -> Chain:
            rng, features = np.random.default_rng(self.seed), self.plan.features
            return Chain(evidence, backend, self.predictors, rank, features, rng)

        data, scaling = self.table.data, self.likelihood[0]
        checkpoint = Checkpoint(self.options.checkpoint, self._identity(backend))
        with progress_bar("Fitting") as report:
            run = sample(chain_of_rank, self.plan, checkpoint, report)
            (rows, row_priors), (cols, col_priors) = map(Sums.averages, run.sums, self.slots)
            chain = run.chain
            posterior = _static((rows, cols), row_priors, scaling, chain.targets, evidence.groups)
            if evidence.ratings is None and not np.ptp(data.values):
                # The means hold only Monte Carlo error.
                rows.means[:] = cols.means[:] = 0
            elif self.timed:
                tuned_on = self.plan.tuned_on
                track(posterior, row_priors, col_priors, data, tuned_on, chain.rng, workers)
        checkpoint.discard()
        _doubt_own_shifts(posterior, backend.counts[1])
        posterior.device = self.options.device
        if (groups := self.sides[1].groups) is not None:
            means = posterior.cols.means[posterior.cols.slots[:-1]]
            sizes = np.maximum(groups.sum(axis=0), 1e-9)
            posterior.group_centres = groups.T @ means / sizes[:, None]
        return posterior

    def _identity(self, backend: Backend) -> Iterator[Any]:
        """What the chain depends on. It may go on from a checkpoint on another device."""
        data = self.table.data
        yield from (self.seed, astuple(replace(self.options, device="cpu", checkpoint=None)))
        yield from (self.plan, data.rows, data.cols, data.values, data.beyond, *backend.counts)
        for side in self.predictors:
            yield side.numbers
            for matrix in side.members:
                yield from (matrix.indptr, matrix.indices, matrix.data)


def _static(
    beliefs: tuple[Beliefs, Beliefs],
    priors: Priors,
    scaling: Scaling,
    targets: Targets,
    groups: Groups | None,
) -> Posterior:
    shared = targets.replication.shared / float(targets.replication.variance(1))
    rates, effects = Rates(noise=1 - shared, cell=shared), Effects(False, shared > 0, groups)
    if targets.strengths is not None:
        means, variances, prior = targets.strengths.averages()
        rates = rates._replace(group=prior)
        states = np.zeros((len(targets.strengths.keys), STATE_SIZE))
        states[:, LEVEL], states[:, LEVEL_VARIANCE] = means, variances - prior
        effects.replace(targets.strengths.keys, states)
    motion = Motion(rates, priors.common)
    levels = None if targets.ratings is None else targets.ratings.levels
    return Posterior(
        *beliefs, scaling, levels, targets.replication, targets.measured(), motion, effects
    )


def _doubt_own_shifts(posterior: Posterior, counts: Ints) -> None:
    """Columns centred on their own means seem to have no biases, but those means have errors."""
    cols = posterior.cols
    slots = cols.slots[np.flatnonzero(np.isfinite(posterior.scaling.sizes))]
    cols.covariances[slots, 0, 0] += cols.noise[slots] / np.maximum(counts[slots], 1)


def _uninformed(measured: Measured, options: BayesOptions) -> Posterior:
    rows, cols = Beliefs.uninformed(), Beliefs.uninformed()
    levels = Levels(np.arange(2.0), np.zeros(1), True) if options.kind == "binary" else None
    motion = Motion(Rates(), rows.covariances[0].copy())
    # Any centre would do for numbers, and this one is a fair chance too.
    scaling = replace(Scaling.common(0.5, 1.0), logarithmic=options.transform == "log")
    return Posterior(rows, cols, scaling, levels, Replication(), measured, motion)
