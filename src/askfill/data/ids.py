"""The ids of a table's rows or columns, and their positions."""

from __future__ import annotations

import unicodedata
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from askfill.core.arrays import Positions
from askfill.core.errors import InputError

Labels: TypeAlias = "pd.Index[Any]"

# Unless told, pandas sizes its hash table for ids that never repeat, which is much slower.
_USUAL_COUNT = 1 << 14


@dataclass(frozen=True, eq=False)
class Ids:
    """Distinct ids in a fixed order.

    A number finds the id that spells it and the other way round, so ids read from a file (which
    are text) meet the integers of a query.

    Examples
    --------
    >>> ids = Ids(pd.Index(["007", "7", "ann"]))
    >>> ids.positions([7, "007", "bob"]).tolist()
    [1, 0, -1]
    """

    labels: Labels

    @classmethod
    def empty(cls) -> Ids:
        """No ids yet."""
        return cls(pd.Index([], dtype=object))

    def __len__(self) -> int:
        return len(self.labels)

    def positions(self, wanted: Any) -> Positions:
        """The position of each wanted id, or -1 where it is unknown."""
        wanted = as_labels(wanted)
        if wanted.dtype.kind == self.labels.dtype.kind == "i":
            return self.labels.get_indexer(wanted).astype(np.int32)
        codes, distinct = encode(wanted)
        found = [self._find(label) for label in distinct.tolist()]
        return np.array([*found, -1], dtype=np.int32)[codes]

    def extended(self, wanted: Any) -> tuple[Ids, Positions]:
        """These ids followed by the unknown ones among `wanted`, and where `wanted` lies there."""
        wanted = as_labels(wanted)
        positions = self.positions(wanted)
        unknown = np.flatnonzero(positions < 0)
        if not len(unknown):
            return self, positions
        codes, new = encode(wanted[unknown])
        if codes.min() < 0:
            place = unknown[codes.argmin()]
            raise InputError(f"The id at position {place} is missing. Fill it in or leave it out.")
        if new.dtype == object:  # 7 and "7" are one id, under its first spelling
            same, _ = pd.factorize(np.array([_spellings(label)[0] for label in new], dtype=object))
            codes, new = same[codes].astype(np.int32), new[np.unique(same, return_index=True)[1]]
        positions[unknown] = codes + len(self)
        if not len(self):
            return Ids(new), positions
        if new.dtype == self.labels.dtype or new.dtype.kind == self.labels.dtype.kind == "i":
            return Ids(self.labels.append(new)), positions
        # As objects, since pandas would turn a mix of integers and floats into floats.
        return Ids(pd.Index([*self.labels, *new], dtype=object, tupleize_cols=False)), positions

    def take(self, positions: Any) -> Labels:
        """The ids at these positions, ready to be a frame's column."""
        return self.labels.take(positions)

    def _find(self, label: Hashable) -> int:
        if label in self._position_of:
            return self._position_of[label]
        for spelling in _spellings(label):
            if spelling in self._position_of:
                return self._position_of[spelling]
        return -1

    @cached_property
    def _position_of(self) -> dict[Hashable, int]:
        exact = {label: position for position, label in enumerate(self.labels.tolist())}
        spelled = {text: exact[label] for label in exact for text in _spellings(label)}
        return spelled | exact


def as_labels(given: Any) -> Labels:
    """Any sequence of ids as a flat index, with no id converted to another type."""
    labels: Labels
    if isinstance(given, pd.MultiIndex):
        labels = given.to_flat_index()
    elif hasattr(given, "dtype") and np.ndim(given) == 1:
        labels = pd.Index(given, dtype=object if given.dtype == object else None, copy=False)
    else:
        alone = isinstance(given, str) or not np.iterable(given)
        labels = pd.Index([given] if alone else list(given), dtype=object, tupleize_cols=False)
        if not infer_dtype(labels, skipna=False).startswith("mixed"):
            labels = labels.infer_objects()
    return labels


def encode(labels: Labels) -> tuple[Positions, Labels]:
    """Number ids by first appearance: each one's number (-1 if missing), and the distinct ids."""
    if isinstance(labels, pd.CategoricalIndex):
        codes, used = pd.factorize(labels.codes, size_hint=_USUAL_COUNT)
        if (used < 0).any():
            return encode(labels.astype(object))
        return codes.astype(np.int32), labels.categories.take(used)
    cells: Any = labels.to_numpy() if isinstance(labels.dtype, np.dtype) else labels.array
    codes, distinct = pd.factorize(cells, size_hint=_USUAL_COUNT)
    return codes.astype(np.int32), pd.Index(distinct, dtype=labels.dtype, tupleize_cols=False)


def as_seen(text: str) -> str:
    """A text without what the eye misses: outer spaces, no-break spaces, how accents are coded."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ")
    return text.strip()


def _spellings(label: Hashable) -> tuple[str, ...]:
    """The ways in which a file would write an id."""
    if isinstance(label, str):
        return (as_seen(label),)
    if isinstance(label, float | np.floating) and float(label).is_integer():
        return str(int(label)), str(label)
    if isinstance(label, pd.Timestamp):
        return str(label), str(label).removesuffix(" 00:00:00")
    return (str(label),)
