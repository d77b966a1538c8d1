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
# So many pieces of so many lines are kept: some 80 MB.
_MOST_KEPT, _LINES_AT_ONCE = 500, 2000
_TIME = Answer._fields.index("time")


class Listing:
    """The answers that stand, or one row's, in the order received and in pieces.

    Whoever follows a study lists it again and again, so the full pieces of its JSON are kept. New
    answers come after them, and they hold until one is struck out or the clock changes.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._kept: dict[tuple[int, Clock | None], dict[int, bytes]] = {}

    def as_json(self, row: str | None) -> Iterator[bytes]:
        with snapshot(self._path) as db:
            kept, full = ({}, 0) if row is not None else self._pieces(db)
            yield from (kept[number] for number in range(full))
            for number, lines in enumerate(_stored_lines(db, row, full * _LINES_AT_ONCE), full):
                piece = (b"," * bool(lines) if number else b"[") + json.encode(lines)[1:-1]
                if len(lines) == _LINES_AT_ONCE and number < _MOST_KEPT:
                    kept[number] = piece
                yield piece
        yield b"]"

    def as_csv(self, row: str | None) -> Iterator[str]:
        with snapshot(self._path) as db:
            (drawn,) = db.execute(f"SELECT count(draw_chance) {_STANDING}", {"row": row}).fetchone()
            timed = Settings.read(db).clock is not None
            names = ["row", "col", "value", *["time"] * timed, "id", *[DRAW_CHANCE] * (drawn > 0)]
            parts = (pd.DataFrame(lines, None, names, object) for lines in _stored_lines(db, row))
            yield from text_blocks(parts, ",", False)

    def _pieces(self, db: sqlite3.Connection) -> tuple[dict[int, bytes], int]:
        """The kept pieces, and how many of them a snapshot has: another may be later."""
        count, struck = db.execute("SELECT count(*), count(withdrawn) FROM answers").fetchone()
        key = struck, Settings.read(db).clock
        kept = self._kept.get(key, {})
        self._kept = {key: kept}
        return kept, min(len(kept), (count - struck) // _LINES_AT_ONCE)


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


def _stored_lines(db: sqlite3.Connection, row: str | None, skipped: int = 0) -> Iterator[Lines]:
    clock = Settings.read(db).clock
    query = f"SELECT {ANSWER} {_STANDING} ORDER BY number LIMIT -1 OFFSET :skipped"
    answers = db.execute(query, {"row": row, "skipped": skipped})
    yield answer_lines(answers.fetchmany(_LINES_AT_ONCE), clock)
    while some := answers.fetchmany(_LINES_AT_ONCE):
        yield answer_lines(some, clock)


def _iso(moment: pd.Timestamp | pd.Period) -> str:
    return (moment.start_time if isinstance(moment, pd.Period) else moment).isoformat()
