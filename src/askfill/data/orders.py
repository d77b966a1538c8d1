"""The sheet that goes to the bench, and comes back with answers in it."""

import hashlib

import numpy as np
import pandas as pd

from askfill.data.spelling import spelled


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
