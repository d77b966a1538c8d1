"""Numbers many integers or short texts by first appearance, faster than pandas and Arrow do.

Each becomes a key of a few 64-bit words, so that hashing and comparing take no loop over bytes.
A text's key holds its bytes, then zeros, and in the last byte its length.
"""

from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from askfill.core.arrays import Ints, Positions
from askfill.core.kernels import kernel
from askfill.data.parsing.columns import byte_blocks

_Words: TypeAlias = NDArray[np.uint64]
_Width: TypeAlias = tuple[int, ...]
"""As long as a key, since a tuple's length is fixed when a kernel is compiled."""

_WORD = 8
_MASKS = np.array([(1 << 8 * size) - 1 for size in range(_WORD + 1)], np.uint64)
# 2**64 over the golden ratio, whose multiples spread a run of integers evenly over the slots.
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_FIRST_BITS = 17
# With so few slots in use, nearly every search ends at its first.
_SLOTS_PER_KEY = 4


def numbered_integers(integers: NDArray[Any]) -> tuple[Positions, NDArray[Any]]:
    """Each integer's number, and the distinct integers."""
    wide = np.ascontiguousarray(integers, f"{integers.dtype.kind}8")
    codes, distinct = _numbered([wide.view(np.uint64)[:, None]], len(integers), 1)
    return codes, distinct[:, 0].astype(integers.dtype)


def numbered_texts(text: Any, longest: int) -> tuple[Positions, NDArray[Any]]:
    """The same for an Arrow column without nulls, whose longest text has under 256 bytes."""
    width = longest // _WORD + 1
    codes, distinct = _numbered(_keys_of(text, width), len(text), width)
    octets = distinct.view(np.uint8)
    lengths = octets[:, -1]
    content = octets[np.arange(_WORD * width, dtype=np.uint8) < lengths[:, None]]
    starts = np.append(0, np.cumsum(lengths, dtype=np.int64))
    texts = pa.LargeStringArray.from_buffers(len(octets), *map(pa.py_buffer, (starts, content)))
    return codes, texts.to_numpy(zero_copy_only=False)


def _keys_of(text: Any, width: int) -> Iterator[_Words]:
    for octets, starts in byte_blocks(text):
        padded = np.append(octets, np.zeros(_WORD * width, np.uint8))
        keys = np.empty((len(starts) - 1, width), np.uint64)
        words = np.ndarray(len(padded) - _WORD + 1, "<u8", padded, strides=(1,))
        _pack(words, starts, (0,) * width, keys)
        yield keys


def _numbered(blocks: Iterable[_Words], lines: int, width: int) -> tuple[Positions, _Words]:
    table, codes, done = _HashTable(width, _FIRST_BITS), np.empty(lines, np.int32), 0
    for keys in blocks:
        while (entered := table.enter(keys, codes[done:])) < len(keys):
            table, keys, done = table.larger(), keys[entered:], done + entered
        done += entered
    return codes, table.keys[: table.count]


class _HashTable:
    """The distinct keys so far, in order, and ``2**bits`` slots that hold their numbers from 1."""

    def __init__(self, width: int, bits: int) -> None:
        self._bits, self._slots = bits, np.zeros(1 << bits, np.uint32)
        self.keys, self.count = np.empty(((1 << bits) // _SLOTS_PER_KEY, width), np.uint64), 0

    def enter(self, keys: _Words, codes: Positions) -> int:
        """Put the keys' numbers in `codes` until the table is full. Returns how many it did."""
        keys = keys.view()
        keys.flags.writeable = False  # as a frame's may be, so that one compiled form serves all
        table = self._slots, self._bits, self.keys, self.count
        entered, self.count = _enter(keys, (0,) * keys.shape[1], *table, codes)
        return entered

    def larger(self) -> "_HashTable":
        table = _HashTable(self.keys.shape[1], self._bits + 2)
        table.enter(self.keys, np.empty(self.count, np.int32))
        return table


@kernel
def _pack(words: _Words, starts: Ints, width: _Width, keys: _Words) -> None:
    """``words[k]`` is the eight bytes from byte `k` on."""
    for line in range(len(keys)):
        start, length = starts[line], starts[line + 1] - starts[line]
        for k in range(len(width)):
            kept = np.uint64(min(max(length - _WORD * k, 0), _WORD))
            keys[line, k] = words[np.uint64(start + _WORD * k)] & _MASKS[kept]
        keys[line, len(width) - 1] |= np.uint64(length << 56)


@kernel
def _enter(
    keys: _Words,
    width: _Width,
    slots: NDArray[np.uint32],
    bits: int,
    known: _Words,
    count: int,
    codes: Positions,
) -> tuple[int, int]:
    """Linear probing. Returns how many keys were entered, and the new count of known ones."""
    one, last_slot = np.uint64(1), np.uint64(len(slots) - 1)
    for line in range(len(keys)):
        mixed = np.uint64(0)
        for k in range(len(width)):
            mixed = (mixed ^ (mixed >> np.uint64(32)) ^ keys[line, k]) * _MIXER
        slot = mixed >> np.uint64(64 - bits)
        while slots[slot]:
            difference = np.uint64(0)
            for k in range(len(width)):
                difference |= known[slots[slot] - one, k] ^ keys[line, k]
            if not difference:
                break
            slot = (slot + one) & last_slot
        if not slots[slot]:
            if count == len(known):
                return line, count
            for k in range(len(width)):
                known[count, k] = keys[line, k]
            count += 1
            slots[slot] = count
        codes[line] = slots[slot] - one
    return len(keys), count
