"""The HTTP API. Each docstring is shown in the OpenAPI docs.

Bodies are parsed here and not by FastAPI, which takes several times as long, and lets NaN through.
The `BUSIEST` routes do without FastAPI altogether, since its work would cost more than theirs.
"""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, Literal, TypeVar

import pandas as pd
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse
from msgspec import json
from pydantic import BaseModel, TypeAdapter

from askfill.core.errors import InputError
from askfill.service import shapes, views
from askfill.service.answers import Cell, lines_of
from askfill.service.listing import answer_lines, answers_as_csv, answers_as_json
from askfill.service.live_model import LiveModel
from askfill.service.orders import Order
from askfill.service.shapes import Id, body_of
from askfill.service.sheets import order_file, read_sheet
from askfill.service.study import Study

_Out = TypeVar("_Out")
_Query = TypeVar("_Query", bound=BaseModel)
_Start = Annotated[int, Query(ge=0)]
_Size = Annotated[int, Query(ge=1, le=500)]

# In seconds: time to answer a question, and time to take a sheet to the bench.
_HOLD, _SHEET_HOLD = 600, 7 * 86_400
_SMALL_BODY = 20_000
_LINES_SHOWN, _SHOWN = 6, ("row", "col", "value", "time")
_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
_A_CELL = {"row": "ann", "col": "q7"}
_CELLS = body_of(shapes.CELLS, [_A_CELL])
_A_FILE = {"requestBody": {"required": True, "content": {"application/octet-stream": {}}}}
_NO_REPLY: dict[str, Any] = {"status_code": 204, "response_class": Response}

api = APIRouter()


@api.post(
    "/answers",
    response_model=shapes.Stored,
    openapi_extra=body_of(shapes.ANSWERS, [_A_CELL | {"value": 1, "id": "a1"}]),
)
async def add_answers(request: Request) -> Response:
    """Store a list of answers, all or none. The reply comes once they are on the disk.

    An `id` that has come before counts once, and a changed value corrects it.
    """
    receipt = await _study(request).add(await _body(request, shapes.ANSWERS))  # type: ignore[arg-type]
    return _json(receipt.counts() | {"ids": receipt.ids})


@api.get("/answers", response_model=list[shapes.AnswerLine])
async def list_answers(
    request: Request, row: Id | None = None, format: Literal["json", "csv"] | None = None
) -> Response:
    """Every answer that stands, or one row's, in the order received. CSV on request."""
    path = _study(request).path
    if format == "csv" or (format is None and "text/csv" in request.headers.get("accept", "")):
        return StreamingResponse(answers_as_csv(path, row), **_download("answers", "csv"))
    return StreamingResponse(answers_as_json(path, row), media_type="application/json")


@api.delete("/answers/{id:path}")
async def withdraw_answer(request: Request, id: Id) -> Response:
    """Withdraw a mistaken answer. The model is rebuilt without it."""
    return _json({"withdrawn": len(await _study(request).withdraw([id]))})


@api.post("/withdraw", openapi_extra=body_of(shapes.IDS, ["a1", "a2"]))
async def withdraw_answers(request: Request) -> Response:
    """Withdraw the answers with these ids, all or none."""
    ids = await _body(request, shapes.IDS)
    return _json({"withdrawn": len(await _study(request).withdraw(ids))})


@api.post(
    "/next",
    response_model=list[shapes.Pick],
    openapi_extra=body_of(shapes.WANTED, {"n": 1, "row": "ann"}),
)
async def next_cells(request: Request, query: Annotated[shapes.Form, Query()]) -> Response:
    """The cells to measure next, reserved so that other callers get different ones.

    Fewer come back, or none, once the goal is met or the cells run out. As `csv` or `xlsx` they are
    a sheet to fill in, and are reserved for a week.
    """
    format = query.format
    wanted: dict[str, Any] = dict(await _body(request, shapes.WANTED, b"{}"))
    rows = wanted.pop("rows", None)
    if (row := wanted.pop("row", None)) is not None:
        rows = [row, *(rows or ())]
    rows = rows and list(dict.fromkeys(rows))
    cost, hold = wanted.pop("budget", None), _HOLD if format == "json" else _SHEET_HOLD
    count = wanted.pop("n", 1 if cost is None else shapes.MOST_PICKS)
    picks = await _study(request).next(Order(count, cost, wanted.pop("hold", hold), rows, wanted))
    if format == "json":
        return _json(picks)
    sheet = await asyncio.to_thread(order_file, picks, format)
    return Response(sheet, **_download("batch", format))


@api.post("/release", **_NO_REPLY, openapi_extra=_CELLS)
async def release_cells(request: Request) -> None:
    """Give up the reservations of some cells."""
    await _study(request).release(await _cells(request))


@api.delete("/reservations", **_NO_REPLY)
async def release_all(request: Request) -> None:
    """Give up every reservation, as when a sheet is lost."""
    await _study(request).release(_study(request).reserved.cells())


@api.post("/skip", **_NO_REPLY, openapi_extra=_CELLS)
async def skip_cells(request: Request) -> None:
    """Never offer these cells again. An answer to one is still welcome."""
    await _study(request).skip(await _cells(request))


