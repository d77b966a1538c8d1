import subprocess
import sys
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse, special

import askfill
from askfill.completers.factors import Sample
from askfill.completers.neural import training
from askfill.completers.neural.gcmc_network import GcmcNetwork
from askfill.completers.neural.layers import Dropout, SparseMatrix, tensor
from askfill.completers.neural.levels import to_levels
from askfill.completers.neural.nmc_network import NmcNetwork
from askfill.completers.neural.options import GcmcOptions, NmcOptions
from askfill.completers.search import held_out
from askfill.core.cells import Measured
from tests import planted
from tests.devices import CUDA

CPU = torch.device("cpu")
BRIEF = {"hidden": 40, "rank": 8, "epochs": 20}
both = pytest.mark.parametrize("method", ["gcmc", "nmc"])


def ratings():
    """Levels 1, 2 and 5, with a cell in every row and column."""
    table = planted.hide(np.random.default_rng(0).choice([1.0, 2.0, 5.0], (9, 7)), 0.3)
    rows, cols = np.nonzero(~np.isnan(table))
    cells = rows.astype(np.int32), cols.astype(np.int32)
    return table, Measured.merge(table.shape, *cells, table[rows, cols])


def random_weights(network):
    rng = np.random.default_rng(1)
    arrays = {name: rng.normal(size=w.shape) for name, w in network.first_weights(rng).items()}
    return arrays, {name: tensor(array, CPU) for name, array in arrays.items()}


def loss_without_dropout(network, weights):
    (loss,) = network.losses(weights, Dropout(0, 0, CPU), np.random.default_rng(0))
    return float(loss)


@pytest.mark.parametrize(("accumulate", "normalise"), [("stack", "left"), ("sum", "symmetric")])
def test_gcmc_follows_its_formulas(accumulate, normalise, workers):
    table, measured = ratings()
    features = [np.random.default_rng(size).normal(size=(size, 2)) for size in table.shape]
    options = GcmcOptions(6, 4, feature_width=3, accumulate=accumulate, normalise=normalise)
    sides = tuple(map(sparse.csr_array, features))
    network = GcmcNetwork(measured, sides, options, np.ones(len(measured), bool), CPU)
    w, weights = random_weights(network)

    def embed(side, table, features):
        known = ~np.isnan(table)
        own, theirs = known.sum(1, keepdims=True), known.sum(0)
        c = own if normalise == "left" else np.sqrt(own * theirs)
        links, messages = [(table == value) / c for value in (1, 2, 5)], w[f"{side} messages"]
        if accumulate == "stack":
            h = np.hstack([links[r] @ messages[:, r] for r in range(3)])
        else:
            h = sum(links[r] @ messages[:, : r + 1].sum(1) for r in range(3))
        h = np.hstack([h, features @ w[f"{side} features"] + w[f"{side} bias"]])
        return np.maximum(h, 0) @ w[f"{side} dense"]

    u, v = embed("row", table, features[0]), embed("col", table.T, features[1])
    logits = np.einsum("ik,rs,skl,jl->ijr", u, w["mixture"], w["bases"], v)
    logs = special.log_softmax(logits, axis=2)
    entropy = -logs[table[:, :, None] == [1, 2, 5]].mean()
    assert loss_without_dropout(network, weights) == pytest.approx(entropy, rel=1e-4)
    grid = network.completion(weights).grid(table.shape, workers)
    np.testing.assert_allclose(grid, np.exp(logs) @ [1, 2, 5], atol=1e-3)


