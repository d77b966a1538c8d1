"""A device's memory, as the space of a chain's vectors."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from askfill.bayes.gibbs.space import Space
from askfill.core.arrays import Doubles, Floats
from askfill.core.devices import BLOCK, fetched, on
from askfill.core.threads import Workers, blocks

_Out = TypeVar("_Out")


class DeviceSpace(Space):
    xp = torch

    def __init__(self, device: torch.device, workers: Workers) -> None:
        super().__init__(workers)
        self.device = device

    def zeros(self, *shape: int) -> Tensor:
        return torch.zeros(shape, dtype=torch.float32, device=self.device)

    def put(self, array: Floats) -> Tensor:
        return on(self.device, super().put(array))

    def get(self, held: Tensor) -> Floats:
        return fetched(held, self.workers)

    def blocks(self, task: Callable[[slice], _Out], count: int, width: int) -> list[_Out]:
        return [task(at) for at in blocks(0, count, width, BLOCK[self.device.type])]

    def inner(self, first: Tensor, second: Tensor) -> Doubles:
        # A device's blocks are too long to be summed in single precision.
        return np.asarray((first.double().T @ second.double()).numpy(force=True))

    def add_outer(self, matrices: Tensor, vectors: Tensor, weight: float) -> None:
        matrices.addcmul_(vectors[:, :, None], vectors[:, None, :], value=weight)
