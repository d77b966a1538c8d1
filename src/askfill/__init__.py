"""Tells you which cells of a table to measure next, and fills in the rest with intervals."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from askfill.core.errors import ConvergenceError, InputError

if TYPE_CHECKING:
    from askfill import graphs
    from askfill.api.bound import sampling_bound
    from askfill.api.calls import ask, fit
    from askfill.api.imputer import Imputer as Imputer
    from askfill.api.model import Model
    from askfill.data.observations import Observations
    from askfill.data.read import read

# Without `Imputer`, so that `import *` and `help` work where scikit-learn is not installed.
__all__ = [
    "ConvergenceError",
    "InputError",
    "Model",
    "Observations",
    "ask",
    "fit",
    "graphs",
    "read",
    "sampling_bound",
]

# Imported on first use, so that `askfill --help` waits for neither pandas nor numba.
_HOMES = {
    "Imputer": "api.imputer",
    "Model": "api.model",
    "Observations": "data.observations",
    "ask": "api.calls",
    "fit": "api.calls",
    "read": "data.read",
    "sampling_bound": "api.bound",
}


def __getattr__(name: str) -> Any:
    if name == "graphs":
        return import_module("askfill.graphs")
    if name not in _HOMES:
        raise AttributeError(f"module 'askfill' has no attribute {name!r}")
    return getattr(import_module(f"askfill.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
