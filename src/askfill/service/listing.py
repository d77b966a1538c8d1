"""A study's answers, as they are listed for a caller."""

import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from msgspec import json

from askfill.data.formats.write_text import text_blocks
from askfill.data.layouts.long import DRAW_CHANCE
from askfill.data.times import Clock
from askfill.service.answers import Answer, Lines
from askfill.service.file import snapshot
from askfill.service.settings import Settings
from askfill.service.store import ANSWER

_STANDING = "FROM answers WHERE withdrawn IS NULL AND (:row IS NULL OR row = :row)"
_LINES_AT_ONCE = 2000
_TIME = Answer._fields.index("time")


def answers_as_json(path: Path, row: str | None) -> Iterator[bytes]:
    """The answers that stand, or one row's, in the order received and in pieces."""
    with snapshot(path) as db:
        for number, lines in enumerate(_stored_lines(db, row)):
            yield (b"," if number else b"[") + json.encode(lines)[1:-1]
    yield b"]"


def answers_as_csv(path: Path, row: str | None) -> Iterator[str]:
    """Likewise."""
    with snapshot(path) as db:
        (drawn,) = db.execute(f"SELECT count(draw_chance) {_STANDING}", {"row": row}).fetchone()
        timed = Settings.read(db).clock is not None
        names = ["row", "col", "value", *["time"] * timed, "id", *[DRAW_CHANCE] * (drawn > 0)]
        parts = (pd.DataFrame(lines, None, names, object) for lines in _stored_lines(db, row))
        yield from text_blocks(parts, ",", False)


def answer_lines(answers: Sequence[Sequence[Any]], clock: Clock | None) -> Lines:
    """`row, col, value, id`, with `time` if there is a clock, and any `draw_chance`."""
    lines = []
    for id, row, col, value, beyond, _, draw_chance in answers:
        if beyond:
            value = f"{'>' if beyond > 0 else '<'}{value!r}"
        lines.append({"row": row, "col": col, "value": value, "id": id})
        if draw_chance is not None:
            lines[-1][DRAW_CHANCE] = draw_chance
    if clock is not None:
        times = np.array([answer[_TIME] for answer in answers], float)
        labels = clock.labels(times[~np.isnan(times)])
        written = iter(labels.tolist() if labels.dtype.kind in "if" else map(_iso, labels))
        for line, is_timeless in zip(lines, np.isnan(times).tolist(), strict=True):
            line["time"] = None if is_timeless else next(written)
    return lines


def _stored_lines(db: sqlite3.Connection, row: str | None) -> Iterator[Lines]:
    clock = Settings.read(db).clock
    answers = db.execute(f"SELECT {ANSWER} {_STANDING} ORDER BY number", {"row": row})
    yield answer_lines(answers.fetchmany(_LINES_AT_ONCE), clock)
    while some := answers.fetchmany(_LINES_AT_ONCE):
        yield answer_lines(some, clock)


def _iso(moment: pd.Timestamp | pd.Period) -> str:
    return (moment.start_time if isinstance(moment, pd.Period) else moment).isoformat()
