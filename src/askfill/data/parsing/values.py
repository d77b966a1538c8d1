"""Turns columns of any type into numbers."""

from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import infer_dtype

from askfill.core.arrays import Doubles, Flags
from askfill.data.parsing.columns import (
    FEW,
    MANY,
    CellError,
    Column,
    arrow_text,
    bytes_of,
    entries_of,
    factorized,
    holds_numbers,
    object_column,
    spread,
)
from askfill.data.parsing.numerals import (
    GAPS,
    is_gap,
    is_verdict,
    numeric_codes,
    parse_numbers,
    split_bounds,
)
from askfill.data.parsing.text_grid import TextGrid

Gaps: TypeAlias = Sequence[str]
"""The caller's own codes for a gap, such as `99` or `n.d.`."""

_GAP_SPELLINGS = sorted({*GAPS, *(gap.upper() for gap in GAPS), "None"})
_NUMBERS = (int, float, np.integer, np.floating, np.bool_, Decimal)
_NUMBER_KINDS = ("floating", "integer", "mixed-integer-float", "boolean", "empty")


class Values(NamedTuple):
    """Finite numbers with NaN for gaps, and whether any was written as a percentage.

    `beyond` is 1 for a bound such as `>10` and -1 for `<0.01`; None if there is no bound.
    """

    numbers: Doubles
    percentages: bool = False
    beyond: Doubles | None = None


def values_of(columns: Any, gaps: Gaps = (), expect_comma: bool = False) -> Values:
    """A new columns x lines array. A `CellError` counts through the cells column by column."""
    codes = numeric_codes(gaps) if gaps else []
    if isinstance(columns, np.ndarray) and columns.dtype.kind in "biuf":
        return Values(_finite(_typed(columns, codes, np.empty_like(columns, np.float64))))
    shape = len(columns), len(columns[0]) if len(columns) else 0
    if isinstance(columns, TextGrid):
        cells, text = columns.filled()
        numbers = _plain_numerals(text, gaps, expect_comma)
        if numbers is not None and not np.isinf(numbers).any():
            by_line = np.full(shape[::-1], np.nan)
            by_line.ravel()[cells] = _without(codes, numbers)
            return Values(by_line.T)
        columns = list(columns)
    written = [k for k, column in enumerate(columns) if not holds_numbers(column)]
    if len(written) == len(columns) and all(shape):
        numbers, percentages, signs = _written(columns, gaps, expect_comma)
        beyond = None if signs is None else signs.reshape(shape)
        return Values(_finite(numbers).reshape(shape), percentages, beyond)
    grid = np.empty(shape)
    for k, column in enumerate(columns):
        if holds_numbers(column):
            _typed(column, codes, grid[k])
    if not written or not grid.size:
        return Values(_finite(grid))
    try:
        numbers, percentages, signs = _written([columns[k] for k in written], gaps, expect_comma)
    except CellError as error:
        k, line = divmod(error.position, grid.shape[1])
        error.position = written[k] * grid.shape[1] + line
        raise
    grid[written] = numbers.reshape(len(written), -1)
    beyond = None
    if signs is not None:
        beyond = np.zeros(grid.shape)
        beyond[written] = signs.reshape(len(written), -1)
    return Values(_finite(grid), percentages, beyond)


def _finite(numbers: Doubles) -> Doubles:
    if (infinite := np.isinf(numbers)).any():
        raise CellError(int(infinite.argmax()), "is not finite", could_be_gap=True)
    return numbers


def _typed(column: Column, codes: Sequence[float], numbers: Doubles) -> Doubles:
    """Fill `numbers` from cells that are numbers already."""
    single = column.dtype.kind == "f" and getattr(column.dtype, "itemsize", 8) == 4
    if not isinstance(column, np.ndarray):
        column = column.to_numpy(np.float64, na_value=np.nan)
    codes = [float(np.float32(code)) for code in codes] if single else codes
    numbers[...] = column
    return _without(codes, numbers)


def _without(codes: Sequence[float], numbers: Doubles) -> Doubles:
    for code in codes:
        numbers[numbers == code] = np.nan
    return numbers


