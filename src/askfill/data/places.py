"""Where each line of a table came from, put into words only when a message needs it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from askfill.core.arrays import Ints
from askfill.data.wording import quoted


@dataclass(frozen=True, eq=False)
class Places:
    """A number for each line, and how to word one.

    >>> Places.numbered("a.csv, line", range(2, 9)).take(np.array([0, 5]))[1]
    'a.csv, line 7'
    """

    worded: Callable[[int], str]
    numbers: range | Ints

    @classmethod
    def numbered(cls, prefix: str, numbers: range | Ints) -> Places:
        """Lines that go by number."""
        return cls(partial(_numbered, prefix), numbers)

    @classmethod
    def labelled(cls, source: str, index: Any) -> Places:
        """The rows of a frame, which go by its index."""
        return cls(partial(_labelled, source, index), range(len(index)))

    @classmethod
    def chained(cls, parts: Sequence[Places]) -> Places:
        """The lines of several tables, one after another."""
        return cls(partial(_chained, parts), range(sum(map(len, parts))))

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, line: int) -> str:
        return self.worded(int(self.numbers[line]))

    def take(self, lines: Any) -> Places:
        """The places of some lines, given as positions or a slice."""
        if isinstance(self.numbers, range) and not isinstance(lines, slice):
            return Places(self.worded, np.asarray(lines) + self.numbers.start)
        return Places(self.worded, self.numbers[lines])


def _numbered(prefix: str, number: int) -> str:
    return f"{prefix} {number}"


def _labelled(source: str, index: Any, line: int) -> str:
    return f"{source}, row {quoted(index[line])}"


def _chained(parts: Sequence[Places], line: int) -> str:
    for part in parts:
        if line < len(part):
            break
        line -= len(part)
    return part[line]
