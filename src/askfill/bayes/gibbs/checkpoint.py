"""A fit's state in a file, from which it goes on as if it had never stopped.

An object of the chain names in `moving` the attributes that a sweep changes. Everything else is
made again from the data, so a checkpoint serves only the same job in the same version of askfill.
"""

import json
import math
import os
import time
import zipfile
import zlib
from collections.abc import Callable, Iterable
from dataclasses import fields, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from askfill.core.errors import InputError
from askfill.data.write import check_place, whole_file

# Between two writes, the fit runs for at least a second, and ten times as long as a write takes.
_LEAST_PAUSE, _WORK_PER_WRITE = 1.0, 10


class Checkpoint:
    """Without a path, it does nothing. `rank` is that of the saved state, or 0."""

    def __init__(self, path: str | os.PathLike[str] | None, job: Iterable[Any]) -> None:
        """`job` is the arrays and plain values that the fit depends on."""
        self.path = None if path is None else Path(path).expanduser()
        self.rank, self._due = 0, -math.inf
        self._saved: dict[str, Any] = {}
        if not self.path:
            return
        check_place(self.path)
        self._job = _fingerprint([version("askfill"), *job])
        if self.path.exists():
            self._saved = self._read(self.path)
            self.rank = int(self._saved["rank"])

    def restore(self, run: Any) -> bool:
        """Put any saved state into a fresh run, once."""
        saved, self._saved = self._saved, {}
        if saved:
            _walked(run, "run", lambda name, _: saved[name])
        return bool(saved)

    def offer(self, run: Any, rank: int) -> None:
        """Write the run's state, if it is time to."""
        if not self.path or (start := time.monotonic()) < self._due:
            return
        state: dict[str, Any] = {"askfill_checkpoint": self._job, "rank": rank}
        _walked(run, "run", state.setdefault)
        with whole_file(self.path, durable=True) as file:
            np.savez(file, **state)
        now = time.monotonic()
        self._due = now + max(_LEAST_PAUSE, _WORK_PER_WRITE * (now - start))

    def discard(self) -> None:
        if self.path:
            self.path.unlink(missing_ok=True)

    def _read(self, path: Path) -> dict[str, Any]:
        remedy = "Name another file, or delete this one to start afresh"
        try:
            with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
                is_ours = archive["askfill_checkpoint"] == self._job
                saved = dict(archive) if is_ours else {}
        except (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile):
            raise InputError(f"{path} is not a checkpoint, or is damaged. {remedy}.") from None
        if not is_ours:
            raise InputError(
                f"{path} is a checkpoint of other data or settings, or of another version of "
                f"askfill. {remedy}."
            )
        return saved


def _walked(thing: Any, name: str, swap: Callable[[str, Any], Any]) -> Any:
    """The thing with each moving array or number replaced by ``swap(its name, it as an array)``."""
    if thing is None:
        return None
    if isinstance(thing, np.ndarray):
        return swap(name, thing)
    if hasattr(thing, "new_tensor"):  # PyTorch's, which may not be installed
        found = swap(name, own := thing.numpy(force=True))
        return thing if found is own else thing.new_tensor(found)
    if isinstance(thing, np.generic):
        return swap(name, np.array(thing))[()]
    if isinstance(thing, int | float | list):
        return swap(name, np.array(thing)).tolist()
    if isinstance(thing, np.random.Generator):
        state = np.array(json.dumps(thing.bit_generator.state))
        thing.bit_generator.state = json.loads(swap(name, state).item())
        return thing
    if isinstance(thing, tuple):
        parts = [_walked(part, f"{name}.{k}", swap) for k, part in enumerate(thing)]
        return getattr(thing, "_make", tuple)(parts)
    names = getattr(thing, "moving", None) or [field.name for field in fields(thing)]
    walked = {part: _walked(getattr(thing, part), f"{name}.{part}", swap) for part in names}
    if hasattr(thing, "__dataclass_fields__"):  # it may be shared, or have cached what follows
        return replace(thing, **walked)
    vars(thing).update(walked)
    return thing


def _fingerprint(parts: Iterable[Any]) -> int:
    checksum = 0
    for part in parts:
        octets: Any = (
            np.ascontiguousarray(part) if isinstance(part, np.ndarray) else repr(part).encode()
        )
        checksum = zlib.crc32(octets, checksum)
    return checksum
