"""Callers who ask at once share the work, and each gets what it would get alone."""

import asyncio
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

import askfill
from askfill.samplers import screening, variance
from askfill.service.live_model import LiveModel
from askfill.service.offers import Offers
from askfill.service.orders import Order
from askfill.service.seeding import opened
from tests.planted import hide, low_rank, pairs

ROWS = [3, 1, "new", 0, 2]


@pytest.fixture(scope="module", params=["numbers", "ratings"])
def model(request):
    table = low_rank(12, 400, noise=0.5)
    table = table if request.param == "numbers" else np.clip(np.rint(table + 3), 1, 5)
    known = hide(table, 0.9)
    known[0], known[2, 2:] = table[0], table[2, 2:]
    known[2, :2] = np.nan
    kind = "number" if request.param == "numbers" else "ordinal"
    return askfill.fit(known, effort="quick", kind=kind, col_groups={j: j % 3 for j in range(400)})


def each_alone_and_together(model, **options):
    live, offers = LiveModel(model, 0), Offers(options)
    pending = pairs(model.ask(2, rows=[1]))
    together = offers.picks(live, 2, None, {"rows": ROWS}, pending, apart=True)
    alone = [line for row in ROWS for line in offers.picks(live, 2, None, {"rows": [row]}, pending)]
    return (pd.DataFrame(sorted(lines, key=lambda x: str(x["row"]))) for lines in (alone, together))


@pytest.mark.parametrize("goal", ["cells", "row_means", "col_means", "mastery"])
def test_rows_apart_get_their_own_picks_and_errors(model, goal):
    with patch("askfill.samplers.variance._Greedy._lottery", lambda *_: variance._NO_LOTTERY):
        alone, together = each_alone_and_together(model, goal=goal)
    assert len(alone) == 8
    pd.testing.assert_frame_equal(together, alone, rtol=1e-4)


def test_each_row_stops_at_its_own_error(model):
    until = model.ask(1, rows=[1])["expected_error"][0] * 1.001
    with patch("askfill.samplers.variance._check_floor"):
        alone, together = each_alone_and_together(model, until=until)
    assert 0 < len(alone) < 8
    pd.testing.assert_frame_equal(together, alone, rtol=1e-4)


def test_long_rows_are_screened_beside_short_ones(model, monkeypatch):
    best, _ = each_alone_and_together(model)
    monkeypatch.setattr(screening, "_PER_PICK", 100)
    _, short = each_alone_and_together(model)
    assert short["row"].tolist() == best["row"].tolist()
    assert not short.equals(best)
    np.testing.assert_allclose(short[["gain", "expected_error"]], best.iloc[:, 2:], rtol=0.2)


def test_a_refusal_or_a_repeated_row_leaves_the_others_alone(path, known):
    library = askfill.fit(known, effort="quick")
    floor = {"until": 1e-9}
    wanted = [("line-1", {}), ("line-2", floor), ("line-1", {}), ("line-3", {}), ("line-4", floor)]

    async def at_once(study):
        calls = (study.next(Order(1, None, 60, [row], options)) for row, options in wanted)
        try:
            return await asyncio.gather(*calls, return_exceptions=True)
        finally:
            await study.close()

    with opened(path, known, effort="quick", threads=1) as study:
        first, refused, again, other, also_refused = asyncio.run(at_once(study))
    assert pairs(pd.DataFrame(first + again)) == pairs(library.ask(2, rows=["line-1"]))
    assert pairs(pd.DataFrame(other)) == pairs(library.ask(1, rows=["line-3"]))
    assert "noise floor" in str(refused)
    assert str(refused) != str(also_refused)
