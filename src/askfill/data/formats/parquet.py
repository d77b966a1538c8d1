"""A Parquet file, or a folder of them, read with little more memory than its columns take."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from askfill.core.errors import InputError
from askfill.core.memory import check_memory
from askfill.data.formats.file_bytes import PARQUET
from askfill.data.formats.memory import frame_table
from askfill.data.formats.table import Table
from askfill.data.limits import check_cells
from askfill.data.parsing.columns import FEW, TEXT_TYPES
from askfill.data.roles import role_of

# Bytes for a cell in the frame, and for a line as an observation.
_CELL, _LINE = 8, 20
# A longer table is read a column at a time, to save memory.
_MANY_LINES = 2_000_000
_WORTH_THREADS = 50_000
# Ids stay in Arrow, since making pandas' categories of them takes as long as reading the file.
_KEPT = {t: pd.ArrowDtype(t) for t in (pa.dictionary(pa.int32(), text) for text in TEXT_TYPES)}


def is_parquet(path: Path) -> bool:
    with suppress(OSError):
        if path.is_dir():
            return any(path.rglob("*.parquet"))
        if path.is_file():  # a pipe cannot be read twice
            with path.open("rb") as file:
                return file.read(len(PARQUET)) == PARQUET
    return False


def open_parquet(source: str, content: Path | bytes) -> Table:
    """Folders named like `year=2024` give a column."""
    given = content if isinstance(content, Path) else pa.BufferReader(content)
    try:
        reader, schema, files = _opened(given)
        is_large = (lines := _checked_length(source, files, len(schema))) > _MANY_LINES
        # Parquet keeps each distinct text once, which is as ids are wanted.
        if ids := [field.name for field in schema if _holds_text_ids(field)]:
            reader, schema, _ = _opened(given, ids)
        if is_large:
            columns = [_in_one_piece(reader.read([name])[0]) for name in schema.names]
            table = pa.table(columns, schema=schema)
        else:
            table = reader.read(use_threads=lines * len(schema) > _WORTH_THREADS)
        # Joining columns into blocks copies them, which pays only where there are many.
        apart = is_large or table.num_columns <= FEW
        frame = table.to_pandas(
            integer_object_nulls=True, split_blocks=apart, types_mapper=_KEPT.get
        )
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{source} cannot be read as Parquet ({error}). Save it again.") from None
    if is_large:
        pa.default_memory_pool().release_unused()
    return frame_table(frame, source)


def _opened(given: Any, ids: list[str] | None = None) -> tuple[Any, Any, list[Any]]:
    """A reader, its schema, and each file's metadata."""
    from pyarrow.parquet import ParquetDataset, ParquetFile

    if isinstance(given, Path) and given.is_dir():
        dataset = ParquetDataset(given, pre_buffer=False, read_dictionary=ids)
        return dataset, dataset.schema, [part.metadata for part in dataset.fragments]
    file = ParquetFile(given, pre_buffer=False, read_dictionary=ids)
    return file, file.schema_arrow, [file.metadata]


def _holds_text_ids(field: Any) -> bool:
    return field.type in TEXT_TYPES and role_of(field.name) in ("row", "col")


def _in_one_piece(column: Any) -> Any:
    """Numbers in an array of NumPy's, which pandas takes without a copy."""
    is_plain = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
    if column.null_count or not is_plain:
        return column
    return pa.array(np.concatenate([chunk.to_numpy() for chunk in column.chunks]))


def _checked_length(source: str, files: list[Any], columns: int) -> int:
    lines = sum(file.num_rows for file in files)
    check_cells(source, lines, columns)
    unpacked = sum(f.row_group(k).total_byte_size for f in files for k in range(f.num_row_groups))
    check_memory(
        f"Reading the {lines:,} lines of {source}",
        max(lines * columns * _CELL, unpacked) + lines * _LINE,
        "Remove unused columns, or fit it on a Dask cluster (client=)",
    )
    return int(lines)
