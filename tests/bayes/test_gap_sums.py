import numpy as np
import pytest

import askfill
from askfill.bayes.uses.gap_sums import gap_sums
from askfill.core.threads import ALONE
from tests.planted import hide, low_rank


def cell_by_cell(posterior, table, side, line, partners):
    """The variance of a line's gaps' sum, and the pull of its answers, with dense matrices."""
    (own, others), values = (
        (posterior.rows, posterior.cols)[:: 1 - 2 * side],
        table.take(line, side),
    )
    every = np.arange(len(values), dtype=np.int32)
    shifts, scales = posterior.scaling.at(np.full_like(every, line) if side else every)
    (i,), j = own.slots_of([line]), others.slots_of(every)
    w, x = np.r_[1, own.means[i, 1:]], np.c_[np.ones(len(j)), others.means[j, 1:]]
    noise = own.noise[i] * others.noise[j]
    noise += np.einsum("kl,jkl->j", own.covariances[i, 1:, 1:], others.covariances[j, 1:, 1:])
    joint = x @ own.covariances[i] @ x.T + np.diag(noise + others.covariances[j] @ w @ w)
    weights = scales * (np.isnan(values) & np.isin(every, partners))
    misses = (values - shifts) / scales - own.means[i, 0] - others.means[j] @ w
    pulled = np.nan_to_num(misses / noise) @ x
    return weights @ joint @ weights, weights @ x @ own.covariances[i] @ pulled


@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize("narrowed", [False, True])
def test_the_closed_form_is_near_the_sum_over_every_pair_of_gaps(side, narrowed):
    table = hide(low_rank(60, 50, noise=0.7), 0.6)
    table[:, 0] = 1e6 * low_rank(60, 50, noise=0.7)[:, 0]  # which dwarfs the gaps, and has none
    model = askfill.fit(table, effort="quick")
    posterior, measured = model.learner.posterior, model.learner.ledger.table.measured
    chosen = [np.arange(narrowed, size, 1 + narrowed, dtype=np.int32) for size in table.shape]
    spreads, held_back = gap_sums(posterior, measured, side, chosen, ALONE)
    exact = np.array(
        [cell_by_cell(posterior, table, side, k, chosen[1 - side]) for k in chosen[side]]
    )
    some = exact[:, 0] > 0
    np.testing.assert_allclose(spreads[some] ** 2, exact[some, 0], rtol=0.05)
    pulls, found = (part[some] / np.sqrt(exact[some, 0]) for part in (exact[:, 1], held_back))
    assert np.linalg.norm(found - pulls) < 0.05 * np.linalg.norm(pulls)
