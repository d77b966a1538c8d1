"""Long tables: one line per observation."""

from __future__ import annotations

import operator
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd

from askfill.core.arrays import Doubles, Ints, Positions
from askfill.core.cells import keys_of
from askfill.core.errors import InputError
from askfill.data.formats.sheet import Sheet
from askfill.data.formats.table import Table
from askfill.data.groups import grouping_in
from askfill.data.ids import Labels
from askfill.data.layouts.assignment import HOLDS, RoleError, Roles, assign_roles, named_columns
from askfill.data.layouts.options import Reading
from askfill.data.layouts.repeats import counted_once, first_shared_id, refuse_unexplained
from askfill.data.layouts.row_ids import first_entries
from askfill.data.layouts.totals import without_totals
from askfill.data.observations import Observations
from askfill.data.parsing.columns import entries_of, object_column, spread
from askfill.data.parsing.dates import is_date
from askfill.data.parsing.numerals import is_gap
from askfill.data.roles import is_vague, role_of
from askfill.data.spelling import spelled
from askfill.data.times import Clock
from askfill.data.wording import listed, option

DRAW_CHANCE = "draw_chance"

_NEEDED = ("row", "col", "value")
_OPTIONAL = ("time", "group", "id")
_LINES_WORTH_THREADS = 200_000
_REASONS = ("repeat", "time")
_EXPLAINED = (*_REASONS, "cost", "aside", "id", "group")


def read_long(table: Table, reading: Reading) -> Observations:
    """Read a long table, with the roles that the caller did not name taken from its header."""
    roles = _roles(table, reading)
    if isinstance(table, Sheet):
        table = without_totals(
            table.without_repeated_headers().checked("line"), roles["row"] + roles["col"]
        )
    (values, beyond, measured, times, clock), (row_ids, rows), (col_ids, cols) = _side_by_side(
        len(table),
        lambda: _measurements(table, roles, reading),
        lambda: table.ids(*roles["row"]),
        lambda: table.ids(*roles["col"]),
    )
    grouping = grouping_in(table, col_ids, cols, roles["group"][0]) if "group" in roles else None
    if measured is not None:
        table, rows, cols = table.take(measured), rows[measured], cols[measured]
    answer_ids = _answer_ids(table, roles, "id" in reading.names, rows, cols)

    used = {k for role, columns in roles.items() if role != "ignore" for k in columns}
    ignored = [k for k in range(len(table.headers)) if k not in used]
    if ignored and len(values) > 1 and not _ids_explain_repeats(table, roles, reading):
        _check_repeats(table, roles, ignored, rows, cols)
    if not ("time" in roles or "time" in reading.names or reading.known):
        _note_dates(table, [k for k in ignored if k not in roles.get("ignore", ())])
    named = [role for role in (*_NEEDED, *_OPTIONAL) if role in roles]
    if not table.has_header:
        named = [role for role in named if role not in _NEEDED]
    data = Observations(
        row_ids,
        col_ids,
        rows,
        cols,
        values,
        times,
        clock or reading.clock,
        grouping if grouping and len(grouping.cols) else None,
        answer_ids,
        **{f"{role}_name": table.name(roles[role]) for role in named},
        source=table.source,
        ignored=tuple([table.name([k]) for k in ignored]),
        notes=tuple(table.notes),
        places=table.places,
        beyond=beyond,
        draw_chances=_draw_chances(table, roles["draw"][0]) if "draw" in roles else None,
    )
    return counted_once(data)


def _side_by_side(lines: int, *jobs: Callable[[], Any]) -> list[Any]:
    if lines < _LINES_WORTH_THREADS:
        return [job() for job in jobs]
    # A thread each, so that the first job's refusal is the one shown, whichever comes sooner.
    with ThreadPoolExecutor(len(jobs) - 1) as pool:
        others = pool.map(operator.call, jobs[1:])
        return [jobs[0](), *others]


def _measurements(
    table: Table, roles: Roles, reading: Reading
) -> tuple[Doubles, Doubles | None, Ints | None, Doubles | None, Clock | None]:
    """The values and bounds, the lines that have one (None for all), their times, and the clock."""
    values, beyond = table.measurements(roles["value"], reading.gaps)
    values, measured = values.ravel(), None
    if beyond is not None:
        beyond = beyond.ravel()[~np.isnan(values)]
    if (gaps := np.isnan(values)).any():
        measured = np.flatnonzero(~gaps)
        values = values[measured]
    if "time" not in roles:
        return values, beyond, measured, None, None
    table = table if measured is None else table.take(measured)
    return values, beyond, measured, *table.times(roles["time"], reading.clock, reading.dates)


