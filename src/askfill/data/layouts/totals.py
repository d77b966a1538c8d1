"""The lines of totals and the closing remarks under a sheet, and a gradebook's totals beside it."""

import re
from collections.abc import Sequence

from askfill.data.formats.dialect import is_summary
from askfill.data.formats.sheet import Sheet, as_text
from askfill.data.wording import listed

_MOST_LINES = 10
_STATISTICS = ("count", "n", "min", "max", "sd", "std", "stdev", "std dev", "sem", "cv")
# A grading period may follow in brackets. A bare number there is an assignment's.
_UNGRADED = re.compile(
    r"^section$|\b(current|final|override) (score|points|grade|status)( \((?!\d+\)).*\))?$"
)
# A gradebook's headers have both totals, and an assignment's number or one of Canvas's own words.
_SIGNS = r"\bcurrent score", r"\bfinal score", r"(?m)\(\d+\)$|^sis |\bunposted "


def without_totals(sheet: Sheet, id_columns: Sequence[int]) -> Sheet:
    """A sheet without its last lines, from the first that says Total, Average or the like."""
    labels: list[str] = []
    count = 0
    for line in range(len(sheet) - 1, max(len(sheet) - 1 - _MOST_LINES, 0), -1):
        cells = {k: as_text(sheet.columns[k][line]).strip() for k in sorted({0, *id_columns})}
        ids = [cells[k] for k in id_columns if cells[k]]
        label = next((text for text in [*ids, cells[0]] if text), "")
        # With all its ids, a line of a long table is an observation whatever they are.
        if len(ids) == len(id_columns) > 1 and not all(map(is_summary, ids)):
            break
        labels.append(label)
        if is_summary(label) or _is_remark(sheet, line):
            count = len(labels)
        elif label.lower() not in _STATISTICS:
            break
    if not count:
        return sheet
    sheet.notes.append(f"skipped the last line{'s' * (count > 1)}, {listed(labels[:count][::-1])}")
    return sheet.take(slice(len(sheet) - count))


def ungraded_columns(headers: Sequence[str]) -> set[int]:
    """The totals and the section in a Canvas gradebook.

    >>> ungraded_columns(["Current Score", "Final Score"])
    set()
    """
    every = "\n".join(headers).lower()
    if not all(re.search(sign, every) for sign in _SIGNS):
        return set()
    return {k for k, header in enumerate(headers) if _UNGRADED.search(header.lower())}


def _is_remark(sheet: Sheet, line: int) -> bool:
    """Whether a line stands apart, and has nothing but a few words in its first column."""
    numbers, first = sheet.places.numbers, as_text(sheet.columns[0][line])
    if numbers[line] == numbers[line - 1] + 1 or numbers[1] > numbers[0] + 1 or " " not in first:
        return False
    return not any(as_text(cells[line]).strip() for cells in sheet.columns[1:])
