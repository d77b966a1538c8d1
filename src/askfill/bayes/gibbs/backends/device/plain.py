"""The half-sweep of `askfill.bayes.gibbs.sweep` in PyTorch's own operations, for any device."""

import math

import torch
from torch import Tensor

from askfill.bayes.gibbs.backends.device.pieces import Batch, Observed, by_row
from askfill.bayes.gibbs.sweep import ROUNDING
from askfill.core.errors import ConvergenceError

PIECE = 64


def numbers_per_piece(width: int) -> int:
    return width * (PIECE + 8 * width)


def draw(
    cells: Observed,
    batch: Batch,
    design: Tensor,
    given: tuple[Tensor, ...],
    relaxation: float,
    results: tuple[Tensor, ...],
) -> None:
    """Draw a batch's rows.

    `given` has P, and the rows' noise precisions, multipliers of P, prior means and normals.
    `results` has the rows' parts of `askfill.bayes.gibbs.sweep.Results`.
    """
    prior, noise, tightness, prior_means, normals = (part.double() for part in given)
    (draws, means, errors, covariances), size = results, len(prior)
    grams = by_row(_grams(cells, batch.edges, design, size), batch).double()
    t, s = noise[:, None], tightness[:, None]
    lower = _factorised(s[..., None] * prior, t[..., None] * grams[:, :size, :size])
    pull = s * (prior_means @ prior) + t * grams[:, size, :size]
    mean = torch.cholesky_solve(pull[..., None], lower)[..., 0]
    spread = torch.linalg.solve_triangular(lower.mT, normals[..., None], upper=True)[..., 0]
    new = mean + relaxation * (mean - draws[:, :size]) + math.sqrt(1 - relaxation**2) * spread
    misfit = torch.nn.functional.pad(-new, (0, 1), value=1.0)
    errors[:] = torch.einsum("ni,nij,nj->n", misfit, grams, misfit) + ROUNDING * grams[:, -1, -1]
    draws[:, :size], means[:, :size] = new, mean
    if len(covariances):
        covariances[:, :size, :size] += torch.cholesky_inverse(lower)


def _grams(cells: Observed, edges: Tensor, design: Tensor, size: int) -> Tensor:
    """Each piece's G. Pieces are padded to one length, which makes that one batched product."""
    places = edges[:-1, None] + torch.arange(PIECE, device=edges.device)
    scales = (places < edges[1:, None]).float()
    places.clamp_(max=len(cells.partners) - 1)
    if len(cells.weights):
        scales *= cells.weights[places]
    lines = design[cells.partners[places]] * scales[..., None]
    lines[..., size] += lines[..., 0] * cells.values[places]
    return (lines.mT @ lines)[:, : size + 1, : size + 1]


def _factorised(prior: Tensor, evidence: Tensor) -> Tensor:
    """Cholesky factors of the sums. Where rounding has outweighed the prior, more is added."""
    diagonal = torch.diag_embed(evidence.diagonal(dim1=1, dim2=2)) * ROUNDING
    for _ in range(6):
        lower, failures = torch.linalg.cholesky_ex(prior + evidence + diagonal)
        if not failures.any():
            return lower  # type: ignore[no-any-return]
        diagonal[failures > 0] *= 10
    raise ConvergenceError("A row's precision is not positive definite.")
