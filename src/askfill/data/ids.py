"""The ids of a table's rows or columns, and their positions."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import repeat
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from askfill.core.arrays import Ints, Positions
from askfill.core.errors import InputError
from askfill.data.parsing.columns import (
    FEW,
    Column,
    arrow_text,
    column_of,
    entries_of,
    factorized,
    is_missing,
    object_column,
    spread,
)
from askfill.data.spelling import are_plain_texts, spelled, spellings

Labels: TypeAlias = "pd.Index[Any]"


_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,19}")
TEXT: Any = pd.Index([""]).dtype
"""The type in which pandas holds texts."""
# Naming the type takes a fraction of the time that pandas needs to infer it.
_QUICK_TYPES: dict[str, Any] = {"string": TEXT, "integer": np.dtype(np.int64)}
# Up to so many texts are looked up one by one, repeats and all.
_SOME = 200


class Ids:
    """Distinct ids in a fixed order. An immutable value.

    A number finds the id that spells it and the other way round, so ids read from a file (which
    are text) meet the integers of a query.

    The ids lie in runs that extensions share, each under half as long as the one before, so that
    adding, finding or taking one costs about the same however many there are.

    Examples
    --------
    >>> ids = Ids(["007", "7", "ann"])
    >>> ids.positions([7, "007", "bob"]).tolist()
    [1, 0, -1]
    """

    def __init__(self, labels: Any) -> None:
        self._runs: tuple[_Run, ...] = (_Run(labels),)
        self._count = len(labels)

    @classmethod
    def empty(cls) -> Ids:
        """No ids yet."""
        return cls([])

    def __len__(self) -> int:
        return self._count

    def __repr__(self) -> str:
        return f"<Ids: {len(self):,}>"

    @cached_property
    def labels(self) -> Labels:
        """Every id. After an extension, the first use costs as much as there are ids."""
        return _concatenated([run.labels for run in self._runs])

    def positions(self, wanted: Any) -> Positions:
        """The position of each wanted id, or -1 where it is unknown. `wanted` may be `Ids`."""
        return self._positions(_listing(wanted))

    def position(self, label: Hashable) -> int:
        """The position of one id, or -1."""
        if (position := self._find_key(label)) >= 0 or is_missing(label):
            return position
        for spelling in spellings(label):
            if spelling is not label and (position := self._find_key(spelling)) >= 0:
                break
        return position

    def extended(self, wanted: Any) -> tuple[Ids, Positions]:
        """These ids followed by the unknown ones among `wanted`, and where `wanted` lies there."""
        wanted = _listing(wanted)
        positions = self._positions(wanted)
        (unknown,) = (positions < 0).nonzero()
        if not len(unknown):
            return self, positions
        codes, new = _newcomers(wanted, unknown)
        positions[unknown] = codes + self._count
        longer = Ids(new)
        if self._count:
            # Kept merged here, so that extending these ids again does not repeat the work.
            self._runs = _merged(self._runs)
            longer._runs, longer._count = self._runs + longer._runs, self._count + len(new)
        return longer, positions

    def take(self, positions: Any) -> Labels:
        """The ids at these positions."""
        if len(self._runs) == 1 or not 0 < FEW * len(positions) < self._count:
            return self.labels.take(positions)
        return as_labels([self.at(position) for position in np.asarray(positions).tolist()])

    def column(self, positions: Positions | Ints) -> Column:
        """`take` for a frame's column, which can do without the cost of an index."""
        if len(self._runs) == 1:
            cells = self._runs[0].cells
            is_text = arrow_text(cells) is not None
            if is_text and len(positions) == 1:  # Arrow slices far sooner than it takes
                return cells[positions[0] : positions[0] + 1].copy()
            if is_text or cells.dtype.kind == "i":
                return cells.take(positions)
        return self.take(positions)

    def at(self, position: int) -> Any:
        """The id at one position."""
        position = range(self._count)[position]
        for run in self._runs:
            if position < len(run):
                break
            position -= len(run)
        return run.at(position)

    def _positions(self, wanted: list[Any] | Labels) -> Positions:
        if not self._count:
            return np.full(len(wanted), -1, np.int32)
        first = self._runs[0]
        if isinstance(wanted, list):
            found = zip(wanted, first.find_as_given(wanted), strict=False)
            return np.array([self.position(x) if k is None else k for x, k in found], np.int32)
        if wanted.dtype.kind == "i" and first.is_integer:
            positions = first.labels.get_indexer(wanted).astype(np.int32)
            if len(first) < self._count:
                positions[positions < 0] = self._searched(wanted[positions < 0])
            return positions
        return self._searched(wanted)

    def _searched(self, wanted: Labels) -> Positions:
        codes, distinct = factorized(column_of(wanted))
        return spread(self._positions(entries_of(distinct)), codes, -1)

    def _find_key(self, key: Hashable) -> int:
        start = 0
        for run in self._runs:
            if (position := run.find(key)) >= 0:
                return start + position
            start += run.count
        return -1


