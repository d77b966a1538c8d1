"""Both sets of a device's kernels against numba's. Without a GPU, Triton interprets its own."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from askfill.bayes.gibbs.backends.device import Device, backend, plain
from askfill.bayes.gibbs.backends.local import Local
from tests.bayes.half_sweeps import held_by, sweep_of
from tests.devices import DEVICES


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", ["plain", "fused"])
@pytest.mark.parametrize("size", [1, 7, 15, 31, 33, 63, 64])
def test_a_half_sweep_is_numbas(device, name, size, workers, monkeypatch):
    kernels = plain
    if name == "fused":
        pytest.importorskip("triton")
        if device != "cuda" and (size > 33 or torch.cuda.is_available()):
            pytest.skip("left to a GPU")
        from askfill.bayes.gibbs.backends.device import fused as kernels
    monkeypatch.setattr(backend, "_kernels", lambda _: kernels)
    # Rows of no, one and several pieces, in several batches.
    monkeypatch.setattr(kernels, "PIECE", 64)
    monkeypatch.setattr(kernels, "numbers_per_piece", lambda _: 1)
    monkeypatch.setattr(backend, "BLOCK", {"cpu": 3, "cuda": 3})
    rng, lengths = np.random.default_rng(0), np.array([[64], [0], [1], [200], [65], [0]])
    table = np.where(rng.permutation(200) < lengths, rng.normal(size=(6, 200)), np.nan)
    weights = np.float32(rng.uniform(0.5, 2, lengths.sum() if size % 3 else 0))
    found = []
    for holder in (held_by(Local, table, workers), held_by(Device, table, workers, device)):
        holder.follow(SimpleNamespace(change=False, weights=weights))
        found.append(sweep_of(holder, 0, table.shape, size)[1])
        sums = holder.partner_sums(0, np.ones((200, 8), np.float32))
        np.testing.assert_array_equal(sums[:, :1], lengths)
    for expected, got in zip(*found, strict=True):
        np.testing.assert_allclose(got, expected, rtol=2e-3, atol=2e-3)


def test_a_gpu_without_triton_falls_back_on_pytorch_and_says_so(monkeypatch, caplog):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (9, 0))
    monkeypatch.setitem(sys.modules, "triton", None)
    assert backend._kernels.__wrapped__(torch.device("cuda")) is plain
    assert "without Triton" in caplog.text
