"""The record of a study. Each change is on the disk when its call returns, or did not happen."""

from __future__ import annotations

import sqlite3
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

from msgspec import json

from askfill.core.errors import InputError
from askfill.data.observations import Observations
from askfill.data.spelling import compound_id
from askfill.data.wording import listed, quoted
from askfill.service.answers import Answer, Batch, Cell, Pair
from askfill.service.file import transaction
from askfill.service.intake import MOST_LEVELS, Intake
from askfill.service.settings import Settings

Sent: TypeAlias = Sequence[dict[str, Any]] | Observations
"""The lines of a request, or a table."""

ANSWER = ", ".join(Answer._fields)
SKIP = "INSERT OR IGNORE INTO skips VALUES (?, ?)"
_AMONG = "IN (SELECT value FROM json_each(?))"


class ClashError(InputError):
    """An answer id that another cell has."""


class UnknownError(InputError):
    """An answer id that no answer has."""


@dataclass
class Receipt:
    """What became of a batch.

    Attributes
    ----------
    ids
        Those of all its answers, in the order sent.
    added, first
        The answers that are new or corrected, and the number of the first in the record.
    pairs
        The groups of columns that came with them.
    reshaped
        Whether it named a row, a column or a group of a column that it has no answer for.
    """

    ids: list[str]
    added: list[Answer]
    corrected: int
    first: int
    pairs: list[Pair] = field(default_factory=list)
    reshaped: bool = False

    def counts(self) -> dict[str, int]:
        return {
            "stored": len(self.added) - self.corrected,
            "corrected": self.corrected,
            "repeated": len(self.ids) - len(self.added),
        }


