"""Runs the chain and summarises its draws as a `Posterior`."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np

from askfill.bayes.chain import Chain, Side
from askfill.bayes.plan import MOST_RANK, Effort, Plan
from askfill.bayes.posterior import Beliefs, Posterior
from askfill.bayes.replicates import Replication
from askfill.bayes.scaling import Kind, Scaling, prepare
from askfill.bayes.units import Units
from askfill.core.arrays import Flags, Floats, Positions
from askfill.core.cells import Cells, Measured
from askfill.core.checks import check_choice, check_whole
from askfill.core.kernels import aligned_zeros
from askfill.core.progress import progress_bar
from askfill.core.sparse import Groups, add_outer_products
from askfill.core.threads import Workers
from askfill.data.observations import Observations

log = logging.getLogger(__name__)

# Covariances triple the cost of a row's solve, and this many settle them.
_COVARIANCE_SWEEPS = 16
# Burn-in goes on while the noise variance falls by this share from one stretch to the next...
_STILL_FALLING = 0.03
# ...for at most this many more stretches, of three sweeps or longer.
_MOST_STRETCHES = 20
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

    def __post_init__(self) -> None:
        check_choice("effort", self.effort, get_args(Effort))
        if self.kind is not None:
            check_choice("kind", self.kind, get_args(Kind))
        if self.units is not None:
            check_choice("units", self.units, get_args(Units))
        check_choice("outliers", self.outliers, ["drop", "keep"])
        if self.rank is not None:
            check_whole("rank", self.rank, 0, MOST_RANK)
        if self.draws is not None:
            check_whole("draws", self.draws, 1)


def fit_bayes(
    data: Observations, measured: Measured, options: BayesOptions, seed: int, workers: Workers
) -> Posterior:
    """Fit the default model. `measured` is `data` with its replicates merged."""
    if not len(measured):
        beliefs = Beliefs.uninformed()
        return Posterior(beliefs, beliefs, Scaling.common(0.0, 1.0), Replication(), measured)
    scaling, measured = prepare(
        data, measured, options.kind, options.units, options.outliers == "drop"
    )
    standard = scaling.standardise(measured)
    row_slots, rows, row_count = _compact(measured.cells.rows, measured.occupied[0])
    col_slots, cols, col_count = _compact(measured.cells.cols, measured.occupied[1])
    plan = Plan.choose(
        row_count, col_count, len(measured), options.effort, options.rank, options.draws
    )
    with progress_bar("Fitting") as report:
        compact = replace(standard, shape=(row_count + 1, col_count + 1), cells=Cells(rows, cols))
        for rank in plan.ranks:
            chain = Chain(compact, rank, plan.features, np.random.default_rng(seed), workers)
            _burn_in(chain, plan, report)
            if rank == plan.ranks[-1] or chain.weakest_factor < _CLEARLY_IN_USE:
                break
        row_sums, col_sums = _average(chain, plan, report, workers)
    log.debug("rank %d, %d sweeps, of which %d averaged", chain.rank, chain.sweeps, plan.draws)
    sides = row_sums.beliefs(row_slots), col_sums.beliefs(col_slots)
    posterior = Posterior(*sides, scaling, chain.replication, standard)
    if not standard.means.any():  # equal values: all that the means hold is Monte Carlo error
        posterior.rows.means[:] = posterior.cols.means[:] = 0
    return posterior


def _compact(positions: Positions, occurs: Flags) -> tuple[Positions, Positions, int]:
    """Number the rows that occur: every row's slot, the positions as slots, and how many."""
    used = int(occurs.sum())
    slots = np.where(occurs, np.cumsum(occurs) - 1, used).astype(np.int32)
    return slots, positions if occurs[:-1].all() else slots[positions], used


def _burn_in(chain: Chain, plan: Plan, report: Callable[[float], None]) -> None:
    """Sweep until the noise level stops falling: tables with little noise take far longer."""
    stretch = plan.burn_in // 3
    levels: list[float] = []
    while chain.sweeps < plan.burn_in + max(stretch, 3) * _MOST_STRETCHES:
        chain.sweep(warming_up=chain.sweeps < plan.burn_in // 2)
        levels.append(chain.residual)
        report(chain.sweeps / (max(chain.sweeps, plan.burn_in) + plan.draws))
        if chain.sweeps >= plan.burn_in and (chain.sweeps - plan.burn_in) % stretch == 0:
            earlier, later = np.mean(levels[-2 * stretch : -stretch]), np.mean(levels[-stretch:])
            if later > (1 - _STILL_FALLING) * earlier:
                break


class _Sums:
    """Running sums over one side's kept sweeps."""

    def __init__(self, side: Side) -> None:
        self._side = side
        count, width = side.vectors.shape[1:]
        self._each_alone = Groups(np.arange(count + 1), np.arange(count, dtype=np.int32))
        self._draws = self._covariance_draws = 0
        self.means = aligned_zeros(count, width)
        self.covariances = aligned_zeros(count, width, width)
        self._noise, self._doubt = np.zeros(count), np.zeros(count)

    def add(self, noise: Floats, with_covariances: bool, workers: Workers) -> None:
        means = self._side.vectors[1]
        if with_covariances:
            # A vector's variance is its mean conditional one plus that of its conditional mean.
            offsets = means - self.means / max(self._draws, 1)
            weight = self._draws / (self._draws + 1)
            add_outer_products(self._each_alone, offsets, weight, self.covariances, workers)
            self._covariance_draws += 1
        self.means += means
        self._noise += noise
        self._doubt += 1 / (self._side.noise.shapes - 1)
        self._draws += 1

    def beliefs(self, slots: Positions) -> Beliefs:
        """The averages, which take over the sums' memory."""
        self.means /= self._draws
        self.covariances /= self._covariance_draws
        # Each side takes half of the doubt about the table's overall noise.
        doubt = self._doubt / self._draws + 1 / (self._side.counts.sum() + 1)
        return Beliefs(slots, self.means, self.covariances, self._noise / self._draws, doubt)


def _average(
    chain: Chain, plan: Plan, report: Callable[[float], None], workers: Workers
) -> tuple[_Sums, _Sums]:
    rows, cols = _Sums(chain.rows), _Sums(chain.cols)
    every = max(plan.draws // _COVARIANCE_SWEEPS, 2)
    total = chain.sweeps + plan.draws
    chain.align(None)
    for left in reversed(range(plan.draws)):
        with_covariances = left % every == 0
        if with_covariances:
            chain.sweep(covariances=(rows.covariances, cols.covariances))
        else:
            chain.sweep()
        chain.align((rows.means, cols.means) if left < plan.draws - 1 else None)
        for sums, noise in zip((rows, cols), chain.noise_variances(), strict=True):
            sums.add(noise, with_covariances, workers)
        report(chain.sweeps / total)
    return rows, cols
