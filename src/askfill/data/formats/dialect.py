"""Judges from a file's first lines how it is written: its separator, title and header."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from askfill.data.parsing.numerals import is_gap, is_number, is_value, is_verdict
from askfill.data.roles import names_ids, role_of

HEAD_LINES = 100
DOUBLE_COLON = "\x1f"
"""Stands for `::`, since the parsers split at single characters."""

_SEPARATORS = f"\t;,|{DOUBLE_COLON}"
_SUMMARY = re.compile(
    r"((grand|sub|column|col|row|class|overall) ?)?(totals?|sum|averages?|avg|means?|median)"
    r"( (score|rating|value|grade|mark|correct)s?| per .*)?( ?\(.*\))?[.:]?",
    re.IGNORECASE,
)
_FULL_MARKS = re.compile(r"points possible|max(imum|\.)? (points|score|marks?)", re.IGNORECASE)
_RULE = re.compile(r":?-{2,}:?|:-:?|-:")
_LETTER = re.compile(r"[^\W\d]")
_MOST_TITLE_LINES = 30
_LONGEST_HEADER = 50


class Record:
    """One line of a table, which quotes may spread over several lines of its file.

    `reach` is the number of fields up to the last that is not blank.
    """

    __slots__ = ("fields", "line", "reach")

    def __init__(self, line: int, fields: list[str]) -> None:
        reach = len(fields)
        while reach and not fields[reach - 1].strip():
            reach -= 1
        self.line, self.fields, self.reach = line, fields, reach

    @property
    def filled(self) -> list[str]:
        """The fields that are not blank."""
        return list(filter(str.strip, filter(None, self.fields)))


def records(lines: Iterable[str], separator: str, first_line: int = 1) -> Iterator[Record]:
    """Split lines into fields, as the full read does."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = first_line
    for fields in reader:
        yield Record(line, fields)
        line = first_line + reader.line_num


def find_separator(lines: Sequence[str]) -> tuple[str, list[Record]] | None:
    """The separator that cuts the most lines in a row into equally many fields, and the records.

    >>> find_separator(["Survey, March", "who;what;score", "ann;tea;1,5"])[0]
    ';'
    """
    text = "".join(lines)
    for choices in (_SEPARATORS, " "):
        cuts = {
            separator: _cut(lines, separator)
            for separator in choices
            if separator in text or (separator == DOUBLE_COLON and "::" in text)
        }
        runs = {separator: _longest_run(found) for separator, found in cuts.items()}
        if runs and runs[best := max(runs, key=runs.__getitem__)][0]:
            return best, cuts[best]
    return None


def without_title(head: Sequence[Record]) -> Sequence[Record]:
    """The records from the table's first on. A title is narrower than the table under it."""
    lengths = Counter([len(record.fields) for record in head if len(record.fields) > 1])
    usual = max(lengths, key=lambda length: (lengths[length], length))
    width = max([record.reach for record in head if len(record.fields) == usual])
    start = next(
        k
        for k, record in enumerate(head)
        if record.reach >= width or (len(record.fields) == usual and _is_all_values(record))
    )
    # A header that names both ids wins, unless it might be a line of the table.
    for k, record in enumerate(head[:_MOST_TITLE_LINES]):
        if _names_both_ids(record) and (
            k == start
            or all(len(record.filled) > len(above.filled) for above in head[:k])
            or record.line > head[k - 1].line + 1
        ):
            return head[k:]
    # Numbers right under a line of names: that line is a header with too few of them.
    if start and len(head[start - 1].filled) > 2 and any(map(is_number, head[start].fields)):
        start -= head[start - 1].line + 1 == head[start].line
    while start and _is_line_with_gaps(head[start - 1], head[start]):
        start -= 1
    return head[start:]