def test_nmc_follows_its_formulas(workers):
    table, measured = ratings()
    options = NmcOptions(hidden=6, rank=4, dropout=0.5)
    network = NmcNetwork(Sample.of_cells(measured), options, np.ones(len(measured), bool), CPU)
    w, weights = random_weights(network)
    mapped = (table - 3) / 2

    def norm(layer, x, batch):
        scores = (x - batch.mean(0)) / np.sqrt(batch.var(0) + 1e-5)
        return scores * w[f"{layer} gain"] + w[f"{layer} bias"]

    def embed(side, lines, masks):
        first, linear = np.nan_to_num(lines) @ w[f"{side} 1 linear"], w[f"{side} 2 linear"]
        hidden = np.maximum(norm(f"{side} 1", first, first), 0)
        u = norm(f"{side} 2", hidden @ linear, np.vstack(hidden * masks[:, None] @ linear))
        return u / np.linalg.norm(u, axis=1, keepdims=True)

    def cosines(masks):
        return embed("row", mapped, masks) @ embed("col", mapped.T, masks).T

    error = np.sqrt(np.nanmean((cosines(np.ones((1, 6))) - mapped) ** 2))
    assert loss_without_dropout(network, weights) == pytest.approx(error, rel=1e-4)
    every_mask = 2.0 * np.array(list(np.ndindex((2,) * 6)))
    grid = network.completion(weights).grid(table.shape, workers)
    np.testing.assert_allclose(grid, 3 + 2 * cosines(every_mask), atol=1e-3)


def test_sparse_layers_have_the_gradients_of_dense_ones():
    rng = np.random.default_rng(0)
    dense = rng.normal(size=(6, 5)) * (rng.random((6, 5)) < 0.5)
    dense[-1] = dense[:, 2] = 0
    matrix, full = SparseMatrix(sparse.csr_array(dense), CPU), tensor(dense, CPU)
    left, right = (tensor(rng.normal(size=(size, 3)), CPU).requires_grad_() for size in (6, 5))
    scales = tensor(rng.normal(size=5), CPU)
    ours = matrix.dots(left + matrix.product(right, scales), right)
    theirs = ((left + full * scales @ right) @ right.T)[full != 0]
    slopes = [torch.autograd.grad(dots.sin().sum(), [left, right]) for dots in (ours, theirs)]
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*slopes)


def test_dropout_between_layers_has_the_gradients_of_its_formula():
    rng = np.random.default_rng(0)
    given = [tensor(rng.normal(size=shape), CPU).requires_grad_() for shape in ((6, 5), (5, 3))]
    ours = Dropout(0.4, 1, CPU).between(*given)
    theirs = Dropout(0.4, 1, CPU).mask(6, 5) * given[0].relu() @ given[1]
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(x.sin().sum(), given) for x in (ours, theirs)))


def test_dropout_keeps_its_share_and_the_mean():
    lanes = Dropout(0.7, 0, CPU).mask(100_000, 4).numpy()
    error = 5 * np.sqrt(0.7 * 0.3 / len(lanes))
    np.testing.assert_allclose((lanes == 0).mean(0), 0.7, atol=error)
    np.testing.assert_allclose(lanes.mean(0), 1, atol=error / 0.3)


def test_bins_lose_as_little_as_the_best_quantiser():
    values = np.random.default_rng(0).normal(size=50_000)
    levels, centres = to_levels(values, 10)
    assert len(centres) == 10
    # Lloyd and Max's ten levels leave 0.0229 of a normal variance, and ten equal shares 0.041.
    assert np.mean((centres[levels] - values) ** 2) < 0.025


@both
@pytest.mark.parametrize("device", ["cpu", CUDA])
def test_the_defaults_find_a_planted_truth(method, device):
    truth = planted.low_rank(60, 40)
    table = planted.hide(truth)
    means = np.nanmean(table, 0) + np.nanmean(table, 1, keepdims=True) - np.nanmean(table)
    error = planted.gap_error(askfill.fit(table, method, device=device).fill(), truth, table)
    assert error < 0.65 * planted.gap_error(means, truth, table)


def test_nmc_learns_from_small_batches():
    truth = planted.low_rank()
    table = planted.hide(truth)
    options = {"batch_rows": 20, "batch_cols": 10, "epochs": 40, "early_stopping": False}
    filled = askfill.fit(table, "nmc", **options).fill()
    assert planted.gap_error(filled, truth, table) < 0.55 * truth.std()


