"""Runs a chain: burn-in, and then the sweeps that are averaged."""

import logging
from collections.abc import Callable

import numpy as np

from askfill.bayes.gibbs.chain import Chain
from askfill.bayes.gibbs.checkpoint import Checkpoint
from askfill.bayes.gibbs.summary import Sums
from askfill.bayes.plan import Plan

log = logging.getLogger(__name__)

# Burn-in goes on while the noise variance falls by this share from one stretch to the next.
_STILL_FALLING = 0.03
# The last of the factors that fit only noise comes out ten times weaker than this.
_CLEARLY_IN_USE = 0.2
# Leaving out all from one this weak raised validation errors by 0.05% on average, and 0.2% at most.
_IDLE = 0.04


class Run:
    """A chain with all else that its next sweep depends on."""

    moving = ("chain", "kept", "_levels", "sums")

    def __init__(self, chain: Chain, plan: Plan) -> None:
        self.chain, self._plan = chain, plan
        self.sums = Sums(chain.rows), Sums(chain.cols)
        self.kept, self._levels = 0, np.zeros(0)

    @property
    def share_done(self) -> float:
        burnt = max(len(self._levels), self._plan.burn_in)
        return self.chain.sweeps / (burnt + self._plan.draws)

    @property
    def is_burnt_in(self) -> bool:
        """Whether the noise level has stopped falling: tables with little noise take far longer."""
        plan, levels = self._plan, self._levels
        stretch, extra = plan.burn_in // 3, len(levels) - plan.burn_in
        if extra >= max(stretch, 3) * plan.patience:
            return True
        if extra < 0 or extra % stretch:
            return False
        earlier, later = levels[-2 * stretch : -stretch].mean(), levels[-stretch:].mean()
        return bool(later > (1 - _STILL_FALLING) * earlier)

    def better_rank(self) -> int | None:
        """The rank to start again at, if burn-in has shown this one too low or needlessly high."""
        rank, (first, *higher), lower = self.chain.rank, self._plan.ranks, self._plan.lower_rank
        higher = [each for each in higher if each > rank]
        if self.kept or rank == lower or not (higher or lower):
            return None
        strengths = self.chain.factor_strengths()
        if higher and strengths[-1] >= _CLEARLY_IN_USE:
            return higher[0]
        return lower if lower and rank == first and strengths[lower] < _IDLE else None

    def burn(self) -> None:
        self.chain.sweep(warming_up=self.chain.sweeps < self._plan.burn_in // 2)
        self._levels = np.append(self._levels, self.chain.unexplained)

    def keep(self) -> None:
        """Sweep, and add the draw to the sums."""
        chain, (rows, cols) = self.chain, self.sums
        if not self.kept:
            chain.align(None)
            chain.settling = False
        with_covariances = (self._plan.draws - 1 - self.kept) % self._plan.covariances_every == 0
        chain.sweep(covariances=(rows.covariances, cols.covariances) if with_covariances else None)
        chain.align((rows.means, cols.means) if self.kept else None)
        for sums, noise in zip(self.sums, chain.noise_variances(), strict=True):
            sums.add(noise, with_covariances)
        chain.targets.keep()
        self.kept += 1


def sample(
    chain_of_rank: Callable[[int], Chain],
    plan: Plan,
    checkpoint: Checkpoint,
    report: Callable[[float], None],
) -> Run:
    """The finished run, at the one of the plan's ranks that proves to suit the table."""

    def advance(step: Callable[[], None]) -> None:
        step()
        checkpoint.offer(run, run.chain.rank)
        report(run.share_done)

    rank: int | None = checkpoint.rank or plan.ranks[0]
    while rank is not None:
        run = Run(chain_of_rank(rank), plan)
        if checkpoint.restore(run):
            run.chain.backend.follow(run.chain.targets)
            log.info("Resuming from %s, after sweep %d.", checkpoint.path, run.chain.sweeps)
        while not run.is_burnt_in:
            advance(run.burn)
        rank = run.better_rank()
    while run.kept < plan.draws:
        advance(run.keep)
    chain = run.chain
    log.debug("rank %d, %d sweeps, of which %d averaged", chain.rank, chain.sweeps, plan.draws)
    return run
