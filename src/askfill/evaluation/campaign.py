"""Replays rounds of asking and measuring on a table whose values are known."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from askfill.api.calls import ask, fit
from askfill.core.arrays import Flags, Floats
from askfill.core.cells import Cells
from askfill.core.checks import check_choice
from askfill.core.errors import InputError
from askfill.core.progress import progress_bar
from askfill.data.read import read


def replay_campaign(
    truth: Any,
    start: int,
    batches: Sequence[int],
    method: str = "variance",
    *,
    held_out: int = 0,
    score: str = "whole_table",
    seed: int = 0,
    **options: Any,
) -> pd.DataFrame:
    """Start from random cells, then ask for each batch in turn and reveal its values.

    Parameters
    ----------
    truth
        Anything that `askfill.read` takes. Its cells are all that can be asked for or scored.
    start, batches
        How many cells are known at first, and how many each round adds.
    held_out
        How many cells no sampler may pick. The seed alone decides these and the start.
    score : {"whole_table", "fixed"}
        The sampler's targets: all the cells of `truth`, or the held-out ones.
    **options
        Passed to `askfill.fit`.

    Returns
    -------
    A line for the start and one for each round: `measured`, and three root mean square errors.
    `whole_table` counts measured cells as exact, `leftover` is over the cells that could have been
    picked and were not, and `fixed` is over the held-out cells.
    """
    check_choice("score", score, ["whole_table", "fixed"])
    data = read(truth)
    cells = Cells.of(data.rows, data.cols)
    if start + sum(batches) + held_out > len(cells):
        raise InputError(f"The campaign needs more than the table's {len(cells):,} cells.")
    cell_of = cells.find(data.rows, data.cols)
    ids = pd.DataFrame({"row": data.row_ids.take(cells.rows), "col": data.col_ids.take(cells.cols)})
    places = np.random.default_rng(seed).permutation(len(cells))
    fixed, known = places < held_out, (held_out <= places) & (places < held_out + start)
    targets = ids[fixed] if score == "fixed" else ids

    lines = []
    with progress_bar(f"Replaying {method} sampling") as report:
        for batch in [*batches, 0]:
            model = fit(data.take(known[cell_of]), seed=seed, **options)
            errors = model.predict(ids)["estimate"].to_numpy()[cell_of] - data.values
            lines.append(
                _scores(errors, known[cell_of], fixed[cell_of]) | {"measured": known.sum()}
            )
            report(len(lines) / (len(batches) + 1))
            if batch:
                pool = ids[~known & ~fixed]
                picks = (
                    model.ask(batch, candidates=pool, targets=targets[~known[targets.index]])
                    if method == "variance"
                    else ask(model.data, batch, method, candidates=pool, seed=seed + len(lines))
                )
                rows, cols = (
                    data.row_ids.positions(picks["row"]),
                    data.col_ids.positions(picks["col"]),
                )
                known[cells.find(rows, cols)] = True
    return pd.DataFrame(lines, columns=["measured", "whole_table", "leftover", "fixed"])


def cells_to_match(campaign: pd.DataFrame, error: float, score: str = "whole_table") -> float:
    """How many cells a campaign had measured when it first got down to an error; NaN if never.

    >>> cells_to_match(pd.DataFrame({"measured": [100, 200], "whole_table": [4.0, 2.0]}), 2.5)
    175.0
    """
    errors = np.minimum.accumulate(campaign[score].to_numpy())
    return float(np.interp(error, errors[::-1], campaign["measured"][::-1], left=np.nan))


def _scores(errors: Floats, known: Flags, fixed: Flags) -> dict[str, float]:
    parts = {
        "whole_table": np.where(known, 0, errors),
        "leftover": errors[~known & ~fixed],
        "fixed": errors[fixed],
    }
    return {name: np.sqrt(np.mean(part**2)) for name, part in parts.items() if len(part)}
