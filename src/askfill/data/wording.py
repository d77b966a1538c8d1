"""Small pieces of the messages about tables."""

from collections.abc import Sequence

_MOST_LISTED = 8
_LONGEST_QUOTE = 40


def counted(count: int, noun: str) -> str:
    """A count with its noun.

    >>> counted(1682, "item")
    '1,682 items'
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(thing: object) -> str:
    """A piece of the user's table, short and safe to print on one line."""
    text = str(thing)
    if len(text) > _LONGEST_QUOTE:
        text = text[:_LONGEST_QUOTE] + "..."
    return f'"{printable(text)}"'


def printable(text: str) -> str:
    """A text with its control characters spelled out, so that a terminal obeys none."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def listed(things: Sequence[object]) -> str:
    """The first few of some names, quoted."""
    rest = len(things) - _MOST_LISTED
    return ", ".join(map(quoted, things[:_MOST_LISTED])) + (f" and {rest:,} more" * (rest > 0))


def option(name: str, value: str = "NAME") -> str:
    """An option as the command line and the library spell it.

    >>> option("layout", "wide")
    '--layout wide (layout="wide")'
    """
    return f'--{name} {value} ({name}="{value}")'
