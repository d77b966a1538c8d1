"""A running study: the record, the model that follows it, and the cells that are held back."""

from __future__ import annotations

import asyncio
import math
import sqlite3
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from askfill.core.errors import InputError
from askfill.data.layouts.long import DRAW_CHANCE
from askfill.data.observations import Observations
from askfill.data.times import Clock
from askfill.service.answers import Answer, Cell, Lines, new_ids
from askfill.service.follower import Follower
from askfill.service.grouped import Grouped
from askfill.service.intake import Intake
from askfill.service.live_model import LiveModel
from askfill.service.offers import CellsByRow, Hold, Offers
from askfill.service.orders import Order, companies
from askfill.service.rebuild import Rebuilt
from askfill.service.store import Receipt, Sent, Store

_Out = TypeVar("_Out")

# In seconds. A reservation for longer is written to the file.
_LONG_HOLD = 3600
# A request takes about so many turns of the event loop, and each would otherwise wait for picks.
_TURNS = 8
# In a table of more cells, the expected error is worked out only with each fit.
_QUICKLY_FORECAST = 1_000_000
_SKIPPED = Hold(math.inf, stored=True)


class Study:
    """It lives on one event loop. Writing has a thread, so no reader waits for the disk."""

    def __init__(
        self, path: Path, store: Store, offers: Offers, first: Rebuilt | str, threads: int | None
    ) -> None:
        self.path, self.offers, self._store = path, offers, store
        self._writer = ThreadPoolExecutor(1, "askfill-store")
        self._adding = Grouped(self._add_together)
        self._picking = Grouped(self._pick_together, _TURNS)
        self._estimating = Grouped(self._estimate_together)
        self.reserved, self.skipped = CellsByRow(), CellsByRow()
        for row, col, until, draw_chance in store.reservations():
            self.reserved.put((row, col), Hold(until, draw_chance, True))
        for cell in store.skips():
            self.skipped.put(cell, _SKIPPED)
        self.follower = Follower(
            path, first, store.count(), offers, threads, self._clock, self._after_fit
        )
        if isinstance(first, Rebuilt):
            self._note_error(first.answers, first.expected_error)

    @property
    def intake(self) -> Intake:
        return self._store.intake

    async def add(self, sent: Sent) -> Receipt:
        """Store a batch, all or none. It is on the disk when this returns."""
        for line in () if isinstance(sent, Observations) else sent:
            hold = self.reserved.hold_on((line["row"], line["col"]))
            if hold and line.get(DRAW_CHANCE) is None:
                line[DRAW_CHANCE] = hold.draw_chance
        return await self._adding(sent)

    async def preview(self, data: Observations) -> dict[str, int]:
        return await self._write(self._store.preview, data)

    async def withdraw(self, ids: Sequence[str]) -> list[Answer]:
        if withdrawn := await self._write(self._store.withdraw, ids):
            self.follower.count -= len(withdrawn)
            self.follower.owe_refit()
        return withdrawn

    async def next(self, order: Order) -> Lines:
        """Cells to measure, each with an answer id."""
        if order.is_quick:
            lines = await self._picking(order)
        else:
            async with self.follower.current() as model:
                lines = await self._pick(model, order)
        return [line | {"id": id} for line, id in zip(lines, new_ids(len(lines)), strict=True)]

    async def release(self, cells: Sequence[Cell]) -> None:
        if stored := self.reserved.drop(cells):
            await self._write(self._store.release, stored)

    async def skip(self, cells: Sequence[Cell]) -> None:
        await self._write(self._store.skip, cells)
        for cell in cells:
            self.skipped.put(cell, _SKIPPED)
        await self.release(cells)

    async def unskip(self, cells: Sequence[Cell]) -> None:
        await self._write(self._store.unskip, cells)
        self.skipped.drop(cells)

    async def estimate(self, cell: Cell, level: float, threshold: float | None) -> dict[str, Any]:
        return await self._estimating((cell, level, threshold))

    async def consult(self, question: Callable[[LiveModel], _Out]) -> _Out:
        """Put a question that may take long to the model. Answers go on coming in meanwhile."""
        async with self.follower.current() as model:
            return await asyncio.to_thread(question, model)

    async def refit(self) -> None:
        self.follower.owe_refit()
        await self.follower.settled()

    async def progress(self) -> list[tuple[int, float]]:
        """The expected error at some numbers of answers, the present one too if that is quick."""

        def present(model: LiveModel) -> tuple[int, float | None]:
            quick = math.prod(map(len, model.ids)) <= _QUICKLY_FORECAST
            return model.count, self.offers.expected_error(model) if quick else None

        await self._write(self._note_error, *await self.consult(present))
        return await self._write(self._store.errors, self.intake.settings.goal, self.follower.count)

    async def close(self) -> None:
        await self.follower.close()
        self._writer.shutdown()

    def _clock(self) -> Clock | None:
        return self.intake.settings.clock

    async def _write(self, change: Callable[..., _Out], *arguments: Any) -> _Out:
        return await asyncio.get_running_loop().run_in_executor(self._writer, change, *arguments)

    async def _add_together(self, batches: list[Sent]) -> list[Receipt | InputError]:
        outcomes, stored = await self._write(self._store.add, batches), []
        for receipt in outcomes:
            if isinstance(receipt, Receipt):
                self.follower.follow(receipt)
                stored += self.reserved.drop(answer.cell for answer in receipt.added)
        if stored:
            with suppress(sqlite3.Error):  # the answers are in, and a reservation runs out anyway
                await self._write(self._store.release, stored)
        return outcomes

    async def _pick_together(self, orders: list[Order]) -> list[Lines | Exception]:
        outcomes: dict[int, Lines | Exception] = {}
        async with self.follower.current() as model:
            waiting = companies(orders, self.intake.settings.goal)
            for company in waiting:
                rows = [row for number in company for row in orders[number].rows or ()]
                order, apart = orders[company[0]]._replace(rows=rows), len(company) > 1
                try:
                    lines = await self._pick(model, order, apart)
                except Exception as error:
                    if apart:  # one caller's refusal must not reach the others
                        waiting += [[number] for number in company]
                    outcomes[company[0]] = error
                    continue
                for number, row in zip(company, rows, strict=True):
                    outcomes[number] = [line for line in lines if not apart or line["row"] == row]
        return [outcomes[number] for number in range(len(orders))]

    async def _pick(self, model: LiveModel, order: Order, apart: bool = False) -> Lines:
        """Pick cells and reserve them."""
        rows, pending = order.rows, self.reserved.cells(order.rows)
        pending += [cell for cell in self.follower.unlearned(model) if not rows or cell[0] in rows]
        options = order.options if rows is None else {**order.options, "rows": rows}
        request = model, order.n, order.cost, options, pending, self.skipped.cells(rows), apart
        if apart or order.is_quick:
            lines = self.offers.picks(*request)
        else:
            lines = await asyncio.to_thread(self.offers.picks, *request)
        until, stored = time.time() + order.hold, order.hold > _LONG_HOLD
        holds = [(line["row"], line["col"], until, line.get(DRAW_CHANCE)) for line in lines]
        if stored:
            await self._write(self._store.reserve, holds)
        for row, col, _, chance in holds:
            self.reserved.put((row, col), Hold(until, chance, stored))
        return lines

    async def _estimate_together(self, wanted: list[tuple[Cell, float, float | None]]) -> Lines:
        lines: dict[int, dict[str, Any]] = {}
        async with self.follower.current() as model:
            for level, threshold in {request[1:] for request in wanted}:
                alike = [k for k, request in enumerate(wanted) if request[1:] == (level, threshold)]
                found = model.estimates([wanted[k][0] for k in alike], level, threshold)
                lines |= zip(alike, found, strict=True)
        return [lines[k] for k in range(len(wanted))]

    async def _after_fit(self, rebuilt: Rebuilt) -> None:
        self.reserved.drop(self.reserved.cells(expired=True))
        await self._write(self._note_error, rebuilt.answers, rebuilt.expected_error)

    def _note_error(self, answers: int, expected_error: float | None) -> None:
        if expected_error is not None:
            with suppress(sqlite3.Error):  # a point on a chart is not worth a failure
                self._store.note_error(self.intake.settings.goal, answers, expected_error)
