"""How the default model's posterior is saved. Room that its arrays keep for growth is left out."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from askfill.api.saved.forms import (
    COUNT,
    FLAG,
    NUMBER,
    Array,
    Lines,
    Maybe,
    Number,
    Pair,
    Plain,
    Record,
    Repeating,
)
from askfill.api.saved.table import TIMELINE, are_starts
from askfill.bayes.filtering.beliefs import Beliefs, Priors
from askfill.bayes.filtering.effects import Effects
from askfill.bayes.filtering.filter import STATE_SIZE
from askfill.bayes.filtering.history import History
from askfill.bayes.filtering.motion import Motion
from askfill.bayes.filtering.rates import Rates
from askfill.bayes.posterior import Posterior
from askfill.bayes.values.levels import Levels
from askfill.bayes.values.replicates import Replication
from askfill.bayes.values.scaling import Scaling
from askfill.core.arrays import Ints
from askfill.core.cells import Cells, Measured
from askfill.core.journal import Journal
from askfill.core.lanes import LANES
from askfill.core.sparse import Groups

_Sizes = Mapping[str, int]
_BY_SLOT = ("means", "covariances", "noise", "doubt")


def _rises(numbers: Any) -> bool:
    return bool((numbers[1:] > numbers[:-1]).all())


BELIEFS = Record(
    Beliefs,
    {
        "means": Lines("f4", "used", "WIDTH"),
        "covariances": Lines("f4", "used", "WIDTH", "WIDTH"),
        "noise": Array("f4 f8", "used"),
        "doubt": Array("f4 f8", "used"),
        "slots": Array("i4", "slotted+1", below="used"),
    },
    parts=lambda beliefs: {name: getattr(beliefs, name)[: beliefs.used] for name in _BY_SLOT},
    build=lambda **parts: Beliefs(**parts, used=len(parts["means"])),
    rule=lambda beliefs, sizes: (
        sizes["WIDTH"] and not sizes["WIDTH"] % LANES and beliefs.noise[: beliefs.used].min() > 0
    ),
)

SCALING = Record(
    Scaling,
    {
        "shifts": Array("f8", "scaled+1"),
        "scales": Array("f8", "scaled+1"),
        "sizes": Array("f8", "scaled+1", finite=False),
        "units": Plain(str, ("same", "mixed")),
        "limits": Pair(Number(finite=False)),
        "logarithmic": FLAG,
    },
    rule=lambda scaling, _: (scaling.scales > 0).all(),
)

LEVELS = Record(
    Levels,
    {
        "values": Array("f8", "cuts+1"),
        "cuts": Array("f8", "cuts"),
        "binary": FLAG,
        "lapses": Pair(NUMBER),
    },
    rule=lambda levels, sizes: _rises(levels.values) and (not levels.binary or sizes["cuts"] == 1),
)


def _is_in_order(measured: Measured, sizes: _Sizes) -> bool:
    (rows, cols), i, j = measured.shape, measured.cells.rows, measured.cells.cols
    return bool(
        i.max(initial=-1) < rows <= sizes["ROWS"]
        and j.max(initial=-1) < cols <= sizes["COLS"]
        and ((i[1:] > i[:-1]) | ((i[1:] == i[:-1]) & (j[1:] > j[:-1]))).all()
        and measured.counts.min(initial=1) >= 1
    )


MEASURED = Record(
    Measured,
    {
        "shape": Pair(COUNT),
        "means": Array("f4 f8", "cells"),
        "counts": Repeating("i8", "cells"),
        "scatter": Repeating("f4 f8", "cells"),
        "cells": Record(
            Cells,
            {
                "rows": Array("i4", "cells", below="ROWS"),
                "cols": Array("i4", "cells", below="COLS"),
            },
        ),
    },
    rule=_is_in_order,
)

MOTION = Record(
    Motion,
    {
        "rates": Record(Rates, dict.fromkeys(Rates._fields, NUMBER)),
        "covariance": Lines("f4 f8", "WIDTH", "WIDTH"),
        "departures": Array("f8", "LAWS", 2),
        "unit": NUMBER,
    },
    rule=lambda motion, _: motion.unit > 0 and motion.dynamics,
)


def _effects_parts(effects: Effects) -> dict[str, Any]:
    later = np.fromiter(effects._recent, np.int64)  # which are in the order of their states
    states = effects.states[: 1 + len(effects._keys) + len(later)]
    return {"keys": effects._keys, "later_keys": later, "states": states}


def _effects(keys: Ints, later_keys: Ints, **parts: Any) -> Effects:
    later = {key: state for state, key in enumerate(later_keys.tolist(), len(keys) + 1)}
    return Effects(**parts, _keys=keys, _recent=later)


EFFECTS = Record(
    Effects,
    {
        "of_rows": FLAG,
        "of_cells": FLAG,
        "groups": Maybe(
            Record(
                Groups,
                {"starts": Array("i8", "grouped+1"), "partners": Array("i4", "pairs")},
                rule=lambda groups, sizes: (
                    are_starts(groups.starts, sizes["pairs"]) and (groups.partners >= 0).all()
                ),
            )
        ),
        "known_groups": COUNT,
        "keys": Array("i8", "keys"),
        "later_keys": Array("i8", "later"),
        "states": Lines("f8", "states+1", STATE_SIZE),
    },
    parts=_effects_parts,
    build=_effects,
    rule=lambda effects, sizes: (
        sizes["states"] == sizes["keys"] + sizes["later"]
        and len(effects._recent) == sizes["later"]
        and effects.known_groups <= sizes["LAWS"]
        and _rises(effects._keys)
    ),
)

_ANSWERS = {
    "rows": Array("i4", "answers", below="ROWS"),
    "cols": Array("i4", "answers", below="COLS"),
    "times": Array("f8", "answers"),
    **dict.fromkeys(("lows", "highs"), Array("f8", "answers", finite=False)),
    **dict.fromkeys(("pulls", "precisions", "pulled"), Array("f4", "answers", finite=False)),
}

HISTORY = Record(
    History,
    {
        "answers": Record(
            Journal, _ANSWERS, parts=lambda journal: {name: journal[name] for name in _ANSWERS}
        ),
        "fitted": Lines("f4", "fitted", "WIDTH"),
        "slots": Array("i4", "slotted+1", below="fitted"),
        "priors": Record(
            Priors,
            {
                "means": Lines("f4", "fitted", "WIDTH"),
                "stretches": Array("f4", "fitted"),
                "common": Lines("f4", "WIDTH", "WIDTH"),
            },
        ),
        "newcomer": Lines("f4", "WIDTH", "WIDTH"),
    },
)


def _posterior(least: float, most: float, **parts: Any) -> Posterior:
    posterior = Posterior(**parts)
    posterior._least, posterior._most = least, most
    return posterior


POSTERIOR = Record(
    Posterior,
    {
        "rows": BELIEFS,
        "cols": BELIEFS,
        "scaling": SCALING,
        "levels": Maybe(LEVELS),
        "replication": Record(Replication, {"scatter": NUMBER, "typical": NUMBER}),
        "measured": MEASURED,
        "motion": MOTION,
        "effects": EFFECTS,
        "history": Maybe(HISTORY),
        "timeline": Maybe(TIMELINE),
        "group_centres": Array("f4 f8", "centres", "centre"),
        "sampled": FLAG,
        "least": NUMBER,
        "most": NUMBER,
    },
    parts=lambda posterior: {"least": posterior._least, "most": posterior._most},
    build=_posterior,
    rule=lambda posterior, sizes: (
        posterior.drifts == (posterior.history is not None) == (posterior.timeline is not None)
        and (not sizes["centres"] or sizes["centre"] == sizes["WIDTH"])
    ),
)
