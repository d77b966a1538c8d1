"""Finds a delimited file's separator, and the line on which its table starts."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

_SEPARATORS = "\t;,|"


class Record(NamedTuple):
    """One line of a table, which quotes may spread over several lines of its file."""

    line: int
    fields: list[str]

    @property
    def reach(self) -> int:
        """The number of fields up to the last that is not blank."""
        return next((k for k in range(len(self.fields), 0, -1) if self.fields[k - 1].strip()), 0)


def records(lines: Iterable[str], separator: str, first_line: int = 1) -> Iterator[Record]:
    """Split lines into fields, as the full read does."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = first_line
    for fields in reader:
        yield Record(line, fields)
        line = first_line + reader.line_num


def find_separator(lines: Sequence[str]) -> str | None:
    """The separator that cuts the most lines in a row into equally many fields.

    >>> find_separator(["Survey, March", "who;what;score", "ann;tea;1,5"])
    ';'
    """
    for choices in (_SEPARATORS, " "):
        fits = {separator: _longest_run(lines, separator) for separator in choices}
        best = max(fits, key=fits.__getitem__)
        if fits[best][0]:
            return best
    return None


def without_title(head: Sequence[Record]) -> Sequence[Record]:
    """The records from the table's first on. A title is narrower than the table under it."""
    lengths = Counter(len(record.fields) for record in head if len(record.fields) > 1)
    usual = max(lengths, key=lambda length: (lengths[length], length))
    width = max(record.reach for record in head if len(record.fields) == usual)
    # A header that lacks one name is still the header.
    least = width - 1 if width > 3 else width
    return head[next(k for k, record in enumerate(head) if record.reach >= least) :]


def _longest_run(lines: Sequence[str], separator: str) -> tuple[int, int]:
    try:
        lengths = [len(record.fields) for record in records(lines, separator) if record.reach]
    except csv.Error:
        return 0, 0
    runs = [(len(list(run)), length) for length, run in groupby(lengths) if length > 1]
    return max(runs, default=(0, 0))
