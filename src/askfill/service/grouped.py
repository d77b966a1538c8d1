"""Callers who arrive together share one call."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

_In = TypeVar("_In")
_Out = TypeVar("_Out")


class Grouped(Generic[_In, _Out]):
    """Runs `work` on all the items that came while it last ran. Nobody waits for company.

    `work` gives an outcome for each item, and one that is an exception is raised to its caller.
    Work that holds up the event loop first gives way for some `turns` of it, in which the quicker
    requests that are under way can finish.
    """

    def __init__(
        self, work: Callable[[list[_In]], Awaitable[Sequence[_Out | Exception]]], turns: int = 0
    ) -> None:
        self._work, self._turns = work, turns
        self._waiting: list[tuple[_In, asyncio.Future[_Out | Exception]]] = []
        self._running: asyncio.Task[None] | None = None

    async def __call__(self, item: _In) -> _Out:
        future = asyncio.get_running_loop().create_future()
        self._waiting.append((item, future))
        self._running = self._running or asyncio.create_task(self._run())
        outcome: _Out | Exception = await future
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    async def _run(self) -> None:
        while self._waiting:
            for _ in range(self._turns):
                await asyncio.sleep(0)
            group, self._waiting = self._waiting, []
            try:
                outcomes = await self._work([item for item, _ in group])
            except Exception as error:
                outcomes = [error] * len(group)
            for (_, future), outcome in zip(group, outcomes, strict=True):
                if not future.cancelled():
                    future.set_result(outcome)
        self._running = None
