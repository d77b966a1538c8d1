"""What a study lets in. No answer is acknowledged that a later fit would refuse."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from msgspec import json

from askfill.core.errors import InputError
from askfill.core.kinds import check_binary
from askfill.data.combining import on_clock
from askfill.data.observations import Observations
from askfill.data.parsing.columns import CellError, object_column
from askfill.data.parsing.numerals import is_verdict
from askfill.data.parsing.values import values_of
from askfill.data.times import Clock, times_of
from askfill.data.wording import listed, quoted
from askfill.service.answers import Answer, Batch, new_ids, or_none, pairs_of, texts_of
from askfill.service.settings import Settings

# The squares of values must fit in double precision, and those of ratings in single.
_LARGEST, LARGEST_LEVEL = 1e100, 1e18
MOST_LEVELS = 201
# Plain times, and dates from the year 1000 to 9000 in seconds since 1970.
_TIMES = {False: (-1e19, 1e19), True: (-3.06e10, 2.218e11)}

_Place = Callable[[int], str]


@dataclass(frozen=True)
class Intake:
    """Each method returns the batch, and the intake as it is once that is stored.

    Attributes
    ----------
    values
        The study's distinct values, until they are too many for a rating scale.
    """

    settings: Settings
    values: frozenset[float] = frozenset()

    @property
    def wrong(self) -> float | None:
        """The value of a wrong answer, if the study may be one of right and wrong."""
        if self.settings.kind not in (None, "binary") or not self.values <= {-1, 0, 1}:
            return None
        return None if {-1, 0} <= self.values else -1.0 if -1 in self.values else 0.0

    def of_lines(self, lines: Sequence[Mapping[str, Any]]) -> tuple[Batch, Intake]:
        """Take `row, col, value` and any `time, id, group, draw_chance`. Ids are text already."""
        values = [self._value(line["value"], k) for k, line in enumerate(lines)]
        times, clock = self._times([line.get("time") for line in lines])
        answers = [
            Answer(line.get("id") or id, line["row"], line["col"], *value, time, chance)
            for line, id, value, time in zip(lines, new_ids(len(lines)), values, times, strict=True)
            for chance in [line.get("draw_chance")]
        ]
        pairs = [(line["col"], line["group"]) for line in lines if line.get("group")]
        same = clock is self.settings.clock
        timed = self if same else replace(self, settings=replace(self.settings, clock=clock))
        return Batch(answers, pairs), timed.admitted(answers, _numbered)

    def of_table(self, data: Observations) -> tuple[Batch, Intake]:
        """Lines without an id get theirs from the whole table, so that it counts only once."""
        data = on_clock(data, self.settings.clock)
        rows, cols, count = texts_of(data.row_ids), texts_of(data.col_ids), len(data)
        given = [None] * count if data.answer_ids is None else data.answer_ids.tolist()
        made = new_ids(count, digest_of(data))
        answers = list(
            map(
                Answer,
                [id if isinstance(id, str) else own for id, own in zip(given, made, strict=True)],
                [rows[k] for k in data.rows.tolist()],
                [cols[k] for k in data.cols.tolist()],
                data.values.tolist(),
                [0] * count if data.beyond is None else data.beyond.astype(int).tolist(),
                or_none(data.times, count),
                or_none(data.draw_chances, count),
            )
        )
        # Only ids without a value are kept apart, so that the others can go with their answers.
        unused = (
            [ids[k] for k in np.setdiff1d(np.arange(len(ids)), used).tolist()]
            for ids, used in ((rows, data.rows), (cols, data.cols))
        )
        intake = replace(self, settings=self.settings.after(data)).admitted(answers, data.place)
        return Batch(answers, pairs_of(data.grouping), *unused), intake

    def admitted(self, answers: Sequence[Answer], place: _Place) -> Intake:
        settings, kind = self.settings, self.settings.kind
        in_logarithms = settings.fitting.get("transform") == "log"
        largest = _LARGEST if in_logarithms or kind == "number" else LARGEST_LEVEL
        earliest, latest = _TIMES[settings.clock is not None and settings.clock.dated]
        values = set(self.values)
        for k, answer in enumerate(answers):
            value, problem = answer.value, None
            if len(values) <= MOST_LEVELS:
                values.add(value)
            if not abs(value) <= largest:
                remedy = "Change the unit" + ", or declare --kind number" * (largest < _LARGEST)
                problem = f"{value:g} is too large, above {largest:g}. {remedy}"
            elif 0 < abs(value) < 1 / _LARGEST:
                problem = f"{value:g} is too small, below {1 / _LARGEST:g}. Round it"
            elif in_logarithms and value <= 0:
                problem = f"the study fits logarithms, and {value:g} has none. Give one above 0"
            elif answer.beyond and kind in ("ordinal", "binary"):
                problem = f"bounds are for numbers, not for the kind {kind}. Give a plain value"
            elif settings.levels and value not in settings.levels:
                levels = listed([f"{level:g}" for level in settings.levels])
                problem = f"{value:g} is not on the scale {levels}. Correct it, or change --levels"
            elif kind == "ordinal" and len(values) > MOST_LEVELS:
                problem = f"a rating scale may have {MOST_LEVELS} levels. Round the value"
            elif answer.time is not None and not earliest <= answer.time <= latest:
                problem = "the time is out of range. Correct it"
            if problem:
                raise InputError(f"{place(k)}: {problem}.")
        if len(values) == len(self.values):
            return self
        if kind == "binary":
            wrong = self.wrong if self.values - {1} else None
            check_binary(np.array([answer.value for answer in answers]), place, wrong)
        return replace(self, values=frozenset(values))

    def _value(self, given: float | bool | str, line: int) -> tuple[float, int]:
        """A value, and on which side the truth lies if it is a bound."""
        if not isinstance(given, bool | str):
            return float(given), 0
        place, text = f"{_numbered(line)}: the value {quoted(given)}", str(given)
        try:
            read = values_of([object_column([text])])
        except CellError as error:
            raise InputError(f"{place} {error.reason}.") from None
        if np.isnan(value := read.numbers.item()):
            raise InputError(f"{place} is not a number. To give no answer, skip the cell.")
        if not is_verdict(text):
            return value, 0 if read.beyond is None else int(read.beyond.item())
        if self.wrong is None and self.settings.kind != "binary":
            raise InputError(
                f"{place} is for right/wrong answers, and these are not. Give a number."
            )
        return value or self.wrong or 0.0, 0

    def _times(self, given: list[Any]) -> tuple[list[Any], Clock | None]:
        lines = [k for k, time in enumerate(given) if time is not None]
        times, clock = [None] * len(given), self.settings.clock
        try:
            for k in lines:
                if not isinstance(given[k], str) and not abs(given[k]) <= _TIMES[False][1]:
                    raise CellError(lines.index(k), "is out of range. Correct it")
            if lines:
                numbers, clock = times_of(object_column([given[k] for k in lines]), clock)
                if (gaps := np.isnan(numbers)).any():
                    raise CellError(int(gaps.argmax()), "is no time. Give one, or leave it out")
                for k, number in zip(lines, numbers.tolist(), strict=True):
                    times[k] = number
        except CellError as error:
            k = lines[error.position]
            raise InputError(
                f"{_numbered(k)}: the time {quoted(given[k])} {error.reason}."
            ) from None
        return times, clock


def digest_of(data: Observations) -> str:
    """The same for the same table, whatever its file's name and format."""
    ids = None if data.answer_ids is None else data.answer_ids.tolist()
    digest = hashlib.blake2s(digest_size=8)
    digest.update(json.encode([texts_of(data.row_ids), texts_of(data.col_ids), ids], enc_hook=str))
    for column in (data.rows, data.cols, data.values, data.times, data.beyond):
        digest.update(b"" if column is None else column.astype("<f8").tobytes())
    return digest.hexdigest()


def _numbered(line: int) -> str:
    return f"Answer {line + 1}"
