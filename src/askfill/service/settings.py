"""What a study remembers of the options that it was started with."""

from __future__ import annotations

import sqlite3
from dataclasses import dataclass, field, replace
from typing import Any

from msgspec import json

from askfill.data.observations import Observations
from askfill.data.times import Clock

# Only plain settings. A device belongs to the machine, and no study's file may name another file.
FITTING = ("kind", "effort", "rank", "draws", "units", "outliers", "drift", "transform", "seed")
ASKING = ("goal", "until", "threshold", "chance", "per_row", "per_col", "max_rows", "remeasure")

_HEADERS = ("row_name", "col_name", "value_name", "time_name", "group_name", "id_name")


@dataclass(frozen=True)
class Settings:
    """
    Attributes
    ----------
    fitting, asking
        Options of `askfill.fit` and of `Model.ask`.
    levels
        The declared levels of a rating scale.
    clock
        What the answers' times mean, once one has had a time.
    headers
        Those of the first table, by their names in `Observations`. Later sheets may use them.
    seed
        A digest of the table that the study was started from.
    """

    fitting: dict[str, Any] = field(default_factory=dict)
    asking: dict[str, Any] = field(default_factory=dict)
    levels: list[float] | None = None
    clock: Clock | None = None
    headers: dict[str, Any] = field(default_factory=dict)
    seed: str | None = None

    @classmethod
    def read(cls, db: sqlite3.Connection) -> Settings:
        kept = {name: json.decode(text) for name, text in db.execute("SELECT * FROM settings")}
        clock = kept.pop("clock", None)
        settings = cls(**kept, clock=None if clock is None else Clock(**clock))
        for name in {*settings.fitting} - {*FITTING} | {*settings.asking} - {*ASKING}:
            raise ValueError(f"a study has no option {name!r}")
        return settings

    def write(self, db: sqlite3.Connection) -> None:
        lines = [
            (name, json.encode(value, enc_hook=lambda numbers: numbers.tolist()).decode())
            for name, value in vars(self).items()
        ]
        db.executemany("REPLACE INTO settings VALUES (?, ?)", lines)

    @property
    def goal(self) -> str:
        return str(self.asking.get("goal", "cells"))

    @property
    def kind(self) -> str | None:
        """The declared one."""
        return self.fitting.get("kind")

    def after(self, data: Observations) -> Settings:
        """These settings, with a table's clock and headers where they have none yet."""
        timed = data.times is not None and len(data) > 0
        return replace(
            self,
            clock=self.clock or (data.clock if timed else None),
            headers=self.headers or {name: getattr(data, name) for name in _HEADERS},
        )
