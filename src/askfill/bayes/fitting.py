"""Fits the default model: the static part by Gibbs sampling, and then any drift."""

import logging
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np

from askfill.bayes.beliefs import Beliefs, Priors
from askfill.bayes.chain import Chain
from askfill.bayes.effects import Effects
from askfill.bayes.filter import LEVEL, LEVEL_VARIANCE, STATE_SIZE
from askfill.bayes.kinds import binary_levels, rating_levels
from askfill.bayes.latents import Brackets
from askfill.bayes.levels import Levels
from askfill.bayes.logarithm import logarithms, suggest_logarithms
from askfill.bayes.motion import Motion
from askfill.bayes.plan import MOST_RANK, Effort, Plan
from askfill.bayes.posterior import Posterior
from askfill.bayes.predictors import Predictors
from askfill.bayes.rates import Rates
from askfill.bayes.ratings import Ratings
from askfill.bayes.replicates import Replication
from askfill.bayes.scaling import Scaling, prepare
from askfill.bayes.summary import average, burn_in
from askfill.bayes.targets import Evidence, Targets
from askfill.bayes.tracking import track
from askfill.bayes.units import Units
from askfill.core.arrays import Flags, Positions
from askfill.core.cells import Cells, Measured, in_cell_order
from askfill.core.checks import check_choice, check_whole
from askfill.core.errors import InputError
from askfill.core.kinds import Kind
from askfill.core.progress import progress_bar
from askfill.core.sparse import Groups
from askfill.core.threads import Workers
from askfill.data.observations import Observations
from askfill.data.side_information import SideInformation

log = logging.getLogger(__name__)

# Factors that fit only noise come out ten times weaker than this.
_CLEARLY_IN_USE = 0.2


@dataclass(frozen=True)
class BayesOptions:
    """The default model's settings; `rank` and `draws` are chosen from the data unless given."""

    kind: Kind | None = None
    effort: Effort = "normal"
    rank: int | None = None
    draws: int | None = None
    units: Units | None = None
    outliers: Literal["drop", "keep"] = "drop"
    drift: Literal["auto", "none"] = "auto"
    transform: Literal["none", "log"] = "none"

    def __post_init__(self) -> None:
        check_choice("effort", self.effort, get_args(Effort))
        if self.kind is not None:
            check_choice("kind", self.kind, get_args(Kind))
        if self.units is not None:
            check_choice("units", self.units, get_args(Units))
        check_choice("outliers", self.outliers, ["drop", "keep"])
        check_choice("drift", self.drift, ["auto", "none"])
        check_choice("transform", self.transform, ["none", "log"])
        if self.transform == "log" and self.kind in ("ordinal", "binary"):
            raise InputError(f"Logarithms are for numbers, not for the kind {self.kind}.")
        if self.rank is not None:
            check_whole("rank", self.rank, 0, MOST_RANK)
        if self.draws is not None:
            check_whole("draws", self.draws, 1)


def fit_bayes(
    data: Observations,
    measured: Measured,
    sides: tuple[SideInformation, SideInformation],
    options: BayesOptions,
    seed: int,
    workers: Workers,
) -> Posterior:
    """Fit the default model. `measured` is `data` with its replicates merged."""
    if not len(measured):
        return _uninformed(measured, options)
    data, standard, scaling, ratings = _standardised(data, measured, options)
    rng = np.random.default_rng(seed)
    cells, occupied = standard.cells, standard.occupied
    row_slots, rows, row_predictors = _compact(cells.rows, occupied[0], sides[0], rng)
    col_slots, cols, col_predictors = _compact(cells.cols, occupied[1], sides[1], rng)
    evidence = Evidence(
        standard, Cells(rows, cols), ratings, _bounds(data, standard, scaling), _groups(sides[1])
    )
    timed = options.drift == "auto" and data.times is not None
    sizes = int(occupied[0].sum()), int(occupied[1].sum()), len(standard)
    binary = ratings is not None and ratings.levels.binary
    plan = Plan.choose(*sizes, binary, timed, options.effort, options.rank, options.draws)
    with progress_bar("Fitting") as report:
        for rank in plan.ranks:
            predictors, rng = (row_predictors, col_predictors), np.random.default_rng(seed)
            chain = Chain(evidence, predictors, rank, plan.features, rng, workers)
            burn_in(chain, plan, report)
            if rank == plan.ranks[-1] or chain.weakest_factor < _CLEARLY_IN_USE:
                break
        row_sums, col_sums = average(chain, plan, report, workers)
        log.debug("rank %d, %d sweeps, of which %d averaged", chain.rank, chain.sweeps, plan.draws)
        beliefs = row_sums.beliefs(row_slots), col_sums.beliefs(col_slots)
        posterior = _static(beliefs, row_sums.prior(), scaling, chain.targets, evidence.groups)
        if ratings is None and not np.ptp(data.values):  # the means hold only Monte Carlo error
            beliefs[0].means[:] = beliefs[1].means[:] = 0
        elif timed:
            track(posterior, row_sums.prior(), col_sums.prior(), data, plan.tuned_on, rng, workers)
    if (groups := sides[1].groups) is not None:
        means = posterior.cols.means[posterior.cols.slots[:-1]]
        posterior.group_centres = groups.T @ means / np.maximum(groups.sum(axis=0), 1e-9)[:, None]
    return posterior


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