@pytest.mark.parametrize("side", ["row_features", "row_graph", "col_features", "col_graph"])
def test_gcmc_places_an_id_by_its_side_table_alone(side):
    signs = np.resize([1.0, -1.0], 40)
    table = planted.hide(np.outer(signs, np.ones(12)), 0.7)
    table[-2:] = np.nan
    side_table = pd.DataFrame({"id": range(40), "team": np.where(signs > 0, "a", "b")})
    if side.endswith("graph"):
        side_table = [(k, k % 2) for k in range(2, 40)]
    turn = np.transpose if side.startswith("col") else np.asarray
    options = BRIEF | {side: side_table, "epochs": 60, "early_stopping": False}
    high, low = turn(askfill.fit(turn(table), "gcmc", **options).fill().to_numpy())[-2:].mean(1)
    assert high - low > 0.5


@both
def test_training_stops_on_cells_that_it_has_not_seen(method, monkeypatch):
    """Noise can only be overfitted, which the fitted cells would never show."""
    epochs, run_epoch = Counter(), training.Trainer.run_epoch

    def recorded(self):
        epochs[self] += 1
        run_epoch(self)

    monkeypatch.setattr(training.Trainer, "run_epoch", recorded)
    table = np.random.default_rng(0).normal(size=(30, 30))
    askfill.fit(table, method, hidden=100, rank=16, dropout=0, epochs=2000)
    searched, final = epochs.values()
    assert final + 100 == searched < 300


@both
def test_the_final_fit_learns_the_held_out_cells_too(method):
    table = planted.low_rank(12, 10)
    assert held_out(table.size, 0).any()
    stopped, fixed = (
        askfill.fit(table, method, **BRIEF | {"epochs": 5, "early_stopping": stops})
        for stops in (True, False)
    )
    cells = list(np.ndindex(table.shape))
    pd.testing.assert_frame_equal(stopped.predict(cells), fixed.predict(cells))


@both
def test_the_callers_pytorch_settings_neither_matter_nor_change(method):
    table, before = planted.hide(planted.low_rank(300, 200)), torch.get_num_threads()
    options = {"epochs": 3}
    try:
        torch.set_num_threads(1)
        expected = askfill.fit(table, method, threads=1, **options).fill()
        torch.set_num_threads(3)
        torch.set_default_dtype(torch.float64)
        state = torch.manual_seed(7).get_state()
        with torch.inference_mode():
            filled = askfill.fit(table, method, threads=2, **options).fill()
        assert torch.get_num_threads() == 3
        assert torch.equal(torch.get_rng_state(), state)
    finally:
        torch.set_num_threads(before)
        torch.set_default_dtype(torch.float32)
    pd.testing.assert_frame_equal(filled, expected, check_exact=True)
    assert not askfill.fit(table, method, seed=1, **options).fill().equals(expected)


@both
@pytest.mark.parametrize(
    "table",
    [
        [[1, 2, np.nan]],
        [[1], [np.nan], [2]],
        [[1, np.nan], [np.nan, 2]],
        [[1] * 10 + [2, np.nan]],
    ],
)
def test_tiny_tables_get_estimates_within_their_range(method, table):
    model = askfill.fit(np.array(table, float), method, **BRIEF)
    estimates = np.append(model.fill(), model.predict([("new", 0), (0, "new")])["estimate"])
    assert ((estimates > 1 - 1e-6) & (estimates < 2 + 1e-6)).all()


@both
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"device": "tpu"}, "must be cpu, cuda"),
        ({"device": "cuda"}, "Use the device cpu"),
        ({"dropout": 1}, "dropout must be below 1"),
        ({"learning_rate": 0}, "learning_rate must"),
        ({"epochs": 0}, "epochs must"),
        ({"early_stopping": "no"}, "True or False"),
        ({"hidden": 10**9}, "would take about .* GB"),
    ],
)
def test_refusals(method, options, message, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    with pytest.raises(askfill.InputError, match=message):
        askfill.fit(planted.low_rank(), method, **options)


def test_without_pytorch_the_message_gives_the_install_command():
    code = """
import sys
sys.modules["torch"] = None
import askfill, askfill.completers.neural.levels
for method in ("gcmc", "nmc"):
    try:
        askfill.fit(None, method)
    except askfill.InputError as error:
        print(error)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.count('pip install ".[torch]"') == 2
