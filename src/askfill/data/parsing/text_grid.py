"""A table of text, held so that a column or a gap costs next to nothing."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from askfill.core.arrays import Ints, Positions
from askfill.data.parsing.columns import Column, bytes_of


@dataclass(frozen=True, eq=False)
class TextGrid:
    """Indexed like a columns x lines array, whose cell is ``texts[codes[column, line]]``.

    The first text is the empty one.
    """

    texts: Any
    codes: Positions
    _columns: dict[int, Column] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, table: Any) -> TextGrid:
        """From an Arrow table of text."""
        chunks = (chunk for column in table.columns for chunk in column.chunks)
        texts = pa.concat_arrays([pa.array([""]), *chunks])
        codes = np.arange(1, len(texts), dtype=np.int32) * (np.diff(bytes_of(texts)[1][1:]) > 0)
        return cls(texts, codes.reshape(table.num_columns, len(table)))

    @classmethod
    def split(cls, data: bytes, separator: str, lines: int, width: int) -> TextGrid | None:
        """Cut text without quotes at each separator. None unless every line has `width` fields.

        >>> TextGrid.split(b"a,,c\\n,e,\\n", ",", 2, 3)[1].tolist()
        ['', 'e']
        """
        octets = np.frombuffer(data, np.uint8)
        is_line_end, is_end = octets == ord("\n"), np.ones(len(octets) + 1, bool)
        np.logical_or(is_line_end, octets == ord(separator), out=is_end[1:])
        # Every second text is a field that is not empty, and the others are runs of separators.
        offsets = np.concatenate([[0, 0], (is_end[1:] != is_end[:-1]).nonzero()[0]], dtype=np.int32)
        starts, stops = offsets[2::2], offsets[3::2]
        # A field's number is that of the bytes before it that are in no field.
        inside = np.zeros(len(starts) + 1, np.int32)
        np.cumsum(stops - starts, out=inside[1:])
        line_ends = is_line_end.nonzero()[0].astype(np.int32)
        last_fields = line_ends - inside[starts.searchsorted(line_ends)]
        if not np.array_equal(last_fields, np.arange(width - 1, lines * width, width)):
            return None
        codes = np.zeros(lines * width, np.int32)
        codes[starts - inside[:-1]] = np.arange(2, len(offsets), 2, dtype=np.int32)
        texts = pa.StringArray.from_buffers(len(offsets) - 1, *map(pa.py_buffer, (offsets, data)))
        return cls(texts, codes.reshape(lines, width).T)

    def __len__(self) -> int:
        return len(self.codes)

    def __iter__(self) -> Iterator[Column]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, int | np.integer):
            return TextGrid(self.texts, self.codes[key])
        if (key := int(key)) not in self._columns:
            self._columns[key] = pd.arrays.ArrowExtensionArray(self.texts.take(self.codes[key]))
        return self._columns[key]

    def filled(self) -> tuple[Ints, Any]:
        """The cells that are not empty, numbered line after line, and their Arrow column."""
        codes = self.codes.T.ravel()
        (cells,) = (codes > 0).nonzero()
        return cells, pa.chunked_array([self.texts.take(codes[cells])])
