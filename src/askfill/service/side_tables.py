"""Features, graphs and lists of cells, in and out of a study's file."""

import sqlite3
from collections.abc import Iterable
from itertools import repeat
from typing import Any

import numpy as np
from msgspec import json

from askfill.data.cell_list import CellList
from askfill.data.features import Features
from askfill.data.graph import Graph, undirected
from askfill.data.ids import Ids, as_labels
from askfill.service.answers import or_none, texts_of


def write_features(db: sqlite3.Connection, side: str, features: Features) -> None:
    numbers, categories = (
        [json.encode(line).decode() for line in table.tolist()]
        for table in (features.numbers, features.categories)
    )
    _replace(db, "features", "side", side, texts_of(features.ids), numbers, categories)


def stored_features(db: sqlite3.Connection, side: str) -> Features | None:
    if not (columns := _columns(db, "features", "side", side)):
        return None
    ids, numbers, categories = columns
    return Features(
        Ids(ids),
        np.array([*map(json.decode, numbers)], np.float64),
        np.array([*map(json.decode, categories)], np.int32),
    )


def write_graph(db: sqlite3.Connection, side: str, graph: Graph) -> None:
    edges = graph.to_frame()
    ends = texts_of(edges["source"]), texts_of(edges["target"])
    _replace(db, "edges", "side", side, *ends, edges["weight"].tolist())


def stored_graph(db: sqlite3.Connection, side: str, ids: Ids) -> Graph | None:
    if not (columns := _columns(db, "edges", "side", side)):
        return None
    ids, sources = ids.extended(columns[0])
    ids, targets = ids.extended(columns[1])
    return Graph(ids, undirected(len(ids), sources, targets, np.array(columns[2], np.float64)))


def write_cells(db: sqlite3.Connection, name: str, cells: CellList) -> None:
    figures = or_none(cells.cost, len(cells)), or_none(cells.chance, len(cells))
    _replace(db, "cells", "list", name, texts_of(cells.rows), texts_of(cells.cols), *figures)


def stored_cells(db: sqlite3.Connection, name: str) -> CellList | None:
    if not (columns := _columns(db, "cells", "list", name)):
        return None
    cost, chance = (None if given[0] is None else np.array(given, float) for given in columns[2:])
    rows, cols = map(as_labels, columns[:2])
    return CellList(rows, cols, cost, f"the {name}", chance=chance)


def _replace(
    db: sqlite3.Connection, table: str, key: str, name: str, *columns: Iterable[Any]
) -> None:
    db.execute(f"DELETE FROM {table} WHERE {key} = ?", (name,))
    db.executemany(
        f"INSERT INTO {table} VALUES (?{', ?' * len(columns)})", zip(repeat(name), *columns)
    )


def _columns(db: sqlite3.Connection, table: str, key: str, name: str) -> list[list[Any]]:
    lines = db.execute(f"SELECT * FROM {table} WHERE {key} = ? ORDER BY rowid", (name,))
    return [*map(list, zip(*lines, strict=True))][1:]
