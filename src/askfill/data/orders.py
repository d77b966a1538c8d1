"""The sheet that goes to the bench, and comes back with answers in it."""

import hashlib
from pathlib import Path

import numpy as np
import pandas as pd

from askfill.core.errors import InputError
from askfill.data.read import read
from askfill.data.spelling import spelled
from askfill.data.wording import counted


def order_sheet(picks: pd.DataFrame, known: int) -> pd.DataFrame:
    """Picked cells with an empty `value` column to type into, and an answer `id` for each line.

    The same picks after the same number of `known` observations get the same ids. Any other sheet
    gets others, so that a cell which is ordered again later counts again.

    >>> order_sheet(pd.DataFrame({"row": ["a"], "col": ["x"], "gain": [0.5]}), 0).columns.tolist()
    ['row', 'col', 'value', 'gain', 'id']
    """
    cells = [[*map(spelled, picks[side].tolist())] for side in ("row", "col")]
    digest = hashlib.blake2s(repr((known, cells)).encode(), digest_size=5).hexdigest()
    # With a letter first, no spreadsheet takes the id for a number or a date.
    sheet = picks.assign(id=[f"k{digest}-{line + 1}" for line in range(len(picks))])
    sheet.insert(list(sheet.columns).index("col") + 1, "value", np.nan)
    return sheet


def check_unanswered(path: Path) -> None:
    """Refuse to replace a sheet that someone has typed answers into."""
    try:
        earlier = read(path) if path.expanduser().is_file() else None
    except InputError:
        return
    if earlier and earlier.answer_ids is not None:
        raise InputError(
            f"{path} holds {counted(len(earlier), 'answer')}, which a new sheet would replace. "
            "Choose another name."
        )
