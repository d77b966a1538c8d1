"""The rank and the number of sweeps that a table and an effort call for."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple

Effort = Literal["quick", "normal", "best"]

# With the bias and the target, these fill whole vectors; ranks between them cost the same.
_RANKS = (6, 14, 30, 62, 126)
MOST_RANK = 254
# Beyond this, a longer burn-in and more features cost a log of answers seconds and gain little.
_LARGE_LOG = 100_000
# Covariances triple the cost of a row's solve. So many settle them, and fewer in a large table.
_COVARIANCE_SWEEPS, _FEWER, _LARGE_TABLE = 16, 3, 5_000_000
# The rank is not raised to one whose covariances would take more bytes than this.
_MOST_COVARIANCE_BYTES = 4e9


class _Allowance(NamedTuple):
    rank: int
    most_rank: int
    features: int
    draws_at_a_million: int
    least_draws: int
    most_draws: int
    tuned_on: int


_ALLOWANCES: dict[Effort, _Allowance] = {
    "quick": _Allowance(14, 14, 16, 3, 3, 40, 15_000),
    "normal": _Allowance(30, 62, 64, 36, 24, 120, 20_000),
    "best": _Allowance(62, 126, 128, 200, 100, 800, 300_000),
}


@dataclass(frozen=True)
class Plan:
    """`draws` sweeps are averaged, after `burn_in` and at most `patience` more stretches.

    The first of `ranks` is tried, and the next whenever burn-in finds every factor in use, or
    `lower_rank` if it finds no use for more than those. The rates of drift are tuned on about
    `tuned_on` answers.
    """

    ranks: tuple[int, ...]
    lower_rank: int | None
    features: int
    burn_in: int
    patience: int
    draws: int
    covariances_every: int
    tuned_on: int

    @classmethod
    def choose(
        cls,
        rows: int,
        cols: int,
        cells: int,
        binary: bool,
        timed: bool,
        effort: Effort,
        rank: int | None,
        draws: int | None,
    ) -> "Plan":
        """Plan for this many rows, columns and cells with observations.

        The priors switch off factors that are not needed, so a rank that is too high costs only
        time and memory. Small tables get more draws, since they are cheap and vary more.
        """
        allowed, worth = _ALLOWANCES[effort], cells // 2 if binary else cells
        lower_rank = None
        if rank is not None:
            ranks = [min(rank, rows, cols)]  # more factors than that could only add noise
        else:
            # Tables seldom support more factors than a quarter of their shorter side, or than
            # their typical row or column has cells. Small ones can afford some to spare.
            supported = min(rows // 4, cols // 4, 2 * worth // (rows + cols), allowed.rank)
            rank = next(size for size in _RANKS if size >= supported)
            if rank < _RANKS[1] and min(rows, cols) > 8 and rows + cols < 20_000:
                rank = _RANKS[1]
            if rank > _RANKS[1] and effort != "best":
                lower_rank = _RANKS[_RANKS.index(rank) - 1]
            ranks = [rank] + [
                higher
                for lower, higher in pairwise(_RANKS)
                if rank <= lower < min(rows, cols, worth / (rows + cols))
                and higher <= allowed.most_rank
                and 4 * (higher + 2) ** 2 * (rows + cols) < _MOST_COVARIANCE_BYTES
            ]
        if draws is None:
            # Where right/wrong answers have times, following the rows gains more than draws do.
            share = 0.45 if binary and timed else 1
            wanted = round(share * allowed.draws_at_a_million * (1e6 / cells) ** 0.4)
            draws = min(max(wanted, allowed.least_draws), allowed.most_draws)
        hurried = binary and timed and cells > _LARGE_LOG
        features, patience = (allowed.features // 2, 3) if hurried else (allowed.features, 20)
        every = max(draws // (_FEWER if cells > _LARGE_TABLE else _COVARIANCE_SWEEPS), 2)
        burn_in = max(draws // 4, 3)
        sweeps = burn_in, patience, draws, every
        return cls(tuple(ranks), lower_rank, features, *sweeps, allowed.tuned_on)
