"""The memory that a fit takes beyond its observations, so that a hopeless one is refused."""

from askfill.bayes.plan import Plan
from askfill.core.devices import free_on, torch_device
from askfill.core.lanes import padded
from askfill.core.memory import check_memory

# Bytes for each cell, roughly. The tests hold their sums to what fits take.
_SORTED, _LATENT, _REPLICATED, _GROUPED, _DRIFTING = 12, 20, 16, 90, 500
# A row's vectors, priors and features, in lines of the chain's width and of the features'.
_VECTORS, _FEATURES = 12, 5
# On a GPU, the bytes for each cell while they are sorted or replaced, and those for one batch.
_ON_A_GPU, _BATCH = 40, 1e9


def bytes_per_cell(latent: bool, replicated: bool, grouped: bool) -> int:
    return _SORTED + _LATENT * (latent or grouped) + _REPLICATED * replicated + _GROUPED * grouped


def check_room(plan: Plan, slots: int, cells: int, each: int, timed: bool) -> None:
    """For `cells` in this process of `each` bytes, on `slots` rows and columns in all."""
    width = padded(plan.ranks[-1] + 2)
    beliefs = _beliefs(plan, slots) + 8 * slots * width**2 * timed
    remedies = ['drift="none" (--drift none), which needs far less'] * timed
    remedies += ['effort="quick" (--effort quick) or a lower rank'] * (plan.ranks[-1] > 14)
    remedies += ["a Dask cluster (client=)"] * bool(cells) + ["fewer rows", "or more memory"]
    check_memory(
        f"A fit at rank {plan.ranks[-1]}" + " with drift" * timed,
        beliefs + cells * (each + (_DRIFTING + 8 * width) * timed),
        f"Try {', '.join(remedies)}",
    )


def check_room_on(device: str, plan: Plan, slots: int, cells: int) -> None:
    check_memory(
        f"A fit at rank {plan.ranks[-1]} on {device}",
        _beliefs(plan, slots) + _ON_A_GPU * cells + _BATCH * min(cells / 1e6, 1),
        "Try a lower rank, or the device cpu",
        free_on(torch_device(device)),
    )


def _beliefs(plan: Plan, slots: int) -> int:
    width = padded(plan.ranks[-1] + 2)
    return 4 * slots * (width * (width + _VECTORS) + _FEATURES * plan.features)
