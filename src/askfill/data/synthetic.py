"""Generated tables, whose every value is known."""

import numpy as np
import pandas as pd


def drug_screen(lines: int = 150, drugs: int = 60, rank: int = 4, seed: int = 0) -> pd.DataFrame:
    """A complete, made-up screen in long form: low rank, with some assays noisier than others.

    >>> drug_screen(3, 2).columns.tolist()
    ['cell_line', 'drug', 'value']
    """
    rng = np.random.default_rng(seed)
    sensitivity = rng.normal(size=(lines, rank)) * rng.lognormal(0, 0.4, (lines, 1))
    action = rng.normal(size=(drugs, rank)) * rng.lognormal(0, 0.4, (drugs, 1))
    noise = np.outer(rng.lognormal(0, 0.4, lines), rng.lognormal(0, 0.4, drugs))
    values = 50 + rng.normal(0, 4, (lines, 1)) + rng.normal(0, 8, drugs)
    values += 10 * sensitivity @ action.T / np.sqrt(rank) + rng.normal(0, 2 * noise)
    return pd.DataFrame(
        {
            "cell_line": np.repeat([f"line-{i + 1}" for i in range(lines)], drugs),
            "drug": np.tile([f"drug-{j + 1}" for j in range(drugs)], lines),
            "value": values.ravel().round(2),
        }
    )
