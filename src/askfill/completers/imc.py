"""Inductive matrix completion (Jain and Dhillon, arXiv 1306.0626): a bilinear form in features.

    minimise  |A * (Y - F U V' H')|^2 + penalty (|U|^2 + |V|^2)

F and H are the rows' and the columns' features, each with a constant added. Unlike the paper's, the
values are standardised and the factors start at random. Features seldom explain an id's level, so
each id has a bias too, unless `biases` is false. A side without features has the identity for them,
which gives each id factors of its own.
"""

import logging
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from askfill.completers.alternating import Factorisation
from askfill.completers.completion import Completer, Problem
from askfill.completers.factors import MOST_RANK, FactorCompletion, Sample
from askfill.completers.search import check_settings, held_out
from askfill.core.checks import check_whole
from askfill.core.errors import InputError
from askfill.data.side_information import SideInformation

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ImcOptions:
    rank: int = 10
    penalty: float | None = None
    biases: bool = True

    def __post_init__(self) -> None:
        check_whole("rank", self.rank, 1, MOST_RANK)
        check_settings(self, "penalty")
        if not isinstance(self.biases, bool):
            raise InputError(f"biases must be True or False, not {self.biases!r}.")


def complete_imc(problem: Problem, options: ImcOptions) -> FactorCompletion:
    sample, counts = Sample.of_cells(problem.measured), problem.measured.counts
    if not sample.values.any():
        return sample.flat()
    features = _design(problem.sides[0], "row"), _design(problem.sides[1], "column")
    fit = Factorisation(
        sample,
        options.rank,
        problem.seed,
        problem.workers,
        biases=options.biases,
        features=features,
    )
    ladders = {"penalty": fit.ridges().unless(options.penalty)}
    held = held_out(len(counts), problem.seed)
    settings, pair = fit.tuned(counts, held, ladders, fit.ridge_only)
    return fit.completion(fit.weighted(counts).settle(pair, fit.ridge_only, settings))


def _design(side: SideInformation, noun: str) -> sparse.csr_array | None:
    if side.adjacency is not None and side.adjacency.nnz:
        log.warning("The method imc takes only the ids from the %s graph.", noun)
    if not side.has_features:
        log.warning("There are no %s features, so imc gives each %s its own factors.", noun, noun)
        return None
    with_constant = np.column_stack([np.ones(len(side.numbers)), side.numbers])
    return replace(side, numbers=with_constant).features()


COMPLETER = Completer(complete_imc, ImcOptions)