def _uninformed(measured: Measured, options: BayesOptions) -> Posterior:
    rows, cols = Beliefs.uninformed(), Beliefs.uninformed()
    levels = Levels(np.arange(2.0), np.zeros(1), True) if options.kind == "binary" else None
    motion = Motion(Rates(), rows.covariances[0].copy())
    # Any centre would do for numbers, and this one is a fair chance too.
    scaling = replace(Scaling.common(0.5, 1.0), logarithmic=options.transform == "log")
    return Posterior(rows, cols, scaling, levels, Replication(), measured, motion)


def _standardised(
    data: Observations, measured: Measured, options: BayesOptions
) -> tuple[Observations, Measured, Scaling, Ratings | None]:
    """The observations that count, their cells on the latent scale, and the way back from it."""
    kind, robust = options.kind, options.outliers == "drop"
    if place := data.first_bound():
        if kind in ("ordinal", "binary"):
            raise InputError(f"{place}: bounds are for numbers, not for the kind {kind}.")
        kind = "number"
    if options.transform == "log":
        logs = logarithms(data)
        measured = Measured.merge(data.shape, data.rows, data.cols, logs.values)
        scaling, logs, measured = prepare(logs, measured, "number", options.units, robust)
        data = replace(logs, values=np.exp(logs.values))
        return data, scaling.standardise(measured), replace(scaling, logarithmic=True), None
    levels = None if kind is None and options.units == "mixed" else binary_levels(data, kind)
    if levels is None:
        scaling, data, measured = prepare(data, measured, kind, options.units, robust)
        suggest_logarithms(data)
        # A quick fit has too few sweeps for latent values to settle.
        inferred = kind is None and options.effort != "quick" and len(scaling.scales) == 1
        levels = rating_levels(data, kind == "ordinal") if inferred or kind == "ordinal" else None
    if levels is None:
        return data, scaling.standardise(measured), scaling, None
    ratings, standard = Ratings.of(levels, data, measured)
    return data, standard, Scaling.common(0.0, 1.0), ratings


def _bounds(data: Observations, measured: Measured, scaling: Scaling) -> Brackets | None:
    if data.beyond is None or not data.beyond.any():
        return None
    order = in_cell_order(data.shape, data.rows, data.cols)[1]
    lows, highs = scaling.brackets(data.values[order], data.cols[order], data.beyond[order])
    return Brackets(measured.starts(), np.arange(len(order), dtype=np.int32), lows, highs)


def _compact(
    positions: Positions, measured: Flags, side: SideInformation, rng: np.random.Generator
) -> tuple[Positions, Positions, Predictors]:
    """Number the rows that are measured, then those that side information tells of.

    Returns every row's slot, the positions as slots, and the predictors by slot.
    """
    predictors = Predictors.of(side, rng)
    known = np.append(
        np.flatnonzero(measured), np.flatnonzero(predictors.informed & ~measured[:-1])
    )
    slots = np.full(len(measured), len(known), np.int32)
    slots[known] = np.arange(len(known))
    return slots, positions if measured[:-1].all() else slots[positions], predictors.take(known)


def _groups(side: SideInformation) -> Groups | None:
    if side.groups is None:
        return None
    return Groups(side.groups.indptr.astype(np.int64), side.groups.indices.astype(np.int32))
