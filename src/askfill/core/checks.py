"""Checks of the options that users pass."""

import math
import sys
from collections.abc import Collection
from numbers import Integral, Real

from askfill.core.errors import InputError

# A share nearer to 0 or 1 than this is lost in rounding.
_LARGEST, _LEAST_SHARE = sys.float_info.max, 1e-15


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"The {name} must be one of {', '.join(choices)}, not {value!r}.")


def check_whole(name: str, value: object, least: int, most: float = math.inf) -> None:
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        limits = f"of at least {least}" if most == math.inf else f"from {least} to {most:,}"
        raise InputError(f"{name} must be a whole number {limits}, not {value!r}.")


def check_number(name: str, value: object) -> None:
    if not _is_between(value, -_LARGEST, _LARGEST):
        raise InputError(f"{name} must be a finite number, not {value!r}.")


def check_amount(name: str, value: object) -> None:
    if not _is_between(value, 0, _LARGEST):
        raise InputError(f"{name} must be a finite number, 0 or more, not {value!r}.")


def check_share(name: str, value: object) -> None:
    if not _is_between(value, _LEAST_SHARE, 1 - _LEAST_SHARE):
        raise InputError(f"{name} must lie between 0 and 1, not {value!r}.")


def _is_between(value: object, least: float, most: float) -> bool:
    if isinstance(value, bool) or not isinstance(value, Real):
        return False
    return least <= (int(value) if isinstance(value, Integral) else float(value)) <= most
