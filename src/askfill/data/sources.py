"""Opens whatever holds a table: a path, a frame or an array."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from askfill.core.errors import InputError
from askfill.data.file_bytes import utf8_bytes
from askfill.data.memory import as_frame, frame_table
from askfill.data.table import Table
from askfill.data.text_file import open_text


def is_file(source: Any) -> bool:
    """Whether a source is a path."""
    return isinstance(source, str | os.PathLike)


def open_table(source: Any, name: str, names: Collection[str] = ()) -> Table | None:
    """The table in a file, a frame or a dict of columns; None for any other source.

    Parameters
    ----------
    name
        What messages call a table in memory.
    names
        Headers to look for in a frame's index as well.
    """
    if is_file(source):
        path = Path(source).expanduser()
        data = utf8_bytes(path).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        return open_text(str(path), data.rstrip(b"\n") + b"\n", [])
    if isinstance(source, Mapping) and any(map(_is_column, source.values())):
        try:
            source = pd.DataFrame(dict(source))
        except ValueError as error:
            raise InputError(f"{name}: {error}. Give every column one entry per line.") from None
    frame = as_frame(source)
    return None if frame is None else frame_table(frame, name, names)


def _is_column(entry: object) -> bool:
    return isinstance(entry, list | range | np.ndarray | pd.Series | pd.Index)