@api.post("/unskip", **_NO_REPLY, openapi_extra=_CELLS)
async def unskip_cells(request: Request) -> None:
    """Put skipped cells back on offer."""
    await _study(request).unskip(await _cells(request))


@api.post("/sheets", openapi_extra=_A_FILE)
async def upload_sheet(request: Request, upload: Annotated[shapes.Upload, Query()]) -> Response:
    """Say how a table is read and what it would add; with `store=true`, add it.

    The body is the file: CSV, xlsx or Parquet, long or wide. The options are those of
    `askfill.read`. The same table counts once, however often it is sent.
    """
    study, options = _study(request), upload.model_dump()
    cols = None if study.follower.model is None else study.follower.model.ids[1]
    given = await request.body(), upload.name, options, study.intake.settings, cols
    data = await asyncio.to_thread(read_sheet, *given)
    if upload.store:
        receipt = await study.add(data)
        return _json(receipt.counts() | {"ids": receipt.ids})
    counts, first = await study.preview(data), data.take(range(min(len(data), _LINES_SHOWN)))
    answers = study.intake.of_table(first)[0].answers
    lines = answer_lines(answers, None if data.times is None else data.clock)
    shown = [{name: line[name] for name in _SHOWN if name in line} for line in lines]
    return _json(counts | {"reading": data.describe(), "lines": shown})


@api.get("/estimates", response_model=list[shapes.Estimate])
async def estimates(request: Request, query: Annotated[shapes.Sought, Query()]) -> Response:
    """A cell's estimate and interval. With only `row`, or only `col`, those of all its cells."""
    row, col, level, threshold = query.row, query.col, query.level, query.threshold
    if row is not None and col is not None:
        return _json([await _study(request).estimate((row, col), level, threshold)])
    if row is None and col is None:
        raise InputError("Name a row, a column or both, as in /estimates?row=ann&col=q7.")
    return await _lines(request, lambda m: views.grid_estimates(m, row, col, level, threshold))


@api.get("/top")
async def top(
    request: Request, row: Id, k: _Size = 10, lowest: bool = False, level: shapes.Level = 0.9
) -> Response:
    """A row's best unmeasured columns, as `Model.top` gives them."""
    return await _lines(request, lambda m: m.top(k, rows=[row], lowest=lowest, level=level))


@api.get("/means")
async def means(
    request: Request,
    by: Literal["row", "col", "row_group"] = "row",
    row: Annotated[list[Id] | None, Query()] = None,
    col: Annotated[list[Id] | None, Query()] = None,
    level: shapes.Level = 0.9,
) -> Response:
    """Averages with intervals, as `Model.means` gives them. `row_group` is mastery."""
    return await _lines(request, lambda m: m.means(by, rows=row, cols=col, level=level))


@api.get("/map")
async def heat_map(
    request: Request,
    first_row: _Start = 0,
    first_col: _Start = 0,
    rows: _Size = 40,
    cols: _Size = 60,
) -> Response:
    """A block of the table: its ids, estimates, intervals and measured values."""
    corner, size = (first_row, first_col), (rows, cols)
    return _json(await _study(request).consult(lambda model: views.block(model, corner, size)))


@api.get("/progress")
async def progress(request: Request) -> Response:
    """The goal's expected error against the number of answers."""
    points = await _study(request).progress()
    return _json([{"answers": answers, "expected_error": error} for answers, error in points])


@api.get("/study")
async def study_summary(request: Request) -> Response:
    """The study's size, its kind of value and its goal, and whether the model is up to date."""
    return _json(views.summary(_study(request)))


@api.post("/refit")
async def refit(request: Request) -> Response:
    """Fit afresh to every answer so far. The reply, that of `/study`, comes when that is done."""
    await _study(request).refit()
    return await study_summary(request)


BUSIEST: dict[tuple[str, str], Callable[[Request], Awaitable[Response]]] = {
    ("POST", "/answers"): add_answers,
    ("POST", "/next"): lambda request: next_cells(request, _query(request, shapes.Form)),
    ("GET", "/estimates"): lambda request: estimates(request, _query(request, shapes.Sought)),
}


def _query(request: Request, shape: type[_Query]) -> _Query:
    return shape.model_validate(dict(request.query_params))


def _study(request: Request) -> Study:
    study: Study = request.app.state.study
    return study


async def _body(request: Request, shape: TypeAdapter[_Out], default: bytes = b"") -> _Out:
    body = await request.body() or default
    if len(body) < _SMALL_BODY:
        return shape.validate_json(body)
    return await asyncio.to_thread(shape.validate_json, body)


async def _cells(request: Request) -> list[Cell]:
    return [(line["row"], line["col"]) for line in await _body(request, shapes.CELLS)]


def _json(content: Any) -> Response:
    return Response(json.encode(content), media_type="application/json")


async def _lines(request: Request, question: Callable[[LiveModel], pd.DataFrame]) -> Response:
    return await _study(request).consult(lambda model: _json(lines_of(question(model))))


def _download(name: str, form: str) -> dict[str, Any]:
    headers = {"content-disposition": f'attachment; filename="{name}.{form}"'}
    return {"headers": headers, "media_type": _TYPES[form]}