class _Run:
    """Consecutive ids, as a list, an array or an index. The other forms are made on first use."""

    def __init__(self, given: Any) -> None:
        self.given, self.count = given, len(given)
        self.is_integer = self.count > FEW and hasattr(given, "dtype") and given.dtype.kind == "i"

    def __len__(self) -> int:
        return self.count

    @cached_property
    def labels(self) -> Labels:
        return as_labels(self.entries if self.is_untyped else self.given)

    @cached_property
    def cells(self) -> Column:
        return column_of(self.labels)

    @property
    def is_untyped(self) -> bool:
        """Whether the ids were given as Python objects."""
        given = self.given
        return isinstance(given, list) or (isinstance(given, np.ndarray) and given.dtype == object)

    @cached_property
    def entries(self) -> list[Any]:
        return self.given if isinstance(self.given, list) else entries_of(self.given)

    def at(self, position: int) -> Any:
        return int(self.given[position]) if self.is_integer else self.entries[position]

    def find(self, key: Any) -> int:
        if not self.is_integer:
            return self._position_of.get(key, -1)
        if isinstance(key, str) and _INTEGER.fullmatch(key):
            key = int(key)
        try:
            found: Any = self.labels.get_loc(key) if type(key) is int else -1
        except (KeyError, OverflowError):
            return -1
        return int(found)

    def find_as_given(self, keys: list[Any]) -> Iterator[int | None]:
        """A quick first try at many, with None for each that needs a proper search."""
        return repeat(None) if self.is_integer else map(self._position_of.get, keys)

    @cached_property
    def _position_of(self) -> dict[Hashable, int]:
        position_of = dict(zip(self.entries, range(self.count), strict=True))
        for label in () if are_plain_texts(self.entries) else self.entries:
            for text in spellings(label):
                position_of.setdefault(text, position_of[label])
        return position_of

    def followed_by(self, other: _Run) -> _Run:
        if self.is_integer:
            return _Run(_concatenated([self.labels, other.labels]))
        both = _Run(self.entries + other.entries)
        later = {key: position + self.count for key, position in other._position_of.items()}
        both._position_of = later | self._position_of
        return both


def is_plain_id(label: object) -> bool:
    """Whether something is an id that needs no checks: an integer of 64 bits, or some text."""
    if type(label) is str:
        return bool(label)
    return type(label) is np.int64 or (type(label) is int and -(2**63) <= label < 2**63)


def as_labels(given: Any) -> Labels:
    """Any sequence of ids as a flat index, with no id converted to another type."""
    try:
        labels: Labels = _as_index(given)
    except UnicodeEncodeError as error:
        raise InputError(f"The id {error.object!r} is not valid Unicode. Correct it.") from None
    return labels


def _as_index(given: Any) -> Any:
    if isinstance(given, pd.Index | Ids):
        return given.labels if isinstance(given, Ids) else given.to_flat_index()
    if hasattr(given, "__arrow_c_stream__") and not isinstance(given, pd.Series):
        given = given.to_pandas()
    if hasattr(given, "dtype") and np.ndim(given) == 1:
        return pd.Index(given, dtype=object if given.dtype == object else None, copy=False)
    entries = object_column([given] if _is_one_id(given) else list(given))
    kind = infer_dtype(entries, skipna=False)
    if kind in _QUICK_TYPES:
        with suppress(OverflowError):
            return pd.Index(pd.array(entries, _QUICK_TYPES[kind]), copy=False)
    labels = pd.Index(entries, dtype=object, copy=False)
    return labels if kind.startswith("mixed") else labels.infer_objects()


def _is_one_id(given: Any) -> bool:
    return isinstance(given, str) or not np.iterable(given)


def _listing(wanted: Any) -> list[Any] | Labels:
    """Ids as a list if they are few, or distinct Python objects; and else as an index."""
    if isinstance(wanted, Ids) and (len(wanted) <= FEW or wanted._runs[0].is_untyped):
        return [label for run in wanted._runs for label in run.entries]
    if isinstance(wanted, list | tuple) and len(wanted) <= FEW:
        return list(wanted)
    if isinstance(wanted, Ids) or not _is_one_id(wanted):
        labels = as_labels(wanted)
        cells = column_of(labels)
        most = FEW if arrow_text(cells) is None else _SOME
        return entries_of(cells) if len(cells) <= most else labels
    return [wanted]


def _newcomers(wanted: list[Any] | Labels, unknown: Any) -> tuple[Positions, Any]:
    """The number of each unknown id among the distinct ones, and those."""
    if isinstance(wanted, list):
        new: Any = [wanted[k] for k in unknown.tolist()]
        missing = [is_missing(label) for label in new]
        codes = None
    else:
        codes, new = factorized(column_of(wanted)[unknown])
        missing = (codes < 0).tolist()
    if any(missing):
        place = unknown[missing.index(True)]
        raise InputError(f"The id at position {place} is missing. Fill it in or leave it out.")
    if codes is not None and (new.dtype != object or are_plain_texts(new.tolist())):
        return codes, new
    # 7 and "7" are one id, under its first spelling.
    firsts: dict[str, tuple[int, Any]] = {}
    same = np.array([firsts.setdefault(spelled(x), (len(firsts), x))[0] for x in new], np.int32)
    return same if codes is None else same[codes], [label for _, label in firsts.values()]


def _merged(runs: tuple[_Run, ...]) -> tuple[_Run, ...]:
    while len(runs) > 1 and len(runs[-2]) <= 2 * len(runs[-1]):
        runs = (*runs[:-2], runs[-2].followed_by(runs[-1]))
    return runs


def _concatenated(parts: list[Labels]) -> Labels:
    first, *rest = parts
    if all(p.dtype == first.dtype or p.dtype.kind == first.dtype.kind == "i" for p in rest):
        return first.append(rest) if rest else first
    # From Python objects, since pandas would turn a mix of integers and floats into floats.
    return as_labels([label for part in parts for label in part.tolist()])
