import json

import httpx
import numpy as np
import pytest

from askfill.core.errors import InputError
from askfill.service import guard
from askfill.service.file import changing
from askfill.service.listing import answers_as_json
from askfill.service.live_model import cell_list
from askfill.service.offers import Offers
from askfill.service.rebuild import rebuild
from askfill.service.settings import Settings
from askfill.service.store import Store

GOOD = b'{"row": "a", "col": "b", "value": 1}'


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        (b'"value": NaN', "not a finite number"),
        (b'"value": -Infinity', "not a finite number"),
        (b'"value": 1e999', "not a finite number"),
        (b'"value": 1' + b"0" * 400, "not a finite number"),
        (b'"value": 1e101', "too large"),
        (b'"value": 5e-324', "too small"),
        (b'"value": "inf"', "not finite"),
        (b'"value": "NaN"', "not a number"),
        (b'"value": ""', "not a number"),
        (b'"value": "lots"', '"lots"'),
        (b'"value": true', "right/wrong"),
        (b'"value": null', "give a number"),
        (b'"value": [1]', "give a number"),
        (b'"value": 1, "row": true', "an id is"),
        (b'"value": 1, "row": 7.5', "an id is"),
        (b'"value": 1, "row": " "', "from 1 to 1,000"),
        (b'"value": 1, "row": "a\\u0000b"', "NUL"),
        (b'"value": 1, "row": "\\ud800"', "invalid JSON"),
        (b'"value": 1, "row": "\xff"', "invalid JSON"),
        (b'"value": 1, "tme": 3', "no such field"),
        (b'"value": 1, "time": true', "ISO 8601"),
        (b'"value": 1, "time": 1e300', "out of range"),
        (b'"value": 1, "time": "soon"', '"soon"'),
        (b'"value": 1, "time": "2024-13-45"', "2024-13-45"),
        (b'"value": 1, "time": "NA"', "no time"),
        (b'"value": 1, "draw_chance": 2', "draw_chance"),
        (b'"value": 1, "id": ' + b"[" * 5000, "invalid JSON"),
        (b'"id": 1', "required"),
    ],
    ids=lambda given: given[:30].decode(errors="replace") if isinstance(given, bytes) else "",
)
def test_a_bad_answer_is_refused_with_all_its_batch(shared, fields, cause):
    body = b'[%s, {"row": "a", "col": "c", %s}]' % (GOOD, fields)
    assert cause in shared.refusal(422, "/answers", body)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b'{"n": 0}', '"n"'),
        (b'{"n": true}', '"n"'),
        (b'{"n": 1e9}', '"n"'),
        (b'{"until": NaN}', "finite"),
        (b'{"goal": "fame"}', "row_means"),
        (b'{"goal": "mastery"}', "no groups"),
        (b'{"until": 1e-9}', "noise floor"),
        (b'{"candidates": "a.csv"}', "no such field"),
    ],
)
def test_a_bad_request_for_cells_is_refused(shared, body, cause):
    assert cause in shared.refusal(422, "/next", body)


@pytest.mark.parametrize("query", ["", "row=", "row=a&level=nan", "row=a&col=b&threshold=inf"])
def test_a_bad_query_is_refused(shared, query):
    assert shared.get(f"/estimates?{query}").status_code == 422


@pytest.mark.parametrize(
    ("options", "good", "bad"),
    [
        ({"kind": "binary"}, ["wrong", 1], [2, -1, 0.5, ">0"]),
        ({"kind": "ordinal"}, [1, 3], [0, 6, 2.5, ">3"]),
        ({"levels": [1, 2, 2.5, 5]}, [2.5], [3]),
        ({"transform": "log"}, [0.1, "<0.01"], [0, -2, 1e-200]),
    ],
)
def test_a_declared_kind_refuses_other_values(serve, options, good, bad):
    values = [0, 1, 1] if options.get("kind") == "binary" else [1, 2, 5]
    with serve([("a", k, value) for k, value in enumerate(values)], **options) as study:
        for value in bad:
            cause = study.refusal(422, "/answers", [{"row": "b", "col": 0, "value": value}])
            assert cause.startswith("Answer 1: ")
        study.sent("/answers", [{"row": "b", "col": 0, "value": value} for value in good])
        assert study.sent("/refit")["problem"] is None


