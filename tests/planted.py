"""Tables with a known truth, for the tests."""

import numpy as np
import pandas as pd


def low_rank(rows=40, cols=30, rank=2, noise=0.2, seed=0):
    """Biases, factors and Gaussian noise."""
    rng = np.random.default_rng(seed)
    signal = rng.normal(size=(rows, rank)) @ rng.normal(size=(rank, cols)) / np.sqrt(rank)
    biases = rng.normal(0, 0.5, (rows, 1)) + rng.normal(0, 0.5, cols)
    return signal + biases + noise * rng.normal(size=(rows, cols))


def hide(table, share=0.5, seed=1):
    """The table with about this share of its cells made gaps."""
    return np.where(np.random.default_rng(seed).random(table.shape) < share, np.nan, table)


def long(table):
    """The measured cells of an array, in long form."""
    rows, cols = np.nonzero(~np.isnan(table))
    return pd.DataFrame({"row": rows, "col": cols, "value": table[rows, cols]})


def gaps(table):
    return np.argwhere(np.isnan(table))


def gap_error(filled, truth, table):
    """The root mean square error over the gaps of `table`."""
    return np.sqrt(np.mean((np.asarray(filled) - truth)[np.isnan(table)] ** 2))


def coverage(predicted, values):
    return np.mean((predicted["lower"] <= values) & (values <= predicted["upper"]))


def pairs(frame):
    return list(zip(frame["row"].tolist(), frame["col"].tolist(), strict=True))
