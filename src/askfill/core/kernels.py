"""How every kernel is compiled, and the notice that says so on the first run."""

import functools
import inspect
import logging
import math
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.dispatcher import Dispatcher
from numpy.typing import NDArray

from askfill.core import lanes

_Function = TypeVar("_Function", bound=Callable[..., Any])
# Kernels never allocate, so they can do without reference counts ("_nrt"), and run a sixth faster.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
_CACHE_LINE = 64

log = logging.getLogger(__name__)


def kernel(function: _Function) -> _Function:
    """Compile a function that Python calls: it releases the GIL and is cached on disk."""
    return _cached(function)


def summing_kernel(function: _Function) -> _Function:
    """A `kernel` whose sums may be reordered, which lets them be vectorised."""
    return _cached(function, fastmath={"reassoc", "contract"})


class _Cache(FunctionCache):
    """numba's cache, made quicker to load from and safe across changes to askfill."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba's own first imports all that compiling would need, and compiles its reference
        # counting, which kernels do without. That takes a quarter of a second.
        with self._guard_against_spurious_io_errors():
            try:
                return self._load_overload(signature, context)
            except (AttributeError, ImportError):  # the index names a type that has since moved
                self.flush()
        return None

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        """numba watches only a kernel's own file, though steps from others are compiled into it."""
        named = self._py_func.__globals__.values()
        homes = {thing.__module__ for thing in named if isinstance(thing, Dispatcher)}
        checksums = map(_checksum, sorted({*homes, __name__, lanes.__name__}))
        return *super()._index_key(signature, codegen), *checksums


@functools.cache
def _checksum(module: str) -> int:
    return zlib.crc32(Path(inspect.getfile(sys.modules[module])).read_bytes())


def _cached(function: _Function, **options: Any) -> _Function:
    compiled = numba.njit(**_OPTIONS, **options)(function)
    with suppress(RuntimeError):  # neither the package's folder nor the user's cache can be written
        compiled._cache = _Cache(function)
    return cast(_Function, compiled)


def step(function: _Function) -> _Function:
    """Compile a function that only kernels call; it is cached inside them."""
    return cast(
        _Function, numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function)
    )


def aligned_zeros(*shape: int, dtype: Any = np.float32) -> NDArray[Any]:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    block = np.zeros(size + _CACHE_LINE // 4, dtype)
    skip = -block.ctypes.data % _CACHE_LINE // block.itemsize
    return block[skip : skip + size].reshape(shape)


@functools.cache
def _announce_compiling(can_cache: bool) -> None:
    if can_cache:
        log.warning("Compiling kernels for this machine. Each job needs that only the first time.")
    else:
        log.warning("Compiling kernels. To keep them, set NUMBA_CACHE_DIR to a writable folder.")


class _CompileListener(event.Listener):
    def on_start(self, started: Any) -> None:
        compiled = started.data["dispatcher"]
        is_kernel = "no_cpython_wrapper" not in compiled.targetoptions
        if is_kernel and compiled.py_func.__module__.startswith("askfill."):
            _announce_compiling(compiled.stats.cache_path is not None)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileListener())
