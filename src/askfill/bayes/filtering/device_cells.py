"""Many cells' moments on a PyTorch device: the part of the filter that costs most."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from askfill.bayes.filtering.filter import Entries, Outcome, Vectors
from askfill.core.arrays import Floats, Positions
from askfill.core.devices import BLOCK, free_on, on, torch_device
from askfill.core.memory import check_memory

_FEW = 4


def score_on(name: str, entries: Entries, rows: Vectors, cols: Vectors, out: Outcome) -> None:
    """Set the `score`, `linear` and `cross` of cells that have no effects."""
    sides = (entries.rows, rows), (entries.cols, cols)
    for part, (u, row_spread), (v, col_spread) in gathered(torch_device(name), *sides):
        biases = u[:, 0] + v[:, 0]
        u[:, 0] = v[:, 0] = 1
        found = (
            (u[:, 1:] * v[:, 1:]).sum(dim=1) + biases,
            through(row_spread, v)[1] + through(col_spread, u)[1],
            (row_spread[:, 1:, 1:] * col_spread[:, 1:, 1:]).sum(dim=(1, 2)).clamp(min=0),
        )
        out.score[part], out.linear[part], out.cross[part] = torch.stack(found).cpu().numpy()


def gathered(
    device: torch.device,
    rows: tuple[Positions, Sequence[Floats]],
    cols: tuple[Positions, Sequence[Floats]],
) -> Iterator[tuple[slice, list[Tensor], list[Tensor]]]:
    """Blocks of cells, each with its lines of some arrays by row and by column."""
    sides = []
    for positions, arrays in (rows, cols):
        needed, places = torch.unique(on(device, positions), return_inverse=True)
        # Picking lines out here takes longer than copying several times as many.
        if len(needed) * _FEW < len(arrays[0]):
            arrays = [array[needed.numpy(force=True)] for array in arrays]
        else:
            places = needed[places]
        size, free = sum(array.nbytes for array in arrays), free_on(device)
        check_memory(f"These cells' covariances on {device}", size, "Use the device cpu", free)
        sides.append((places, [on(device, array) for array in arrays]))
    size = BLOCK[device.type] // sum(array[0].size for array in (*rows[1], *cols[1])) + 1
    for start in range(0, len(rows[0]), size):
        part = slice(start, start + size)
        by_row, by_col = ([array[places[part]] for array in arrays] for places, arrays in sides)
        yield part, by_row, by_col


def through(matrices: Tensor, vectors: Tensor) -> tuple[Tensor, Tensor]:
    """Each M x, and each x' M x, as `askfill.core.steps.times` gives them."""
    images = (matrices @ vectors[..., None])[..., 0]
    return images, (images * vectors).sum(dim=1).clamp(min=0)
