import io
import json
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from askfill.service import listing
from askfill.service.file import changing, writer
from askfill.service.settings import Settings

VALUES = [3.0, -0.25, 1e-6, 123456789.123456, 0.1 + 0.2, 1e300, 2.0**53 + 2, 5e-324, 7.5, 8.5]
LINES = [
    {"row": f'r"{k % 3}\\\n', "col": f"é\0{k}", "value": value, "id": f"a{k}"}
    for k, value in enumerate(VALUES + np.random.default_rng(0).normal(size=50).round(6).tolist())
]


@pytest.fixture(params=[1, 4, 5000])
def study(request, path, monkeypatch):
    monkeypatch.setattr(listing, "_LINES_AT_ONCE", request.param)
    with changing(path) as db:
        Settings().write(db)
        db.executemany(
            "INSERT INTO answers (id, row, col, value, beyond, received) "
            "VALUES (:id, :row, :col, :value, 0, 0)",
            LINES,
        )
    return path


def listed(path, row=None):
    return json.loads(b"".join(listing.answers_as_json(path, row)))


def in_sheet(path):
    sheet = io.StringIO("".join(listing.answers_as_csv(path, None)))
    return pd.read_csv(sheet, engine="python", dtype=str)["value"].tolist()


def test_answers_come_back_to_the_last_digit_and_in_order(study):
    assert listed(study) == LINES
    assert listed(study, LINES[1]["row"]) == LINES[1::3]
    assert listed(study, "nobody") == []
    assert list(map(float, in_sheet(study))) == [line["value"] for line in LINES]


def test_bounds_draws_and_withdrawals_show_among_plain_answers(study):
    with closing(writer(study)) as db:
        db.execute("UPDATE answers SET withdrawn = 1 WHERE number <= 8 OR number > 50")
        db.execute("UPDATE answers SET beyond = 1 WHERE id = 'a8'")
        db.execute("UPDATE answers SET draw_chance = 0.5 WHERE id = 'a20'")
    changes = {"a8": {"value": ">7.5"}, "a20": {"draw_chance": 0.5}}
    assert listed(study) == [line | changes.get(line["id"], {}) for line in LINES[8:50]]
    assert (in_sheet(study)[:2], len(in_sheet(study))) == ([">7.5", "8.5"], 42)
