"""The thread pool that kernels run on.

numba's own parallel layers break under ``fork`` or concurrent callers. Kernels that release the
GIL need none of them, and a pool that lives for one call leaves nothing behind for a child process.
"""

import functools
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any, Self, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from askfill.core.arrays import Ints
from askfill.core.checks import check_whole

_In = TypeVar("_In")
_Out = TypeVar("_Out")

# A share smaller than this, in multiply-adds, costs more to hand over than to do.
_LEAST_SHARE = 3_000_000
# Several ample shares a thread even out the load, and let Ctrl-C in between them.
_SHARES_PER_THREAD, _AMPLE_SHARE = 4, 15_000_000
_MOST_SHARE = 300_000_000

CACHED = 1 << 18
"""So many numbers stay in a core's cache between NumPy's passes over them."""


def available_cores() -> int:
    """The cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def blocks(start: int, stop: int, width: int, size: int = 1 << 20) -> Iterator[slice]:
    """Slices of a range of rows, each of about `size` cells."""
    step = max(size // max(width, 1), 1)
    return (slice(first, min(first + step, stop)) for first in range(start, stop, step))


class _SerialBlas:
    """Holds BLAS to one thread while any pool is open; its limit is shared by the whole process."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0

    @functools.cached_property
    def _libraries(self) -> list[Any]:
        return list(ThreadpoolController().select(user_api="blas").lib_controllers)

    def hold(self) -> None:
        with self._lock:
            if not self._holders:
                self._usual = [(blas, blas.num_threads) for blas in self._libraries]
                for blas in self._libraries:
                    blas.set_num_threads(1)
            self._holders += 1

    def release(self) -> None:
        with self._lock:
            self._holders -= 1
            if not self._holders:
                for blas, threads in self._usual:
                    blas.set_num_threads(threads)


_serial_blas = _SerialBlas()


class Workers:
    """Threads for the length of a ``with`` block. No result depends on how many there are."""

    def __init__(self, threads: int | None = None) -> None:
        if threads is not None:
            check_whole("threads", threads, 1, 4096)
        self.threads = threads or available_cores()

    def __enter__(self) -> Self:
        _serial_blas.hold()
        self._pool = ThreadPoolExecutor(self.threads, "askfill")
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)
        _serial_blas.release()

    def each(self, task: Callable[..., None], count: int, cost: int, *args: Any) -> None:
        """Run ``task(start, stop, *args)`` over `count` items of `cost` multiply-adds each."""
        shares = self._shares(count * cost)
        self._run(task, [k * count // shares for k in range(shares + 1)], args)

    def balanced(self, task: Callable[..., None], spent: Ints, *args: Any) -> None:
        """Like `each`, for unequal items: ``spent[i]`` is the cost of those before item ``i``."""
        shares, edges = self._shares(total := int(spent[-1])), [0, len(spent) - 1]
        if shares > 1:
            edges[1:1] = spent.searchsorted(np.arange(1, shares) * total // shares).tolist()
        self._run(task, edges, args)

    def map(self, task: Callable[[_In], _Out], items: Sequence[_In]) -> list[_Out]:
        """The result, for each of a few items, of a task that is mostly kernels."""
        if len(items) == 1:
            return [task(items[0])]
        results: dict[int, _Out] = {}

        def run_one(start: int, _: int) -> None:
            results[start] = task(items[start])

        self._run(run_one, list(range(len(items) + 1)), ())
        return [results[k] for k in range(len(items))]

    def blocks(self, task: Callable[[slice], _Out], count: int, width: int = 1) -> list[_Out]:
        """The results of NumPy work on blocks of some lines, small enough to stay in the cache."""
        if count * width <= CACHED:
            return [task(slice(0, count))]
        return self.map(task, list(blocks(0, count, width, CACHED)))

    def _shares(self, work: int) -> int:
        each = min(work // (_AMPLE_SHARE * self.threads) + 1, _SHARES_PER_THREAD)
        return max(1, min(work // _LEAST_SHARE, self.threads * each), work // _MOST_SHARE)

    def _run(self, task: Callable[..., None], edges: list[int], args: tuple[Any, ...]) -> None:
        if len(edges) == 2 or self.threads == 1:
            for start, stop in pairwise(edges):
                task(start, stop, *args)
            return
        # A list's iterator hands each share to one thread, and the caller takes its turn too.
        shares = iter(list(pairwise(edges)))

        def drain() -> None:
            try:
                for start, stop in shares:
                    task(start, stop, *args)
            finally:
                list(shares)  # after an error or Ctrl-C, leave the others nothing to start

        helpers = [self._pool.submit(drain) for _ in range(min(self.threads, len(edges) - 1) - 1)]
        drain()
        for helper in helpers:
            helper.result()


ALONE = Workers(1)
"""The calling thread, which needs no ``with``."""