@pytest.mark.parametrize("seed", range(8))
def test_whatever_is_let_in_can_be_fitted_and_listed(path, seed):
    rng = np.random.default_rng(seed)
    values = [0, 1, -1, 2, 3.5, 1e100, -1e18, 1e-100, 5e-324, 1e18, ">5", "<1e99", "right"]
    numbers = [0, 1, 2, -5, 0.5, 1e19, -1e19, 1e-300, 1.7e9, 1.7e12, 20240101]
    dates = ["2024-01-01", "1001-01-01T00:00:00-11:00", "8999-01-01", "0001-01-01", "9999-12-31"]
    times = [[None], [None, *numbers], [None, *dates, *numbers]][seed % 3]
    values = [values[k] for k in rng.choice(len(values), rng.integers(2, 8))]
    fitting = [{}, {"kind": "number"}, {"kind": "ordinal"}, {"transform": "log"}][seed % 4]
    with changing(path) as db:
        Settings(fitting=fitting | {"draws": 10}).write(db)
        db.commit()
        store = Store(db)
        for _ in range(rng.integers(3, 80)):
            row, col, value, time = (
                some[rng.integers(len(some))] for some in ("abcdef", "uvwxyz", values, times)
            )
            (outcome,) = store.add([[{"row": row, "col": col, "value": value, "time": time}]])
            assert isinstance(outcome, InputError) or len(outcome.added) == 1
        model, count, _ = rebuild(db, Offers({}), 1)
    assert count == len(json.loads(b"".join(answers_as_json(path, None))))
    estimates = model.predict(cell_list([("a", "u"), ("new", "v")]))
    assert np.isfinite(estimates[["estimate", "lower", "upper"]]).all(axis=None)


def test_all_but_health_and_the_page_needs_the_token(shared):
    paths = shared.got("/openapi.json")["paths"]
    routes = [(method, path) for path in paths for method in paths[path] if path != "/health"]
    token = shared.server.token
    with httpx.Client(base_url=shared.base_url, verify=False) as stranger:
        for method, path in [*routes, ("get", "/openapi.json"), ("get", "/page/../study")]:
            assert stranger.request(method, path).status_code == 401, path
        for wrong in (b"Bearer", b"Bearer \xe9", f"Bearer {token[:-1]}", f"Basic {token}", token):
            assert stranger.get("/study", headers={"authorization": wrong}).status_code == 401
        assert stranger.get("/study", params={"token": token}).status_code == 401
        for path in ("/health", "/", "/docs", "/page/main.js"):
            reply = stranger.get(path)
            assert reply.status_code == 200
            assert "default-src 'none'" in reply.headers["content-security-policy"]


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "example.com"},
        {"host": "localhost.example.com"},
        {"origin": "https://example.com"},
        {"origin": "http://127.0.0.1:1"},
        {"origin": "null"},
    ],
)
def test_other_hosts_and_origins_are_refused_even_with_the_token(shared, headers):
    for method in ("GET", "OPTIONS"):
        reply = shared.request(method, "/answers", headers=headers)
        assert reply.status_code == 403
        assert not any(name.startswith("access-control") for name in reply.headers)


def test_a_body_over_the_limit_is_refused_however_it_is_sent(shared):
    body = b"[" + GOOD + b" " * guard.MOST_JSON_BYTES + b"]"
    assert "5,000,000 bytes" in shared.refusal(413, "/answers", body)
    assert shared.post("/answers", content=iter([body[:99], body[99:]])).status_code == 413
    assert shared.got("/answers", row="a") == []
