"""One side's observations on a device, cut into pieces that can be summed side by side."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from askfill.core.arrays import Ints
from askfill.core.devices import on
from askfill.core.sparse import spans


class Observed(NamedTuple):
    """As in `askfill.bayes.gibbs.sweep.Lines`."""

    partners: Tensor
    values: Tensor
    weights: Tensor


class Batch(NamedTuple):
    """Some rows. Row i has the pieces from ``firsts[i]``, and piece p cells from ``edges[p]``."""

    rows: slice
    firsts: Tensor
    edges: Tensor


def batches(starts: Ints, length: int, size: int, device: torch.device) -> list[Batch]:
    """Rows in pieces of at most `length` cells, about `size` to a batch. An empty row has one."""
    counts = np.maximum(-(-np.diff(starts) // length), 1)
    owners, places = spans(np.zeros_like(counts), counts)
    edges = np.append(starts[owners] + places * length, starts[-1])
    firsts = np.append(0, counts.cumsum())
    cuts = np.unique(np.append(owners[::size], len(counts))).tolist()
    return [
        Batch(
            slice(start, stop),
            on(device, firsts[start : stop + 1] - firsts[start]),
            on(device, edges[firsts[start] : firsts[stop] + 1]),
        )
        for start, stop in pairwise(cuts)
    ]


def by_row(terms: Tensor, batch: Batch) -> Tensor:
    """The sum of each row's pieces' terms, taken in order, so that it is the same in every run."""
    return torch.segment_reduce(terms, "sum", offsets=batch.firsts, unsafe=True)
