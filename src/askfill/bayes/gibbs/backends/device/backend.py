"""Holds the observations on a device, and hands batches of rows to the kernels that suit it.

The formulas and the noise are those of `askfill.bayes.gibbs.sweep`, so that every back end draws
the same chain but for rounding.
"""

import logging
from functools import cache
from types import ModuleType

import numpy as np
import torch
from torch import Tensor

from askfill.bayes.gibbs.backends.device import plain
from askfill.bayes.gibbs.backends.device.pieces import Batch, Observed, batches, by_row
from askfill.bayes.gibbs.backends.device.space import DeviceSpace
from askfill.bayes.gibbs.randomness import COUNTER_STEP, MIXERS, NORMAL, QUANTILE_BITS
from askfill.bayes.gibbs.space import Space
from askfill.bayes.gibbs.sweep import Conditions, Results
from askfill.bayes.gibbs.targets import Targets
from askfill.core.arrays import Floats
from askfill.core.cells import Cells, Shape
from askfill.core.devices import BLOCK, on, torch_device
from askfill.core.threads import Workers

log = logging.getLogger(__name__)

# The fused kernels keep a row in the registers and shared memory of one of a GPU's processors.
_WIDEST_FUSED = 64
_SUMMED_PIECE = 512


class Device:
    def __init__(
        self, cells: Cells, values: Floats, shape: Shape, workers: Workers, name: str
    ) -> None:
        self._device = device = torch_device(name)
        self.space: Space = DeviceSpace(device, workers)
        cols = on(device, cells.cols)
        self._col_order = cols.argsort(stable=True).to(
            torch.int32 if len(cols) < 2**31 else torch.int64
        )
        self.counts = (
            cells.by_row(shape[0]).sizes,
            cols.bincount(minlength=shape[1]).numpy(force=True),
        )
        self._partners = cols, on(device, cells.rows).index_select(0, self._col_order)
        self._values, self._weights = self._both_ways(values), self._both_ways(values[:0])
        self._normal = on(device, NORMAL)
        self._batched: dict[tuple[int, int, int], list[Batch]] = {}

    def partner_sums(self, axis: int, vectors: Floats) -> Floats:
        held, partners = self.space.put(vectors), self._partners[axis]
        sums = self.space.zeros(len(self.counts[axis]), vectors.shape[1])
        for batch in self._batches(axis, _SUMMED_PIECE, vectors.shape[1]):
            first, last = batch.edges[[0, -1]].tolist()
            starts = (batch.edges[:-1] - first).to(partners.dtype)
            terms = torch.nn.functional.embedding_bag(
                partners[first:last], held, starts, mode="sum"
            )
            sums[batch.rows] = by_row(terms, batch)
        return self.space.get(sums)

    def half_sweep(self, axis: int, given: Conditions, results: Results) -> None:
        size, width = len(given.precision), given.design.shape[1]
        kernels = _kernels(self._device) if width <= _WIDEST_FUSED else plain
        cells = Observed(self._partners[axis], self._values[axis], self._weights[axis])
        prior, noise, tightness = map(
            self.space.put, (given.precision, given.noise, given.tightness)
        )
        held = results._replace(errors=self.space.zeros(len(noise)))
        with torch.cuda.device(prior.get_device()):  # Triton launches on the current GPU
            for batch in self._batches(axis, kernels.PIECE, kernels.numbers_per_piece(width)):
                rows = batch.rows
                means = torch.as_tensor(given.prior_means)[rows, :size].contiguous()
                normals = self._normals(given.key, rows, size)
                own = prior, noise[rows], tightness[rows], means, normals
                kernels.draw(cells, batch, given.design, own, given.relaxation, held.of(rows))
        results.errors[:] = self.space.get(held.errors)

    def follow(self, targets: Targets) -> None:
        if targets.change:
            self._values = self._both_ways(targets.values)
        self._weights = self._both_ways(targets.weights)

    def _both_ways(self, numbers: Floats) -> tuple[Tensor, Tensor]:
        """A number for each cell, or for none, in order of row and in order of column."""
        held = self.space.put(numbers)
        return held, held.index_select(0, self._col_order[: len(held)])

    def _batches(self, axis: int, length: int, numbers: int) -> list[Batch]:
        """For pieces of this length, each of which takes up so many numbers."""
        if (key := (axis, length, numbers)) not in self._batched:
            starts, size = np.append(0, self.counts[axis].cumsum()), BLOCK[self._device.type]
            self._batched[key] = batches(starts, length, size // numbers + 1, self._device)
        return self._batched[key]

    def _normals(self, key: np.uint64, rows: slice, size: int) -> Tensor:
        """As `askfill.bayes.gibbs.randomness.normal`, in signed integers, which wrap alike."""
        counters = torch.arange(rows.start * size, rows.stop * size, device=self._device)
        bits = counters * _signed(COUNTER_STEP) + _signed(int(key))
        for shift, mixer in zip((30, 27), MIXERS, strict=True):
            bits = (bits ^ _shifted(bits, shift)) * _signed(mixer)
        return self._normal[_shifted(bits, 64 - QUANTILE_BITS)].view(-1, size)


@cache
def _kernels(device: torch.device) -> ModuleType:
    """The fused kernels where Triton can run them, and else PyTorch's operations."""
    is_nvidias = device.type == "cuda" and not torch.version.hip
    if not is_nvidias or torch.cuda.get_device_capability(device) < (8, 0):
        return plain
    try:
        import triton

        triton.runtime.driver.active.get_current_target()  # the first use of the C compiler
    except Exception as error:
        log.warning("The GPU has to work without Triton, and so more slowly: %s", error)
        return plain
    from askfill.bayes.gibbs.backends.device import fused

    return fused


def _signed(word: int) -> int:
    return word - (word >> 63 << 64)


def _shifted(bits: Tensor, shift: int) -> Tensor:
    """Shifted right, with zeros coming in."""
    return (bits >> shift) & ((1 << 64 - shift) - 1)
