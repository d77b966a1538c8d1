"""Numbers and gaps as people write them."""

import math
import re
from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

GAPS = frozenset(["", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "-", "\N{EN DASH}"])
_TRUTHS = {"true": "1", "false": "0"}
_TEMPLATE = r"[+-]?(?=\{0}?\d)([1-9]\d{{0,2}}([{1} ']\d{{3}})+|\d*)(\{0}\d*)?(e[+-]?\d+)?"
_WITH_POINT = re.compile(_TEMPLATE.format(".", ","), re.ASCII)
_WITH_COMMA = re.compile(_TEMPLATE.format(",", "."), re.ASCII)
_INFINITE = re.compile("[+-]?inf(inity)?", re.IGNORECASE)
_PLAIN = str.maketrans("\N{MINUS SIGN}\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}", "-  ")
_FROM_POINT = str.maketrans("", "", ", '")
_FROM_COMMA = str.maketrans(",", ".", ". '")


class NumeralError(ValueError):
    """The text at `position` cannot be read, for `reason`."""

    def __init__(self, position: int, reason: str, *, could_be_gap: bool = False) -> None:
        super().__init__(reason)
        self.position, self.reason, self.could_be_gap = position, reason, could_be_gap


def is_number(text: str) -> bool:
    """Whether the text is a number, with either decimal mark."""
    text = _plain(text)
    return bool(_WITH_POINT.fullmatch(text) or _WITH_COMMA.fullmatch(text))


def is_fraction(text: str) -> bool:
    """Whether the text is a number with decimals, which an id seldom is."""
    return is_number(text) and re.search(r"[.,]0*[1-9]", text) is not None


def is_value(text: str) -> bool:
    """Whether the text is a number or a gap."""
    return _plain(text) in GAPS or is_number(text)


def numeric_codes(gaps: Collection[str]) -> list[float]:
    """Those codes for a gap that are numbers, so that 99 also matches 99.0."""
    finite = [parse_numbers([gap], expect_comma=True)[0] for gap in gaps if is_number(gap)]
    return finite + [float(gap) for gap in gaps if _INFINITE.fullmatch(gap)]


def parse_numbers(
    texts: Sequence[str], gaps: Collection[str] = (), *, expect_comma: bool = False
) -> NDArray[np.float64]:
    """Read texts that share one decimal mark, with NaN for gaps.

    Parameters
    ----------
    gaps
        Spellings of a gap besides the usual ones.
    expect_comma
        Whether to take the comma as decimal when nothing shows if `1,234` is above 1000.

    Examples
    --------
    >>> parse_numbers(["1.234,5", "0,5", "n/a"]).tolist()
    [1234.5, 0.5, nan]
    """
    blank = GAPS | {_plain(gap) for gap in gaps}
    numerals = {k: text for k, text in enumerate(map(_plain, texts)) if text not in blank}
    to_python = _FROM_COMMA if _has_decimal_comma(numerals, expect_comma) else _FROM_POINT
    numbers = np.full(len(texts), math.nan)
    numbers[list(numerals)] = [float(text.translate(to_python)) for text in numerals.values()]
    return numbers


def _has_decimal_comma(numerals: dict[int, str], expect_comma: bool) -> bool:
    needs_point = needs_comma = False
    first_with_comma = None
    for position, text in numerals.items():
        fits_point, fits_comma = _WITH_POINT.fullmatch(text), _WITH_COMMA.fullmatch(text)
        if not fits_point and not fits_comma:
            kind = "finite" if _INFINITE.fullmatch(text) else "a number"
            raise NumeralError(position, f"is not {kind}", could_be_gap=True)
        needs_point |= not fits_comma
        needs_comma |= not fits_point
        if needs_point and needs_comma:
            raise NumeralError(
                position, "has another decimal mark than earlier values. Use one mark throughout"
            )
        if first_with_comma is None and "," in text:
            first_with_comma = position
    if needs_point or needs_comma or first_with_comma is None:
        return needs_comma
    if expect_comma:
        return True
    raise NumeralError(
        first_with_comma,
        "could have a decimal comma or a thousands separator. "
        "Write the numbers with a decimal point and no separator",
    )


def _plain(text: str) -> str:
    text = text.strip().lower()
    return _TRUTHS.get(text, text if text.isascii() else text.translate(_PLAIN))
