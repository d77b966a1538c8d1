"""New answers for a table that is known already."""

import logging
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from askfill.core.errors import InputError
from askfill.data.formats.files import is_file, open_file
from askfill.data.formats.matrices import Matrix
from askfill.data.formats.memory import lines_table
from askfill.data.formats.sources import open_source
from askfill.data.ids import Ids, is_plain_id
from askfill.data.layouts.options import Reading
from askfill.data.observations import Observations
from askfill.data.parsing.columns import entries_of
from askfill.data.parsing.numerals import is_verdict
from askfill.data.places import Places
from askfill.data.read import read_as

log = logging.getLogger(__name__)

_NO_OPTIONS = Reading()
_NUMBERS, _LARGEST = (float, int, np.float64, np.int64), sys.float_info.max
_ONE_PLACE = Places.numbered("the list, item", range(1))
_ROLES = ("row", "col", "value", "time", "group", "id", "ignore")
_SETTINGS = ("layout", "header", "missing", "dates", "sheet")


def read_answers(source: Any, like: Observations, wrong: float = 0, **options: Any) -> Observations:
    """Read answers that add to `like`, under its headers or the usual ones, and on its clock.

    Parameters
    ----------
    source
        Anything that `askfill.read` takes, or one (row, col, value[, time]) tuple or dict.
    wrong
        What False, and a word such as "wrong", stand for.
    **options
        Those of `askfill.read`.

    Returns
    -------
    Observations with ids of their own. Their clock is that of `like`, if it has one.

    Examples
    --------
    >>> read_answers(("ann", "q7", "wrong"), Observations.empty(), wrong=-1)
    <Observations: 1 row x 1 column, 1 value from -1 to -1>
    """
    if not options and is_plain_answer(source):
        row, col, value = source
        cell = Ids([row]), Ids([col]), np.zeros(1, np.int32), np.zeros(1, np.int32)
        values = np.array([value], float)
        return Observations(*cell, values, clock=like.clock, source="the list", places=_ONE_PLACE)
    reading = _reading(options) if options else _NO_OPTIONS
    if isinstance(source, tuple) and len(source) > 2 and _is_answer(source):
        source = [source]
    elif isinstance(source, pd.Series) and source.dtype == object and source.index.nlevels == 1:
        source = source.to_dict()  # a line of a frame
    from_file = is_in_files(source)
    if wrong:
        source = _lasting(source, reading)
    answers = read_as(source, reading.after(like), "the answers")
    if wrong and not answers.values.all() and _are_in_words(answers, source, reading):
        answers = replace(answers, values=np.where(answers.values == 0, wrong, answers.values))
    if from_file:
        log.info("%s: %s", answers.source, answers.describe())
    return answers


def is_plain_answer(source: Any) -> bool:
    """Whether a source is a (row, col, value) tuple with nothing in it to parse or to refuse."""
    if type(source) is not tuple or len(source) != 3:
        return False
    row, col, value = source
    is_number = type(value) in _NUMBERS and -_LARGEST <= value <= _LARGEST
    return is_number and is_plain_id(row) and is_plain_id(col)


def is_in_files(source: Any) -> bool:
    """Whether a source is a path, or a list of tables that starts with one."""
    return is_file(source) or (isinstance(source, list) and any(map(is_file, source[:1])))


def _reading(options: Mapping[str, Any]) -> Reading:
    for name in options.keys() - {*_ROLES, *_SETTINGS}:
        known = ", ".join(_ROLES + _SETTINGS)
        raise InputError(f"There is no option {name!r} for reading answers. There are {known}.")
    return Reading.of({role: options.get(role) for role in _ROLES}, *map(options.get, _SETTINGS))


def _is_answer(source: tuple[Any, ...]) -> bool:
    """Whether a tuple is one line, rather than several lines or tables."""
    value = source[2]
    return pd.api.types.is_scalar(value)


def _lasting(source: Any, reading: Reading) -> Any:
    """The source in a form that can be read twice, which a pipe or an iterator cannot."""
    if is_file(source) and str(source) == "-":
        return open_file(source, reading.sheet, insist=False)
    if isinstance(source, Iterator | list):
        return [_lasting(part, reading) if is_file(part) else part for part in source]
    return source


def _are_in_words(answers: Observations, source: Any, reading: Reading) -> bool:
    """Whether the zeros were written as words or as False. A written 0 is a third value."""

    def is_word(cell: Any) -> bool:
        if not (isinstance(cell, str) and is_verdict(cell)):
            return isinstance(cell, bool | np.bool_)
        return all(ids.positions([cell])[0] < 0 for ids in (answers.row_ids, answers.col_ids))

    return any(is_word(cell) for cell in _cells(source, answers.value_name, reading))


def _cells(source: Any, header: str, reading: Reading) -> Iterator[Any]:
    """What is written in the column under `header`, or in any if there is no such column."""
    if isinstance(source, Observations):
        return
    table = (
        open_file(source, reading.sheet, insist=False)
        if is_file(source)
        else open_source(source, "")
    )
    if isinstance(table, Matrix):
        yield from table.cells.flat if table.cells.dtype == object else [table.cells.dtype.type()]
        return
    if table is None:
        parts = [source] if isinstance(source, Mapping) else list(source)
        if is_file(parts[0]) or not isinstance(parts[0], Sequence | Mapping):
            for part in parts:
                yield from _cells(part, header, reading)
            return
        table = lines_table(parts, "", _ROLES[:4], 3, "")
    columns = range(len(table.headers))
    for k in [k for k in columns if table.name([k]) == header] or columns:
        yield from entries_of(table.columns[k])