def _written(columns: Sequence[Column], gaps: Gaps, expect_comma: bool) -> Values:
    """Columns of text or mixed cells, end to end."""
    codes, texts = numeric_codes(gaps), [arrow_text(column) for column in columns]
    if len(columns[0]) * len(columns) > FEW and all(text is not None for text in texts):
        if len({text.type for text in texts}) > 1:
            texts = [text.cast(pa.large_string()) for text in texts]
        text = pa.chunked_array([chunk for text in texts for chunk in text.chunks])
        if (numbers := _plain_numerals(text, gaps, expect_comma)) is not None:
            return Values(_without(codes, numbers))
        cells: Column = pd.arrays.ArrowExtensionArray(text)
    else:
        cells = np.concatenate([np.asarray(column, object) for column in columns])
        if (numbers := _plain_numbers(cells)) is not None:
            return Values(_without(codes, numbers))
    try:
        places, distinct = factorized(cells)
    except TypeError:  # cells that cannot be hashed, which are refused as text
        places, distinct = factorized(np.array([*map(str, cells)], object))
    try:
        numbers, shares, signs = _parsed(entries_of(distinct), gaps, expect_comma)
    except CellError as error:
        raise error.among(places) from None
    numbers = spread(numbers, places, np.nan)
    if shares.any():
        _check_percentages(spread(shares, places, False), numbers, len(columns[0]))
    return Values(numbers, bool(shares.any()), spread(signs, places, 0.0) if signs.any() else None)


def _plain_numbers(cells: Column) -> Doubles | None:
    """The quick reading of Python's numbers and empty texts; None if there is anything else."""
    if (kind := infer_dtype(cells, skipna=False)).startswith("mixed"):
        cells = object_column([np.nan if type(x) is str and not x else x for x in cells.tolist()])
        kind = infer_dtype(cells, skipna=False)
    with suppress(OverflowError):
        return cells.astype(np.float64) if kind in _NUMBER_KINDS else None
    return None


def _plain_numerals(text: Any, gaps: Gaps, expect_comma: bool) -> Doubles | None:
    """The quick reading of numerals and gaps; None if there is anything else."""
    by_comma = expect_comma and not any(ord(".") in bytes_of(part)[0] for part in text.chunks)
    if len(text) > MANY and not text.null_count:
        from askfill.data.parsing.decimals import read_decimals

        numbers, unread = read_decimals(text)
        if not unread.any():
            return numbers
        if 2 * np.count_nonzero(unread) < len(text):
            if (rest := _cast(text.filter(unread), gaps, by_comma)) is None:
                return None
            numbers[unread] = rest
            return numbers
    return _cast(text, gaps, by_comma)


def _cast(text: Any, gaps: Gaps, by_comma: bool) -> Doubles | None:
    with suppress(pa.ArrowInvalid):
        text.slice(0, FEW).cast(pa.float64())  # since Arrow is slow to fail on many
        return _doubles(text)
    text = pc.ascii_trim_whitespace(text)
    text = pc.if_else(pc.is_in(text, pa.array([*_GAP_SPELLINGS, *gaps], text.type)), None, text)
    with suppress(pa.ArrowInvalid):
        return _doubles(pc.replace_substring(text, ",", ".") if by_comma else text)
    return None


def _doubles(text: Any) -> Doubles:
    numbers: Doubles = np.require(text.cast(pa.float64()).to_numpy(), requirements="W")
    return numbers


def _parsed(
    entries: Sequence[Any], gaps: Gaps, expect_comma: bool
) -> tuple[Doubles, Flags, Doubles]:
    """The numbers of some distinct cells, which are percentages, and which are bounds."""
    texts = ["" if _is_number(entry) else str(entry) for entry in entries]
    signs, texts = split_bounds(
        ["" if is_gap(text, gaps) else text for text in texts] if gaps else texts
    )
    numbers = parse_numbers(texts, expect_comma=expect_comma)
    typed = [k for k, entry in enumerate(entries) if _is_number(entry)]
    numbers[typed] = [_as_double(entries[k]) for k in typed]
    numbers[signs == 0] = _without(numeric_codes(gaps), numbers[signs == 0])
    known = ~np.isnan(numbers)
    words = known & np.array([is_verdict(text) for text in texts], bool)
    _refuse_mix(
        words,
        known & (numbers != 0) & (numbers != 1),
        "mixes words for right and wrong with numbers other than 0 and 1. Use one or the other",
    )
    return numbers, known & np.array(["%" in text for text in texts], bool), signs


def _is_number(entry: Any) -> bool:
    """NumPy counts its durations among the integers."""
    return not isinstance(entry, np.timedelta64) and isinstance(entry, _NUMBERS)


def _as_double(number: Any) -> float:
    try:
        return float(number)
    except OverflowError:  # a whole number of hundreds of digits, to be refused as infinite
        return np.inf


def _check_percentages(shares: Flags, numbers: Doubles, lines: int) -> None:
    plain = ~shares & (abs(numbers) > 0)
    reason = "mixes percentages with plain numbers. Write % after every value or after none"
    for start in range(0, len(numbers), lines):
        _refuse_mix(shares[start : start + lines], plain[start : start + lines], reason, start)


def _refuse_mix(some: Flags, others: Flags, reason: str, start: int = 0) -> None:
    if some.any() and others.any():
        raise CellError(start + int(max(some.argmax(), others.argmax())), reason)
