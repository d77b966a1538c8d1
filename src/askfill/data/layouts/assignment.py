"""Which of a table's columns fill which role."""

import re
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from askfill.core.errors import InputError
from askfill.data.formats.table import Table
from askfill.data.roles import columns_named, is_vague, role_of, simplified, word_of
from askfill.data.spelling import PART_SEPARATOR
from askfill.data.wording import listed, option, quoted

Names: TypeAlias = Mapping[str, Sequence[str]]
"""Headers by role."""

Roles: TypeAlias = dict[str, list[int]]
"""Columns by role: several for a compound id, and none for a role that is switched off."""

HOLDS = {
    "row": "the row ids",
    "col": "the column ids",
    "value": "the values",
    "time": "the times",
    "group": "the groups",
    "id": "the answer ids",
    "cost": "the costs",
}
_HOUR = re.compile(r"\d\d?:\d\d.*")


class RoleError(InputError):
    """No column, or more than one, could fill a role."""

    def __init__(self, role: str, found: Sequence[int]) -> None:
        super().__init__(role)
        self.role, self.found = role, found


def columns_for(name: str, headers: Sequence[str]) -> list[int]:
    """The column with this header, or else those of the parts that it lists; else none."""
    if found := columns_named(name, headers):
        return found if len(found) == 1 else []
    names = name.split(PART_SEPARATOR if PART_SEPARATOR in name else ",")
    parts = [columns_named(part.strip(), headers) for part in names] if len(names) > 1 else []
    return [part[0] for part in parts] if all(len(part) == 1 for part in parts) else []


def named_columns(table: Table, role: str, names: Sequence[str]) -> list[int]:
    """The columns that the caller named with an option."""
    columns = []
    for name in names:
        if not (found := columns_for(name, table.headers)):
            count = len(columns_named(name, table.headers))
            raise InputError(
                f"{table.source} has {count or 'no'} columns named {quoted(name)}. "
                f"Give {option(role)} one of {listed(table.headers)}."
            )
        columns += found
    return columns


def assign_roles(
    table: Table, needed: Sequence[str], optional: Sequence[str], given: Roles, known: Names
) -> Roles:
    """Find each role's columns: those `given`, or under a `known` header, or under a usual one.

    Needed roles that are still open go to the remaining columns in order, if there is just one
    for each. Otherwise `RoleError` is raised.
    """
    headers, roles = table.headers, dict(given)
    free = {k: role_of(header) for k, header in enumerate(headers)}

    def claim(role: str, columns: list[int]) -> None:
        roles[role] = columns
        for k in columns:
            free.pop(k, None)

    for role, columns in given.items():
        claim(role, columns)
    for role in (*needed, *optional):
        for name in known.get(role, ()) if role not in roles else ():
            found = columns_for(name, headers)
            # What askfill writes beside an empty `value` column is never the value.
            is_ours = role == "value" and role_of(name) == "aside" and "value" in headers
            is_part = role == "group" and {*found} < {*roles.get("col", ())}
            if found and not is_ours and (is_part or all(k in free for k in found)):
                claim(role, found)
                break
    for role in needed:
        if role not in roles and (found := [k for k in free if free[k] == role]):
            claim(role, _chosen(table, role, found))
    if open_roles := [role for role in needed if role not in roles]:
        left = [k for k in free if free[k] in (None, "row", "col")]
        if len(left) < len(open_roles) and open_roles != ["value"]:
            # The columns of a table may well be topics, and its rows or columns weeks.
            topics = [k for k in free if free[k] == "group" and "col" in open_roles]
            left = sorted({*left, *topics, *(k for k in free if is_vague(headers[k]))})
        if len(left) != len(open_roles):
            raise RoleError(open_roles[0], left if len(left) > len(open_roles) else [])
        for role, k in zip(open_roles, left, strict=True):
            claim(role, [k])
    for role in optional:
        if role not in roles and (found := [k for k in free if free[k] == role]):
            claim(role, _chosen(table, role, found))
    return roles


def _chosen(table: Table, role: str, found: list[int]) -> list[int]:
    headers = table.headers
    # `user_id` beside `user_name` is one thing said twice, and two users may share a name.
    words = {word_of(headers[k]) or "" for k in found}
    if role in ("row", "col", "group") and len(words) == 1:
        for surest in (".+id", f"{simplified(*words)}s?", ".+(email|code|key|sku|uuid)"):
            if len(plain := _spelled_like(surest, headers, found)) == 1:
                return plain
    found = [k for k in found if not is_vague(headers[k])] or found
    if len(found) == 1:
        return found
    if role == "time" and len(found) == 2 and len(table):
        hours = [k for k in found if _HOUR.fullmatch(str(table.columns[k][0]).strip())]
        if len(hours) == 1:
            return sorted(found, key=hours.__contains__)
    if role == "id" and len(plain := _spelled_like("id", headers, found)) == 1:
        return plain
    raise RoleError(role, found)


def _spelled_like(pattern: str, headers: Sequence[str], columns: list[int]) -> list[int]:
    return [k for k in columns if re.fullmatch(pattern, simplified(headers[k]))]