def lacks_corner(head: Sequence[Record], separator: str, *, quoted: bool) -> bool:
    """Whether the first column has no field in the header, as R writes its row names.

    R quotes the header unless it is told not to, which people do with tabs.
    """
    header, *body = head
    if not (quoted or separator == "\t") or not body or body[0].line > 2 or header.reach < 2:
        return False
    names = [record.fields[0] for record in body]
    if names_ids(header.fields[0]) and not (quoted and all(map(str.isdigit, names))):
        return False
    return (
        {len(record.fields) for record in body} == {len(header.fields) + 1}
        and any(record.fields[-1] for record in body)
        and any(map(is_value, body[0].filled[1:]))
        and len(set(names)) == len(names)
    )


def omits_last_gaps(head: Sequence[Record], separator: str) -> bool:
    """Whether lines stop after their last entry as a rule, rather than having lost a field.

    No line may end in an empty field. Either gaps further left are written out, or all that the
    short lines lack is a note or the value.
    """
    header, *body = head
    lengths = [len(record.fields) for record in body if not is_summary(record.fields[0])]
    short = [length for length in lengths if 1 < length < header.reach]
    if separator == " " or len(short) < 2 or any(r.reach < len(r.fields) for r in head):
        return False
    lacking = {role_of(name.strip()) for name in header.fields[min(short) :]}
    return lacking <= {"aside", "value"} or any(len(r.filled) < r.reach for r in body)


def subheader_of(head: Sequence[Record]) -> str | None:
    """What the line under the header is, if not data: "rule", "full marks", "notes" or "units"."""
    if len(head) < 3 or all(map(is_value, head[0].fields)):
        return None
    header, line, *body = head
    if line.reach > 1 and all(_RULE.fullmatch(field.strip()) for field in line.filled):
        return "rule"
    if _is_full_marks(line, header):
        return "full marks"
    corner, *units = line.fields
    if corner.strip().lower() not in ("", "unit", "units"):
        return None
    named = {k: unit for k, unit in enumerate(units, 1) if not is_gap(unit)}
    if any(is_value(unit) or is_verdict(unit) for unit in named.values()):
        return None
    if _is_full_marks(body[0], header):
        return "notes"
    below = [field for record in body for k in named for field in record.fields[k : k + 1]]
    # Not all need be values: there may be codes for gaps, or slips to be refused in their place.
    if 3 * sum(not is_value(field) for field in below) > sum(not is_gap(field) for field in below):
        return None
    return "units" if all(record.fields[0].strip() for record in body) else None


def is_summary(text: str) -> bool:
    """Whether a text is what stands beside a sheet's totals or averages."""
    return _SUMMARY.fullmatch(text.strip()) is not None


def _is_full_marks(record: Record, header: Record) -> bool:
    """Canvas has a mark of its own under the totals, which outlasts a change to the names."""
    pairs = zip(header.fields, record.fields, strict=False)
    is_marked = any(field == "(read only)" and "Current Score" in name for name, field in pairs)
    return is_marked or bool(_FULL_MARKS.fullmatch(record.fields[0].strip()))


def _names_both_ids(record: Record) -> bool:
    words = filter(_LETTER.search, filter(None, record.fields[:_LONGEST_HEADER]))
    roles = {role_of(word.strip()) for word in words}
    return {"row", "col"} <= roles and not any(map(is_number, record.fields))


def _is_line_with_gaps(record: Record, below: Record) -> bool:
    """Whether a short record is the first line of a table without a header, and not its title."""
    alike = record.line + 1 == below.line and len(record.fields) == len(below.fields)
    is_data = any(map(is_number, below.fields[1:])) and not names_ids(below.fields[0].strip())
    return alike and is_data and len(record.filled) > 1


def _is_all_values(record: Record) -> bool:
    return all(map(is_value, record.fields))


def _cut(lines: Sequence[str], separator: str) -> list[Record]:
    if separator == DOUBLE_COLON:
        lines = [line.replace("::", separator) for line in lines]
    try:
        return [record for record in records(lines, separator) if record.reach]
    except csv.Error:
        return []


def _longest_run(found: Sequence[Record]) -> tuple[int, int]:
    lengths = [len(record.fields) for record in found]
    runs = [(len(list(run)), length) for length, run in groupby(lengths) if length > 1]
    return max(runs, default=(0, 0))
