"""Edge tables: which columns hold an edge's two ends and its weight."""

import logging
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from askfill.core.arrays import Floats, Positions
from askfill.core.errors import InputError
from askfill.data.cell_list import has_header
from askfill.data.ids import Ids, as_labels
from askfill.data.long import Source
from askfill.data.numerals import is_number, is_value
from askfill.data.roles import role_of, simplified
from askfill.data.table import FrameSource, Table
from askfill.data.text_file import TextFile
from askfill.data.wording import listed, quoted

WEIGHT_REMEDY = "Give every edge a finite weight of 0 or more"

_IN_MEMORY = "the list of edges"
_HEADERS = {
    "source": "(source|src|from|origin|follower|trust[eo]r)(node)?(id)?",
    "target": "(target|tgt|dst|dest|destination|to|followee|trustee|friend|neighbou?r)(node)?(id)?",
    "weight": "(edge)?weights?|similarity|strength|affinity",
    "distance": "dist|distance|dissimilarity|length|cost",
    "aside": "type|label|kind|relation|interaction|remarks?|description",
}
_PAIR = re.compile(r"(\D+)1\|\1[2]|(\D{2,})a\|\2b", re.IGNORECASE)

log = logging.getLogger(__name__)


class Edges(NamedTuple):
    """The lines of an edge table, with their ends as positions in `ids`."""

    ids: Ids
    sources: Positions
    targets: Positions
    weights: Floats
    name: str


def read_edges(source: Any) -> Edges:
    """Read a delimited file, a frame or a list of `source, target[, weight]`."""
    opened = _opened(source)
    ends, weight = _columns(opened)
    table = opened.load(ends, weight)
    if isinstance(opened, TextFile) and table.frame.empty:
        raise InputError(f"{opened.source} has a header but no edges. Add a line for each edge.")
    (source_ids, sources), (target_ids, targets) = map(table.ids, ends)
    ids, source_places = Ids.empty().extended(source_ids.labels)
    ids, target_places = ids.extended(target_ids.labels)
    weights = _weights(table, weight[0]) if weight else np.ones(len(sources))
    return Edges(ids, source_places[sources], target_places[targets], weights, table.source)


def _opened(source: Any) -> Source:
    if isinstance(source, str | os.PathLike):
        return _with_header(TextFile.open(Path(source).expanduser()))
    if not isinstance(source, pd.DataFrame):
        return FrameSource(_frame_of_tuples(source), _IN_MEMORY)
    if source.shape == (0, 0):
        return _opened([])
    ends = [name for name in map(str, source.index.names) if _role(name) in ("source", "target")]
    return FrameSource.of(source, ends)


def _role(header: str) -> str | None:
    word = simplified(header)
    found = (role for role, pattern in _HEADERS.items() if re.fullmatch(pattern, word))
    return next(found, "aside" if role_of(header) in ("time", "aside") and word != "id" else None)


def _with_header(file: TextFile) -> TextFile:
    """The file with the header that it has, if it has one."""
    for k, record in enumerate(file.head):
        # A title with a separator in it is as wide as a table of two columns.
        if {"source", "target"} <= set(map(_role, record.fields)):
            if any(is_number(field) for above in file.head[:k] for field in above.fields):
                break
            headers = [field.strip() for field in record.fields[: record.reach]]
            return replace(file, headers=headers, head=file.head[k:])
    first = file.headers
    if len(first) == 3 and is_value(first[2]):
        return file.without_header()
    # "node1, node2" is a header, unless the ids under it are node3 and so on.
    shapes = [re.sub(r"\d+", "#", "".join(record.fields[:2])) for record in file.head]
    is_pair = _PAIR.fullmatch("|".join(first[:2])) and shapes[0] not in shapes[1:]
    if is_pair or has_header(file, [header for header in first if _role(header)]):
        return file
    if not re.search(r"\d", "".join(first)):
        below = {field.strip() for record in file.head[1:] for field in record.fields}
        if below.isdisjoint(first):
            log.warning(
                '%s: the first line, %s, is read as an edge. If it is a header, use "source" and '
                '"target".',
                file.source,
                listed(first),
            )
    return file.without_header()


def _frame_of_tuples(source: Any) -> pd.DataFrame:
    remedy = "Pass a path, a frame, a square matrix, or a list of (source, target[, weight])."
    if not isinstance(source, Iterable) or isinstance(source, Mapping):
        raise InputError(f"Cannot read a graph from a {type(source).__name__}. {remedy}")
    edges = list(source)
    for position, edge in enumerate(edges):
        if not isinstance(edge, tuple | list | np.ndarray) or len(edge) not in (2, 3):
            raise InputError(
                f"{_IN_MEMORY}, item {position}: {quoted(edge)} is not an edge. {remedy}"
            )
    sources, targets = (as_labels([edge[k] for edge in edges]) for k in (0, 1))
    weights = as_labels([edge[2] if len(edge) == 3 else 1 for edge in edges])
    return pd.DataFrame({"source": sources, "target": targets, "weight": weights})


def _columns(source: Source) -> tuple[list[int], list[int]]:
    """The columns of the two ends, and that of the weights if there is one."""
    headers = source.headers
    roles = [_role(header) for header in headers]
    ends = [k for k, role in enumerate(roles) if role in ("source", "target")]
    weight = [k for k, role in enumerate(roles) if role == "weight"]
    left = [k for k, role in enumerate(roles) if role is None]
    while len(ends) < 2 and left:
        ends.append(left.pop(0))
    if not weight:
        weight = [k for k in left if simplified(headers[k]) != "id"]
    if len(ends) != 2 or len(weight) > 1 or _is_labelled_matrix(source):
        raise InputError(
            f"{source.source}: cannot tell which of the columns {listed(headers)} hold an edge's "
            'two ends and its weight. Give one line per edge, under the headers "source", '
            '"target" and perhaps "weight"; pass a square matrix as a NumPy or SciPy array.'
        )
    if not weight and "distance" in roles:
        raise InputError(
            f"{source.source}: {quoted(headers[roles.index('distance')])} is small for similar "
            'nodes, but a weight is large. Turn it into a column "weight", or remove it.'
        )
    return sorted(ends), weight


def _is_labelled_matrix(source: Source) -> bool:
    if isinstance(source, FrameSource):
        return source.frame.index.equals(source.frame.columns)
    return source.headers[1:] == [record.fields[0].strip() for record in source.head[1:]]


def _weights(table: Table, column: int) -> Floats:
    weights = table.numbers([column]).ravel()
    if not (weights >= 0).all():
        line = int(np.argmin(weights >= 0))
        problem = "is missing" if np.isnan(weights[line]) else f"is {weights[line]:g}"
        raise table.refusal(line, column, f"the weight {problem}. {WEIGHT_REMEDY}")
    return weights
