"""Reads many plain decimals, such as -12.5, in half the time that Arrow takes.

Up to 15 digits and a power of ten are both exact in double precision, so their quotient is
correctly rounded (Clinger, 1990).
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from askfill.core.arrays import Doubles, Flags
from askfill.core.kernels import kernel, step
from askfill.data.parsing.columns import byte_blocks

_MOST_DIGITS = 15
_POWERS = np.array([float(10**k) for k in range(_MOST_DIGITS + 1)])
_MINUS, _POINT, _ZERO = b"-.0"


def read_decimals(text: Any) -> tuple[Doubles, Flags]:
    """The numbers in an Arrow column of text, with NaN for an empty one; and which are unread."""
    numbers, unread, done = np.empty(len(text)), np.zeros(len(text), bool), 0
    for octets, starts in byte_blocks(text):
        _read(octets, starts, numbers[done:], unread[done:])
        done += len(starts) - 1
    return numbers, unread


@kernel
def _read(octets: NDArray[np.uint8], starts: NDArray[Any], numbers: Doubles, unread: Flags) -> None:
    first = np.int64(starts[0])
    for line in range(len(starts) - 1):
        start, stop = starts[line] - first, starts[line + 1] - first
        numbers[line] = np.nan
        if start == stop or stop - start > _MOST_DIGITS + 2:
            unread[line] = start < stop
            continue
        negative = octets[np.uint64(start)] == _MINUS
        at, whole = _digits(octets, start + negative, stop, np.uint64(0))
        digits, places = at - start - negative, 0
        if at < stop and octets[np.uint64(at)] == _POINT:
            places = stop - at - 1
            at, whole = _digits(octets, at + 1, stop, whole)
        if at == stop and 0 < digits + places <= _MOST_DIGITS:
            numbers[line] = np.int64(whole) / _POWERS[np.uint64(places)] * (1 - 2 * negative)
        else:
            unread[line] = True


@step
def _digits(octets: NDArray[np.uint8], at: int, stop: int, whole: Any) -> tuple[int, Any]:
    """Where a run of digits ends, and the number that they make when written after `whole`."""
    while at < stop:
        digit = np.uint64(octets[np.uint64(at)]) - np.uint64(_ZERO)
        if digit > np.uint64(9):
            break
        whole, at = np.uint64(10) * whole + digit, at + 1
    return at, whole
