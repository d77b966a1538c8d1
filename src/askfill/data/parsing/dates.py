"""Dates as people write them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache

from askfill.data.parsing.columns import CellError
from askfill.data.parsing.numerals import is_number
from askfill.data.wording import option

ORDERS = ("dmy", "mdy", "ymd")

_NUMERIC = re.compile(r"(\d\d?)([-/. ]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:])[,T]? *(.*)")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)(?:[-/.](\d\d?))?(?![\d:])[,T]? *(.*)")
_QUARTER = re.compile(r"(\d{4})[- ]?Q([1-4])|Q([1-4])[- /]?(\d{4})", re.IGNORECASE)
_MONTH = re.compile("jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", re.IGNORECASE)
# dateutil would take GMT+1 for an hour behind, as POSIX does.
_ZONE_NOISE = re.compile(r"(GMT|UTC)(?=[+-]\d)| \(.*\)$")
# Not CST, IST or BST, each of which names several zones.
_HOURS_AHEAD = {"UTC": 0, "GMT": 0, "Z": 0, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9}
_HOURS_AHEAD |= {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_UNREADABLE = (
    "is not a date or a number. Write it like 2024-03-31 or 2024-03-31 14:30, "
    "or leave the times out with --time none (time=False)"
)


def parse_dates(texts: Sequence[str], order: str | None) -> tuple[list[datetime], str | None]:
    """Read dates that share one order of day and month. Also returns that order, if it shows.

    >>> dates, order = parse_dates(["01/02/2024", "31/01/2024 2:30 pm"], None)
    >>> [str(date) for date in dates], order
    (['2024-02-01 00:00:00', '2024-01-31 14:30:00'], 'dmy')
    """
    numeric = {k: match for k, text in enumerate(texts) if (match := _NUMERIC.fullmatch(text))}
    orders = _possible_orders(numeric, order)
    dates = []
    for position, text in enumerate(texts):
        try:
            if match := numeric.get(position):
                text = f"{_day(*match.group(1, 3, 4), orders[0])} {match[5]}".strip()
            dates.append(_parsed(text))
        except (ValueError, OverflowError):
            raise CellError(position, _UNREADABLE) from None
    return dates, orders[0] if len(orders) == 1 else None


def is_date(text: str) -> bool:
    """Whether a text is a date in some order of day and month, and no mere number.

    >>> [is_date(text) for text in ["03/31/2024 14:30", "Monday, 1 April 2024", "May", "20240331"]]
    [True, True, False, False]
    """
    for order in () if is_number(text) else ORDERS:
        with suppress(CellError):
            return bool(parse_dates([text], order))
    return False


def _possible_orders(numeric: dict[int, re.Match[str]], order: str | None) -> Sequence[str]:
    # Only with dashes is a two-digit year commonly first.
    may_lead = all(len(match[4]) == 2 and match[2] == "-" for match in numeric.values())
    orders: Sequence[str] = [order] if order else ORDERS if may_lead else ORDERS[:2]
    days = {match.group(1, 3, 4): k for k, match in reversed(numeric.items())}
    firsts = sorted(days.items(), key=lambda day: day[1])
    for parts, position in firsts:
        fitting = [order for order in orders if _day(*parts, order)]
        if not fitting:
            if not any(_day(*parts, other) for other in ORDERS[:2]):
                raise CellError(position, _UNREADABLE)
            reason = f"is not in the order of the other dates, {orders[0]}. Write them all one way"
            raise CellError(position, reason)
        orders = fitting
    for parts, position in firsts:
        if len({_day(*parts, order) for order in orders}) > 1:
            choices = " or ".join(option("dates", order) for order in orders)
            raise CellError(position, f"could have its day or its month first. Say {choices}")
    return orders


@lru_cache(maxsize=1 << 14)
def _day(first: str, second: str, third: str, order: str) -> str | None:
    """The day in ISO form, if there is such a day."""
    parts = dict(zip(order, (first, second, third), strict=True))
    year_code = "%Y" if len(parts["y"]) == 4 else "%y"
    with suppress(ValueError):
        day = datetime.strptime("{y} {m} {d}".format_map(parts), f"{year_code} %m %d")
        return day.date().isoformat()
    return None


def _parsed(text: str) -> datetime:
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    if match := _QUARTER.fullmatch(text):
        return datetime(int(match[1] or match[4]), 3 * int(match[2] or match[3]) - 2, 1)
    if match := _YEAR_FIRST.fullmatch(text):
        day = datetime(int(match[1]), int(match[2]), int(match[3] or 1))
        text = f"{day.date()} {match[4]}"
    elif not _MONTH.search(text):
        raise ValueError(text)
    from dateutil import parser

    date = parser.parse(_ZONE_NOISE.sub("", text), default=datetime.min, tzinfos=_offset)
    if date.year == datetime.min.year:
        raise ValueError(text)
    return date


def _offset(name: str | None, seconds: int | None) -> int | None:
    if seconds is not None or name is None:
        return seconds
    if name not in _HOURS_AHEAD:
        raise ValueError(name)
    return 3600 * _HOURS_AHEAD[name]