class Store:
    """For one thread at a time."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self.intake = Intake(Settings.read(db), self._values())

    def add(self, batches: Sequence[Sent]) -> list[Receipt | InputError]:
        """Store several callers' batches with one commit. A refused one stops no other."""
        outcomes: list[Receipt | InputError] = []
        with transaction(self._db):
            intake = self.intake
            for sent in batches:
                try:
                    batch, after = self._checked(sent, intake)
                    outcomes.append(self.put(batch))
                    intake = after
                except InputError as error:
                    outcomes.append(error)
            if intake.settings != self.intake.settings:
                intake.settings.write(self._db)
        self.intake = intake
        return outcomes

    def preview(self, data: Observations) -> dict[str, int]:
        """The counts that adding a table would give, and how many of its cells have an answer."""
        added, replaced = self._sorted_out(answers := self._checked(data, self.intake)[0].answers)
        cells = _json([answer.cell for answer in added if answer.id not in replaced])
        replicates = self._one(
            "SELECT count(*) FROM (SELECT DISTINCT row, col FROM answers WHERE withdrawn IS NULL "
            "AND (row, col) IN (SELECT json_extract(value, '$[0]'), json_extract(value, '$[1]') "
            "FROM json_each(?)))",
            cells,
        )
        receipt = Receipt([answer.id for answer in answers], added, len(replaced), 0)
        return receipt.counts() | {"replicates": replicates}

    def put(self, batch: Batch) -> Receipt:
        """Write a checked batch within a transaction. It raises before it writes, if at all."""
        db, now = self._db, time.time()
        added, replaced = self._sorted_out(batch.answers)
        if replaced:
            self._strike(replaced)
        first = self._one("SELECT coalesce(max(number), 0) + 1 FROM answers")
        db.executemany(
            f"INSERT INTO answers ({ANSWER}, received) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            ((*answer, now) for answer in added),
        )
        ids = [answer.id for answer in batch.answers]
        receipt = Receipt(ids, added, len(replaced), first, batch.pairs)
        if batch.rows or batch.cols:
            receipt.reshaped = self.name("row", batch.rows) + self.name("col", batch.cols) > 0
        if batch.pairs:
            new = db.executemany("INSERT OR IGNORE INTO groups VALUES (?, ?)", batch.pairs).rowcount
            unanswered = {col for col, _ in batch.pairs} - {answer.col for answer in added}
            receipt.reshaped |= new > 0 and bool(unanswered)
        return receipt

    def name(self, side: str, ids: Iterable[str]) -> int:
        """Make some ids rows or columns, within a transaction. Returns how many were not listed."""
        lines = ((side, id) for id in ids)
        return self._db.executemany("INSERT OR IGNORE INTO ids VALUES (?, ?)", lines).rowcount

    def withdraw(self, ids: Sequence[str]) -> list[Answer]:
        """Take back all of some answers, or none. Their ids are free again."""
        with transaction(self._db):
            found = self._standing(ids)
            if unknown := [id for id in ids if id not in found]:
                raise UnknownError(f"No answer has the id {listed(unknown)}. See GET /answers.")
            self._strike(ids)
            settings = self.intake.settings
            timed = "SELECT EXISTS (SELECT 1 FROM answers WHERE withdrawn IS NULL AND time NOTNULL)"
            if settings.clock is not None and not self._one(timed):
                settings = replace(settings, clock=None)
                settings.write(self._db)
            intake = Intake(settings, self._values())
        self.intake = intake
        return list(found.values())

    def skip(self, cells: Sequence[Cell]) -> None:
        self._write(SKIP, cells)

    def unskip(self, cells: Sequence[Cell]) -> None:
        self._write("DELETE FROM skips WHERE row = ? AND col = ?", cells)

    def reserve(self, lines: Sequence[tuple[str, str, float, float | None]]) -> None:
        """Keep reservations over a restart: `row, col, until, draw_chance`."""
        self._write("REPLACE INTO reservations VALUES (?, ?, ?, ?)", lines)

    def release(self, cells: Sequence[Cell]) -> None:
        self._write("DELETE FROM reservations WHERE row = ? AND col = ?", cells)

    def note_error(self, goal: str, answers: int, expected_error: float) -> None:
        self._write("REPLACE INTO progress VALUES (?, ?, ?)", [(goal, answers, expected_error)])

    def errors(self, goal: str, most_answers: int) -> list[tuple[int, float]]:
        query = "SELECT answers, expected_error FROM progress WHERE goal = ? AND answers <= ?"
        return self._db.execute(f"{query} ORDER BY answers", (goal, most_answers)).fetchall()

    def count(self) -> int:
        return int(self._one("SELECT count(*) FROM answers WHERE withdrawn IS NULL"))

    def skips(self) -> list[Cell]:
        return self._db.execute("SELECT row, col FROM skips").fetchall()

    def reservations(self) -> list[tuple[str, str, float, float | None]]:
        query = "SELECT row, col, until, draw_chance FROM reservations WHERE until > ?"
        return self._db.execute(query, (time.time(),)).fetchall()

    def _checked(self, sent: Sent, intake: Intake) -> tuple[Batch, Intake]:
        if not isinstance(sent, Observations):
            return intake.of_lines(sent)
        batch, intake = intake.of_table(sent)
        return self.with_own_ids(batch), intake

    def with_own_ids(self, batch: Batch) -> Batch:
        """Tables often number their lines from 1. An id that another cell had first is extended."""
        query = f"SELECT id, row, col FROM answers WHERE id {_AMONG} ORDER BY number DESC"
        found = self._db.execute(query, (_json([answer.id for answer in batch.answers]),))
        owners = {id: (row, col) for id, row, col in found}
        answers = [
            answer
            if owners.setdefault(answer.id, cell := answer.cell) == cell
            else answer._replace(id=compound_id(answer[:3]))
            for answer in batch.answers
        ]
        return replace(batch, answers=answers)

    def _sorted_out(self, answers: Sequence[Answer]) -> tuple[list[Answer], set[str]]:
        """The answers that are news, and the ids of the stored ones that these correct."""
        stored = self._standing([answer.id for answer in answers])
        news: dict[str, Answer] = {}
        for answer in answers:
            earlier = news.get(answer.id) or stored.get(answer.id)
            if earlier is None:
                news[answer.id] = answer
            elif earlier.cell != answer.cell:
                raise ClashError(
                    f"The id {quoted(answer.id)} is that of an answer for row "
                    f"{quoted(earlier.row)}, column {quoted(earlier.col)}. Give each its own."
                )
            elif (earlier.value, earlier.beyond) != (answer.value, answer.beyond):
                news[answer.id] = earlier._replace(value=answer.value, beyond=answer.beyond)
        return list(news.values()), news.keys() & stored.keys()

    def _standing(self, ids: Sequence[str]) -> dict[str, Answer]:
        query = f"SELECT {ANSWER} FROM answers WHERE withdrawn IS NULL AND id {_AMONG}"
        return {line[0]: Answer(*line) for line in self._db.execute(query, (_json(ids),))}

    def _strike(self, ids: Iterable[str]) -> None:
        change = f"UPDATE answers SET withdrawn = ? WHERE withdrawn IS NULL AND id {_AMONG}"
        self._db.execute(change, (time.time(), _json(list(ids))))

    def _values(self) -> frozenset[float]:
        query = "SELECT DISTINCT value FROM answers WHERE withdrawn IS NULL LIMIT ?"
        return frozenset(value for (value,) in self._db.execute(query, (MOST_LEVELS + 1,)))

    def _one(self, query: str, *parameters: Any) -> Any:
        return self._db.execute(query, parameters).fetchone()[0]

    def _write(self, statement: str, lines: Iterable[Sequence[Any]]) -> None:
        with transaction(self._db):
            self._db.executemany(statement, lines)


def _json(entries: Sequence[Any]) -> str:
    return json.encode(entries).decode()
