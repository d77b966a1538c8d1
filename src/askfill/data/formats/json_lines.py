"""JSON objects as the lines of a table: one on each line of a file, or all in one list."""

import json
import re
from dataclasses import replace
from typing import Any

import pandas as pd

from askfill.core.errors import InputError
from askfill.data.formats.file_bytes import Content
from askfill.data.formats.memory import frame_table
from askfill.data.formats.table import Table
from askfill.data.limits import check_cells
from askfill.data.places import Places

_START = re.compile(rb'\s*(\[\s*)?\{\s*"')
_REMEDY = 'Give one object for each line of the table, such as {"row": "a", "col": "x", "value": 1}'


def is_json(text: Content) -> bool:
    return _START.match(text) is not None


def open_json(source: str, text: Content, notes: list[str]) -> Table:
    """The keys are the headers. A key that an object lacks is a gap."""
    if (text := bytes(text)).lstrip().startswith(b"["):
        objects = _parsed(source, text, 1)
        places = Places.numbered(f"{source}, item", range(1, len(objects) + 1))
    else:
        lines = {k: line for k, line in enumerate(text.split(b"\n"), 1) if line.strip()}
        objects = [_parsed(source, line, k) for k, line in lines.items()]
        places = Places.numbered(f"{source}, line", pd.Index(lines).to_numpy())
    for k, entry in enumerate(objects):
        if not isinstance(entry, dict) or all(isinstance(x, dict | list) for x in entry.values()):
            raise InputError(f"{places[k]} is not a line of a table. {_REMEDY}.")
    objects = [*map(_flattened, objects)]
    check_cells(source, len(objects), len(set().union(*objects)))
    frame = pd.DataFrame(objects, dtype=object)  # so that a gap turns no integers into floats
    return replace(frame_table(frame, source), places=places, notes=notes)


def _flattened(entry: dict[str, Any]) -> dict[str, Any]:
    """One level only: what lies deeper is a document, not a field.

    >>> _flattened({"doc": 7, "metrics": {"acc": 1}})
    {'doc': 7, 'metrics.acc': 1}
    """
    if dict not in map(type, entry.values()):
        return entry
    flat = {key: x for key, x in entry.items() if type(x) is not dict}
    nested = ((key, x) for key, x in entry.items() if type(x) is dict)
    return flat | {f"{key}.{part}": x for key, parts in nested for part, x in parts.items()}


def _parsed(source: str, text: bytes, first_line: int) -> Any:
    try:
        return json.loads(text)  # which, unlike msgspec, takes the NaN that Python writes
    except (ValueError, RecursionError) as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        cause = getattr(error, "msg", error)
        raise InputError(f"{source}, line {line} is not valid JSON ({cause}). {_REMEDY}.") from None