def _roles(table: Table, reading: Reading) -> Roles:
    given = {role: named_columns(table, role, names) for role, names in reading.names.items()}
    for role, columns in given.items():
        if (len(columns) > 1 and role in ("value", "group")) or (not columns and role in _NEEDED):
            raise InputError(f"In a long table, {option(role)} names one column.")
    # An answer id that counts up may serve as the time too, and a part of an id as its group.
    shared = ("id", "group") if {*given.get("group", ())} < {*given.get("col", ())} else ("id",)
    columns = [k for role in given if role not in shared for k in given[role]]
    if len(set(columns)) < len(columns):
        raise InputError(f"{table.source}: one column is named for two roles. Give each its own.")
    try:
        roles = assign_roles(table, _NEEDED, _OPTIONAL, given, reading.known)
    except RoleError as error:
        raise _choice_needed(table, error) from None
    if "id" not in roles and "time" in given and role_of(table.name(roles["time"])) == "id":
        roles["id"] = roles["time"]
    if DRAW_CHANCE in table.headers and table.headers.index(DRAW_CHANCE) not in columns:
        roles["draw"] = [table.headers.index(DRAW_CHANCE)]
    return {role: columns for role, columns in roles.items() if columns}


def _choice_needed(table: Table, error: RoleError) -> InputError:
    role, found = error.role, listed([table.headers[k] for k in error.found])
    if not error.found:
        return InputError(
            f"{table.source}: a long table needs row ids, column ids and values, but found no "
            f"column for {HOLDS[role]} among {listed(table.headers)}. Add one, or name it with "
            f"{option(role)}."
        )
    remedy = f"Name one with {option(role)}, or use none with --{role} none ({role}=False)"
    if role in _NEEDED:
        remedy = (
            "Name the columns with --row, --col and --value (row=, col=, value=), or use "
            f"{option('layout', 'wide')} if the headers are ids"
        )
    return InputError(f"{table.source}: any of {found} could hold {HOLDS[role]}. {remedy}.")


def _answer_ids(
    table: Table, roles: Roles, declared: bool, rows: Positions, cols: Positions
) -> Labels | None:
    """Each line's answer id. A column that turns out to hold something else loses the role."""
    if "id" not in roles:
        return None
    if len(roles["id"]) > 1:
        ids, codes = table.ids(*roles["id"])
        texts = ids.labels.tolist()
    else:
        codes, distinct = table.codes(roles["id"][0])
        texts = [spelled(entry) for entry in entries_of(distinct)]
    if any(blank := [is_gap(text) for text in texts]):
        codes = np.where(spread(np.array(blank), codes, True), np.int32(-1), codes)
    if (line := first_shared_id(codes, rows, cols)) is not None:
        problem = "an earlier line has this answer id for another cell"
        if declared:
            raise table.refusal(line, roles["id"][0], f"{problem}. Give each answer its own")
        name = table.name(roles.pop("id"))
        table.notes.append(f'"{name}" is no answer id, since different cells share one')
        return None
    labels: Labels = pd.Index(spread(object_column(texts), codes, None), dtype=object, copy=False)
    return labels


def _note_dates(table: Table, ignored: list[int]) -> None:
    """They are not taken for the times unasked, since they may be dates of birth or of release."""
    firsts = {k: first_entries(table, k) for k in ignored}
    if dated := [table.name([k]) for k, texts in firsts.items() if texts and is_date(texts[0])]:
        table.notes.append(
            f"to use the dates in {listed(dated)} as times, name the column with {option('time')}"
        )


def _draw_chances(table: Table, column: int) -> Doubles:
    remedy = "Leave this column as ask wrote it"
    return table.amounts(column, "chance", lambda x: ~((x < 0) | (x > 1)), remedy)


def _ids_explain_repeats(table: Table, roles: Roles, reading: Reading) -> bool:
    """A column that is merely called `id` may just number the lines."""
    return "id" in roles and ("id" in reading.names or not is_vague(table.name(roles["id"])))


def _check_repeats(
    table: Table, roles: Roles, ignored: list[int], rows: Positions, cols: Positions
) -> None:
    meaning = {k: role_of(table.headers[k]) for k in ignored}
    declared = roles.get("ignore", [])
    if unexplained := [k for k in ignored if meaning[k] not in _EXPLAINED and k not in declared]:
        reasons = [k for k in ignored if meaning[k] in _REASONS] + roles.get("time", [])
        refuse_unexplained(table, keys_of(rows, cols), roles["col"], reasons, unexplained)
