"""What a column is for, judging by its header."""

import re
from collections.abc import Sequence
from functools import lru_cache

_WORDS = {
    "row": "row, user, customer, viewer, reviewer, rater, member, student, learner, examinee, "
    "respondent, participant, subject, person, patient, model, cell line, sample, strain",
    "col": "col, column, item, movie, film, product, book, song, track, joke, question, problem, "
    "asin, exercise, task, benchmark, drug, compound, treatment, assay",
    "value": "value, rating, score, stars, grade, correct, is correct, response, result, outcome, "
    "measurement, accuracy, acc, exact match, viability, inhibition, "
    "activity, auc, ic50, ln ic50, pic50",
    "time": "time, timestamp, date, datetime, ts, unix time, start time, created at, answered at, "
    "submitted at, measured at, rated at, answered on, submitted on, measured on, rated on, "
    "when, time point, time step, step, day, week",
    "group": "skill, topic, group, concept, knowledge component, kc",
    "id": "order id, id, answer id",
    # Says why a cell occurs twice.
    "repeat": "replicate, rep, repeat, repetition, trial, attempt, run, seed",
    "cost": "cost",
    # Never the value, and no part of a cell's identity: what askfill writes, and bookkeeping.
    "aside": "estimate, lower, upper, gain, expected error, seen, rank, "
    "chance, draw chance, index, split, fold, note, notes, comment, comments, remark, remarks",
}
_ENTRIES = {
    word.replace(" ", ""): (role, word)
    for role, words in _WORDS.items()
    for word in words.split(", ")
}
_ENTRIES |= {"uid": _ENTRIES["user"], "iid": _ENTRIES["item"], "column": ("col", "column")}
# These fill their role only if no other header does, and if no other role needs their column.
_VAGUE = ("when", "time point", "time step", "step", "day", "week", "id", "answer id", "group")
_ID_SUFFIX = re.compile("(id|name|number|no|index|idx)s?$|s$")
# "Product title" is an id, unless there is a "Product" or a "Product id" too.
_DETAIL = re.compile("(title|email|code|key|sku|uuid)$")
_UNIT = re.compile(r"[(\[][^(\[]*[)\]]$")
_PUNCTUATION = re.compile(r"[\W_]+")
_LAST_ID = re.compile(r"(?i:(^|[\W_])id)$|[a-z]I[dD]$")
_UNNAMED = re.compile(r"(Unnamed: \d+)?")


def simplified(header: str) -> str:
    """A header without its case, spacing and punctuation.

    >>> simplified(" Cell_Line ")
    'cellline'
    """
    folded = header.casefold()
    return folded if folded.isalnum() else _PUNCTUATION.sub("", folded)


def role_of(header: str) -> str | None:
    """A role such as `row`, `value` or `time`, `aside` for bookkeeping, or None if unknown.

    >>> [role_of(header) for header in ["userId", "Drug name", "Viability (%)", "dose"]]
    ['row', 'col', 'value', None]
    """
    if header.isdecimal():  # as thousands of a wide table's may be
        return None
    entry = _entry(header)
    return entry[0] if entry else "aside" if is_unnamed(header) else None


def word_of(header: str) -> str | None:
    """The known word in a header, such as `user` in `User name`."""
    entry = _entry(header)
    return entry[1] if entry else None


def is_vague(header: str) -> bool:
    """Whether a header only hints at its role."""
    word = word_of(header)
    return word in _VAGUE or bool(word and _DETAIL.search(simplified(header)))


def is_unnamed(header: str) -> bool:
    """Whether a header is blank, or is what pandas makes of a blank one."""
    return _UNNAMED.fullmatch(header) is not None


def ends_in_id(header: str) -> bool:
    """Whether a header's last word is id, as in `plate_id` or `plateId`."""
    return _LAST_ID.search(header[-3:]) is not None


def names_ids(header: str) -> bool:
    """Whether a header says that its column holds ids."""
    says_so = ends_in_id(header) or re.search(r"(?i)(^|[\W_])(index|name)$", header)
    return bool(says_so) or is_unnamed(header) or role_of(header) in ("row", "col")


def names_dates(header: str) -> bool:
    """Whether a header says that its times are dates, and not counts of steps or seconds."""
    word = word_of(header) or ""
    return word.startswith("date") or word.endswith((" at", " on"))


def noun_for(header: str, default: str) -> str:
    """What to call one of the ids under a header, such as `user` for `userId`."""
    role, word = _entry(header) or (None, default)
    return word if role in ("row", "col") and word not in ("row", "col") else default


def own_headers(name: str) -> list[str]:
    """What a table about some ids may call them, if the data's header for them is `name`.

    >>> own_headers("Product SKU"), own_headers("movie")
    (['Product SKU', 'sku'], ['movie'])
    """
    return [name, *_DETAIL.findall(simplified(name))]


def columns_named(name: str, headers: Sequence[str]) -> list[int]:
    """The columns with exactly this header or, failing that, with another spelling of it."""
    exact = [k for k, header in enumerate(headers) if header == name]
    key = simplified(name)
    return exact or [k for k, header in enumerate(headers) if key and simplified(header) == key]


@lru_cache(maxsize=1024)
def _entry(header: str) -> tuple[str, str] | None:
    key = simplified(_UNIT.sub("", header) if "(" in header or "[" in header else header)
    if key in _ENTRIES or key[-1:].isdigit():  # no suffix ends in a digit
        return _ENTRIES.get(key)
    if (whose := _ENTRIES.get(_DETAIL.sub("", key))) and whose[0] in ("row", "col"):
        return whose
    stem = _ENTRIES.get(_ID_SUFFIX.sub("", key))
    return (
        stem
        if stem and (stem[0] in ("row", "col", "repeat", "group") or key.endswith("s"))
        else None
    )
