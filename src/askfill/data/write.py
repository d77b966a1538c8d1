"""Writes tables as delimited text that askfill and spreadsheets read back."""

import gzip
import os
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import orjson
import pandas as pd
from numpy.typing import NDArray

from askfill.core.errors import InputError
from askfill.data.formulas import guarded
from askfill.data.ids import as_labels, encode

PathLike: TypeAlias = str | os.PathLike[str]

_SEPARATORS = {".csv": ",", ".tsv": "\t", ".csv.gz": ",", ".tsv.gz": "\t", ".gz": ","}
_NEEDS_QUOTES = re.compile(r'[,;|"\t\r\n]')
_CELLS_AT_ONCE = 200_000


def check_output(path: PathLike | None, inputs: Iterable[object] = ()) -> None:
    """Refuse an output path that cannot be written or that would replace one of the inputs.

    Inputs that are not paths, None among them, are passed over.
    """
    if path is None:
        return
    path = Path(path).expanduser()
    _separator(path)
    folder = path.resolve().parent
    if not folder.is_dir():
        raise InputError(
            f"Cannot write {path}: the folder {path.parent} does not exist. Create it."
        )
    writable = all(os.access(place, os.W_OK) for place in (folder, path) if place.exists())
    if path.is_dir() or not writable:
        cause = "it is a folder" if path.is_dir() else "permission is denied"
        raise InputError(f"Cannot write {path}: {cause}. Choose another name.")
    files = [Path(given).expanduser() for given in inputs if isinstance(given, str | os.PathLike)]
    if path.exists() and any(file.exists() and path.samefile(file) for file in files):
        raise InputError(f"Writing {path} would replace an input. Choose another name.")


def write_table(
    table: pd.DataFrame | Iterable[pd.DataFrame], path: PathLike | None, *, index: bool = False
) -> None:
    """Write a table whole or not at all, with every digit that its numbers need.

    Parameters
    ----------
    table
        A frame, or its parts in order.
    path
        A `.csv` or `.tsv` file, with `.gz` added to compress it; None for CSV on standard output.
    index
        Whether the index is the first column, as in a wide table.

    Examples
    --------
    >>> write_table(pd.DataFrame({"row": ["=A1", "b"], "value": [0.1, None]}), None)
    row,value
    '=A1,0.1
    b,
    """
    parts = [table] if isinstance(table, pd.DataFrame) else table
    if path is None:
        sys.stdout.writelines(_text(parts, ",", index))
        return
    check_output(path)
    path = Path(path).expanduser()
    target = path.resolve()
    partial = target.with_name(f".askfill-{os.urandom(6).hex()}.partial")
    compress = path.suffix.lower() == ".gz"
    try:
        with (
            partial.open("xb") as raw,
            gzip.GzipFile(path.name, "wb", 1, raw, mtime=0) if compress else raw as file,
        ):
            for block in _text(parts, _separator(path), index):
                file.write(block.encode())
        if target.exists():
            partial.chmod(target.stat().st_mode)
        partial.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place.") from None
    finally:
        partial.unlink(missing_ok=True)


def _separator(path: Path) -> str:
    name = path.name.lower()
    for ending, separator in _SEPARATORS.items():
        if name.endswith(ending) and (ending != ".gz" or len(path.suffixes) == 1):
            return separator
    raise InputError(
        f"Cannot write {path}: its format is unknown. "
        "End the name in .csv, .tsv, .csv.gz or .tsv.gz."
    )


def _text(parts: Iterable[pd.DataFrame], separator: str, index: bool) -> Iterator[str]:
    for number, frame in enumerate(parts):
        if not number:
            corner = [_field(frame.index.name or "")] if index else []
            yield separator.join([*corner, *_fields(frame.columns)]) + "\n"
        yield from _blocks(frame, separator, index)


def _blocks(frame: pd.DataFrame, separator: str, index: bool) -> Iterator[str]:
    """A frame's lines, a block at a time."""
    is_double = np.array([dtype == np.float64 for dtype in frame.dtypes], dtype=bool)
    doubles = frame.iloc[:, is_double].to_numpy(np.float64)
    others = {k: _fields(frame.iloc[:, k]) for k in np.flatnonzero(~is_double).tolist()}
    row_ids = _fields(frame.index) if index else None
    step = _CELLS_AT_ONCE // (frame.shape[1] + 1) + 1
    for start in range(0, len(frame), step):
        lines = slice(start, start + step)
        cells = np.empty((len(doubles[lines]), frame.shape[1]), dtype=object)
        cells[:, is_double] = _numerals(doubles[lines])
        for k, fields in others.items():
            cells[:, k] = fields[lines]
        if row_ids is not None:
            cells = np.column_stack([row_ids[lines], cells])
        yield "\n".join(map(separator.join, zip(*cells.T.tolist(), strict=True))) + "\n"


def _numerals(numbers: NDArray[np.float64]) -> NDArray[Any]:
    # orjson finds the shortest exact spelling ten times as fast as repr.
    listing = orjson.dumps(numbers.ravel(), option=orjson.OPT_SERIALIZE_NUMPY).decode()
    texts = np.array(listing[1:-1].split(",")[: numbers.size], dtype=object).reshape(numbers.shape)
    texts[np.isinf(numbers)] = numbers[np.isinf(numbers)].astype(str)
    texts[np.isnan(numbers)] = ""
    return texts


def _fields(column: Any) -> NDArray[Any]:
    """A column of any type as text, with each distinct entry formatted once."""
    if column.dtype == np.float32:
        texts = column.to_numpy().astype(str).astype(object)
        return np.where(pd.isna(column), "", texts)
    codes, distinct = encode(as_labels(column))
    return np.array([*map(_field, distinct.tolist()), ""], dtype=object)[codes]


def _field(entry: object) -> str:
    text = guarded(entry) if isinstance(entry, str) else str(entry)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
