"""PyTorch's devices, by the names that users give them. PyTorch is imported only if one is."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from askfill.core.arrays import Positions
from askfill.core.errors import InputError
from askfill.core.extras import require
from askfill.core.kernels import aligned_zeros
from askfill.core.sparse import counts_of
from askfill.core.threads import Workers

if TYPE_CHECKING:
    import torch

BLOCK = {"cpu": 1 << 22, "cuda": 1 << 27}
"""How many numbers to work on at a time: enough to fill a GPU, or a processor's cache."""

# Fewer cells than this, in all or for each row and column that has to be copied to a device, are
# done here before they would have got there.
_LEAST_CELLS, _LEAST_EACH = 10_000, 10

_NAME = re.compile(r"cpu|torch-cpu|cuda(:(0|[1-9][0-9]?))?")


def check_device(name: object) -> None:
    """Refuse an unknown or absent device. "torch-cpu" runs a GPU's code without a GPU."""
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        raise InputError(f"The device must be cpu, cuda, cuda:N or torch-cpu, not {name!r}.")
    if name != "cpu":
        torch_device(name)


def torch_device(name: str) -> torch.device:
    require("torch", f"The device {name}", "torch")
    import torch

    device = torch.device(name.removeprefix("torch-"))
    if device.type == "cuda" and (device.index or 0) >= (count := torch.cuda.device_count()):
        cause = f"finds only {count}" if count else "finds no GPU"
        raise InputError(
            f"The device is {name}, but PyTorch {torch.__version__} "
            f"{cause if torch.version.cuda else 'was built without CUDA'}. Use the device cpu, or "
            "a machine with an NVIDIA GPU and a CUDA build of PyTorch."
        )
    return device


def is_worth(name: str, rows: Positions, cols: Positions) -> bool:
    """Whether to work on these cells on a device."""
    if name == "cpu" or len(rows) < _LEAST_CELLS:
        return False
    lines = sum(np.count_nonzero(counts_of(side, side.max() + 1)) for side in (rows, cols))
    return bool(len(rows) >= _LEAST_EACH * lines)


def free_on(device: torch.device) -> float | None:
    """The bytes that a GPU has left, with those that PyTorch keeps for later. Else None."""
    import torch

    if device.type != "cuda":
        return None
    kept = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return torch.cuda.mem_get_info(device)[0] + kept


def on(device: torch.device, array: NDArray[Any]) -> torch.Tensor:
    """A copy of an array on a device."""
    import torch

    return torch.tensor(np.ascontiguousarray(array), device=device)


def fetched(tensor: torch.Tensor, workers: Workers) -> NDArray[np.float32]:
    """A copy of a tensor of single precision."""
    import torch

    array = aligned_zeros(*tensor.shape)
    # The first write to each page costs more than the copy, unless threads share that work.
    flat = array.reshape(-1)
    workers.blocks(lambda at: flat[at].fill(0), len(flat))
    torch.from_numpy(array).copy_(tensor)
    return array
