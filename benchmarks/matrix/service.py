"""Requests to a server on the loopback address, which has the table and its fitted model.

Sixteen clients share each job's requests, and send one after another.
"""

import asyncio
import atexit
import itertools
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.client import CLIENTS, Client, server
from benchmarks.matrix import floors
from benchmarks.matrix.race import Race

_REQUESTS, _PICKS = 320, 64
_numbers, _at_exit = itertools.count(), ExitStack()
atexit.register(_at_exit.close)


@cache
def _address(side, folder):
    study, data = Path(_at_exit.enter_context(TemporaryDirectory()), "s"), folder / "train.parquet"
    command = {
        "ours": ("askfill", "serve", study, "--port", "0", "--data", data),
        "rival": ("benchmarks.matrix.plain_server", folder / "plain.npz", data, study),
    }
    return _at_exit.enter_context(server(*command[side]))[1]


async def _send(url, *stages):
    async def drain(requests):
        async with Client(url) as client:
            for request in requests:
                await client.bytes_from(*request)

    for stage in stages:
        requests = iter(stage)
        await asyncio.gather(*(drain(requests) for _ in range(min(CLIENTS, len(stage)))))


def _race(feature, stages_of, **details):
    def side(name, table):
        url = _address(name, table.folder)
        asyncio.run(_send(url, [("/reservations", None, "DELETE")]))
        stages = stages_of(table)
        return lambda: asyncio.run(_send(url, *stages))

    sides = partial(side, "ours"), partial(side, "rival")
    return Race(feature, *sides, "FastAPI, sqlite3, NumPy", **details)


def _lines(table, count):
    return table.test.sample(count, replace=True, random_state=next(_numbers)).to_dict("records")


def _answers(table):
    """The estimate at the end comes from a model that has learned them all."""
    lines = [line | {"id": f"a{next(_numbers)}"} for line in _lines(table, _REQUESTS)]
    return [("/answers", [line]) for line in lines], _estimates(table)[0][:1]


def _picks(table):
    return [[("/next", {"row": line["row"]}) for line in _lines(table, _PICKS)]]


def _estimates(table):
    return [[("/estimates?row={row}&col={col}".format(**x),) for x in _lines(table, _REQUESTS)]]


RACES = [
    _race(f"`POST /answers`, {_REQUESTS} times", _answers),
    _race(f"`POST /next`, {_PICKS} times", _picks),
    _race(f"`GET /estimates`, {_REQUESTS} times", _estimates),
    _race("`GET /answers`", lambda _: [[("/answers",)]], floor=floors.FETCH),
]
