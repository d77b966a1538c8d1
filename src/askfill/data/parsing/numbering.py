"""Numbers many integers or short texts by first appearance, faster than pandas and Arrow do.

Each becomes a key of a few 64-bit words, so that hashing and comparing take no loop over bytes.
A text's key holds its bytes, then zeros, and in the last byte its length.
"""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from askfill.core.arrays import Positions
from askfill.core.kernels import kernel, step
from askfill.data.parsing.columns import byte_blocks, frozen

_Words: TypeAlias = NDArray[np.uint64]
_Slots: TypeAlias = NDArray[np.uint32]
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
    table, codes = _HashTable(1), np.empty(len(integers), np.int32)
    table.enter(_enter_keys, codes, wide.view(np.uint64)[:, None])
    return codes, table.keys[: table.count, 0].astype(integers.dtype)


def numbered_texts(text: Any, longest: int) -> tuple[Positions, NDArray[Any]]:
    """The same for an Arrow column without nulls, whose longest text has under 256 bytes."""
    width = longest // _WORD + 1
    table, codes, done = _HashTable(width), np.empty(len(text), np.int32), 0
    for starts, words in _word_blocks(text, width):
        table.enter(_enter_texts, codes[done:][: len(starts) - 1], starts, words, int(starts[0]))
        done += len(starts) - 1
    octets = table.keys[: table.count].view(np.uint8)
    lengths = octets[:, -1]
    content = octets[np.arange(_WORD * width, dtype=np.uint8) < lengths[:, None]]
    starts = np.append(0, np.cumsum(lengths, dtype=np.int64))
    texts = pa.LargeStringArray.from_buffers(len(octets), *map(pa.py_buffer, (starts, content)))
    return codes, texts.to_numpy(zero_copy_only=False)


def _word_blocks(text: Any, width: int) -> Iterator[tuple[NDArray[Any], _Words]]:
    """Where some texts start, and the eight bytes from each of their bytes on."""
    spare = np.zeros(_WORD * width, np.uint8)
    for octets, offsets in byte_blocks(text):
        # A key is read whole, however short its text, so the last few need a padded copy.
        safe = int(offsets[:-1].searchsorted(offsets[-1] - len(spare), "right"))
        last = np.concatenate([octets[offsets[safe] - offsets[0] :], spare])
        for part, starts in ((octets, offsets[: safe + 1]), (last, offsets[safe:])):
            if len(starts) > 1:
                yield starts, frozen(np.ndarray(len(part) - _WORD + 1, "<u8", part, strides=(1,)))


class _HashTable:
    """The distinct keys so far, in order, and ``2**bits`` slots that hold their numbers from 1."""

    keys: _Words
    count: int

    def __init__(self, width: int) -> None:
        self._width = (0,) * width
        self._clear(_FIRST_BITS)

    def enter(self, enter: Callable[..., Any], codes: Positions, lines: Any, *more: Any) -> None:
        """Put the lines' numbers in `codes` with a kernel, which stops when the table is full."""
        while len(codes):
            table = self._width, self._slots, self._bits, self.keys, self.count
            entered, self.count = enter(frozen(lines), *more, *table, codes)
            if entered < len(codes):
                keys = self.keys[: self.count]
                self._clear(self._bits + 2)
                self.enter(_enter_keys, np.empty(len(keys), np.int32), keys)
            lines, codes = lines[entered:], codes[entered:]

    def _clear(self, bits: int) -> None:
        self._bits, self._slots, self.count = bits, np.zeros(1 << bits, np.uint32), 0
        self.keys = np.empty(((1 << bits) // _SLOTS_PER_KEY, len(self._width)), np.uint64)


@kernel
def _enter_keys(
    keys: _Words, width: _Width, slots: _Slots, bits: int, known: _Words, count: int, out: Positions
) -> tuple[int, int]:
    """Returns how many keys were entered, and the new count of known ones."""
    for line in range(len(out)):
        if count == len(known):
            return line, count
        for k in range(len(width)):
            known[np.uint64(count), k] = keys[line, k]
        out[line], count = _number(width, slots, bits, known, count)
    return len(out), count


@kernel
def _enter_texts(
    starts: NDArray[Any],
    words: _Words,
    first: int,
    width: _Width,
    slots: _Slots,
    bits: int,
    known: _Words,
    count: int,
    out: Positions,
) -> tuple[int, int]:
    """The same for texts, whose `words` begin at the byte `first`."""
    for line in range(len(out)):
        if count == len(known):
            return line, count
        start, length = starts[line] - first, int(np.int64(starts[line + 1] - starts[line]))
        for k in range(len(width)):
            kept = np.uint64(min(max(length - _WORD * k, 0), _WORD))
            word = words[np.uint64(start + _WORD * k)] & _MASKS[kept]
            known[np.uint64(count), k] = word | np.uint64((k + 1 == len(width)) * length << 56)
        out[line], count = _number(width, slots, bits, known, count)
    return len(out), count


@step
def _number(width: _Width, slots: _Slots, bits: int, known: _Words, count: int) -> tuple[int, int]:
    """The number of the key that stands after the known ones, and their new count."""
    one, mixed, new = np.uint64(1), np.uint64(0), np.uint64(count)
    for k in range(len(width)):
        mixed = (mixed ^ (mixed >> np.uint64(32)) ^ known[new, k]) * _MIXER
    slot = mixed >> np.uint64(64 - bits)
    while slots[slot]:
        difference = np.uint64(0)
        for k in range(len(width)):
            difference |= known[slots[slot] - one, k] ^ known[new, k]
        if not difference:
            return int(np.int64(slots[slot]) - 1), count
        slot = (slot + one) & np.uint64(len(slots) - 1)
    slots[slot] = count + 1
    return count, count + 1
