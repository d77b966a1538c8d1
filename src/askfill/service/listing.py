"""A study's answers, as they are listed for a caller."""

import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import pandas as pd

from askfill.data.formats.write_text import text_blocks
from askfill.data.layouts.long import DRAW_CHANCE
from askfill.data.times import Clock
from askfill.service.answers import Answer, Lines
from askfill.service.file import snapshot
from askfill.service.settings import Settings
from askfill.service.store import ANSWER

_STANDING = "FROM answers WHERE withdrawn IS NULL AND (:row IS NULL OR row = :row)"
_STRETCH = f"{_STANDING} AND number BETWEEN :first AND :last"
_LINES_AT_ONCE = 5000
# SQLite writes JSON several times as fast as it hands over lines, but keeps only 15 digits.
_IS_PLAIN = (
    "NOT beyond AND draw_chance IS NULL AND abs(value) < 1e9 AND round(value * 1e6) / 1e6 = value"
)
_LINE = "json_object('row', row, 'col', col, 'value', value, 'id', id)"
# An empty list, unless all the answers are plain.
_PLAIN_LINES = f"""
    SELECT CAST(json_group_array({_LINE}) AS BLOB)
    {_STRETCH} AND NOT EXISTS (SELECT 1 {_STRETCH} AND NOT ({_IS_PLAIN}))"""
_NONE = b"[]"
_TIME = Answer._fields.index("time")

_Stretch = dict[str, Any]


def answers_as_json(path: Path, row: str | None) -> Iterator[bytes]:
    """The answers that stand, or one row's, in the order received and in pieces."""
    with snapshot(path) as db:
        clock, piece = Settings.read(db).clock, b""
        may_be_plain = clock is None and row is None  # one row's time goes on the search
        for stretch in _stretches(db, row):
            listed = db.execute(_PLAIN_LINES, stretch).fetchone()[0] if may_be_plain else _NONE
            if listed == _NONE:
                listed = orjson.dumps(_stored_lines(db, stretch, clock))
            if listed != _NONE and piece:
                yield piece[:-1]
                piece = b"," + listed[1:]
            elif listed != _NONE:
                piece = listed
    yield piece or _NONE


def answers_as_csv(path: Path, row: str | None) -> Iterator[str]:
    """Likewise."""
    with snapshot(path) as db:
        (drawn,) = db.execute(f"SELECT count(draw_chance) {_STANDING}", {"row": row}).fetchone()
        clock = Settings.read(db).clock
        names = ["row", "col", "value", *["time"] * bool(clock), "id", *[DRAW_CHANCE] * (drawn > 0)]
        listed = (_stored_lines(db, stretch, clock) for stretch in _stretches(db, row))
        parts = (pd.DataFrame(lines, None, names, object) for lines in listed)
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


def _stretches(db: sqlite3.Connection, row: str | None) -> Iterator[_Stretch]:
    """The parameters of `_STRETCH` for each piece of the record. There is at least one."""
    (most,) = db.execute("SELECT coalesce(max(number), 1) FROM answers").fetchone()
    step = _LINES_AT_ONCE if row is None else most
    return ({"row": row, "first": k + 1, "last": k + step} for k in range(0, most, step))


def _stored_lines(db: sqlite3.Connection, stretch: _Stretch, clock: Clock | None) -> Lines:
    answers = db.execute(f"SELECT {ANSWER} {_STRETCH} ORDER BY number", stretch)
    return answer_lines(answers.fetchall(), clock)


def _iso(moment: pd.Timestamp | pd.Period) -> str:
    return (moment.start_time if isinstance(moment, pd.Period) else moment).isoformat()
