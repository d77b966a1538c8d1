"""Answers as a study keeps them, and the way to and from `Observations`."""

from __future__ import annotations

import secrets
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from askfill.core.arrays import Doubles, Positions
from askfill.data.groups import Grouping, read_groups
from askfill.data.ids import Ids
from askfill.data.observations import Observations
from askfill.data.parsing.columns import entries_of
from askfill.data.spelling import spelled
from askfill.data.times import Clock

Cell: TypeAlias = tuple[str, str]
Lines: TypeAlias = list[dict[str, Any]]
"""A table as JSON has it."""
Pair: TypeAlias = tuple[str, str]
"""A column and one of its groups."""


class Answer(NamedTuple):
    """`beyond` and `draw_chance` are as in `Observations`, and `time` is on the study's clock."""

    id: str
    row: str
    col: str
    value: float
    beyond: int = 0
    time: float | None = None
    draw_chance: float | None = None

    @property
    def cell(self) -> Cell:
        return self.row, self.col


@dataclass(frozen=True)
class Batch:
    """What is stored whole or not at all: answers, and any rows, columns and groups besides."""

    answers: list[Answer]
    pairs: list[Pair] = field(default_factory=list)
    rows: list[str] = field(default_factory=list)
    cols: list[str] = field(default_factory=list)


def new_ids(count: int, stem: str | None = None) -> list[str]:
    """Answer ids. With a letter first, no spreadsheet takes one for a number or a date."""
    stem = stem or secrets.token_hex(8)
    return [f"k{stem}-{line}" for line in range(1, count + 1)]


def texts_of(ids: Any) -> list[str]:
    """`Ids` or labels, as a file would write them."""
    return [*map(spelled, (ids.labels if isinstance(ids, Ids) else ids).tolist())]


def pairs_of(grouping: Grouping | None) -> list[Pair]:
    if grouping is None:
        return []
    cols, groups = grouping.to_frame().to_numpy(object).T
    return list(zip(texts_of(cols), texts_of(groups), strict=True))


def or_none(numbers: Doubles | None, count: int) -> list[Any]:
    """Numbers with None for NaN, or so many Nones."""
    if numbers is None:
        return [None] * count
    return [None if number != number else number for number in numbers.tolist()]


def lines_of(columns: Any) -> Lines:
    """The lines of a frame or a dict of arrays, in a fraction of the time of `to_dict`."""
    names = list(columns)
    entries = zip(*(entries_of(columns[name]) for name in names), strict=True)
    return [dict(zip(names, line, strict=True)) for line in entries]


def observations_of(
    answers: Sequence[Sequence[Any]],
    clock: Clock | None,
    pairs: Sequence[Pair] = (),
    known: tuple[Sequence[str], Sequence[str]] = ((), ()),
) -> Observations:
    """Some answers, on any `known` ids followed by their own."""
    columns = zip(*answers, strict=True) if answers else [()] * len(Answer._fields)
    _, rows, cols, values, beyond, times, draw_chances = columns
    row_ids, i = _numbered(known[0], rows, ())
    col_ids, j = _numbered(known[1], cols, (col for col, _ in pairs))
    grouping = read_groups(pairs) if pairs else None
    return Observations(
        row_ids,
        col_ids,
        i,
        j,
        np.array(values, float),
        _if_any(times),
        clock,
        grouping,
        source="the study",
        draw_chances=_if_any(draw_chances),
        beyond=np.array(beyond, float) if any(beyond) else None,
    )


def _numbered(
    first: Iterable[str], used: Sequence[str], last: Iterable[str]
) -> tuple[Ids, Positions]:
    """The distinct ids, and the positions of those used. A study's ids have one spelling each."""
    places = {id: k for k, id in enumerate(dict.fromkeys(chain(first, used, last)))}
    return Ids(list(places)), np.array([places[id] for id in used], np.int32)


def _if_any(numbers: Sequence[float | None]) -> Doubles | None:
    return None if numbers.count(None) == len(numbers) else np.array(numbers, float)
