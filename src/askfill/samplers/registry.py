"""The samplers by name."""

from collections.abc import Callable

from askfill.bayes.posterior import Posterior
from askfill.core.threads import Workers
from askfill.samplers.random import random_picks
from askfill.samplers.request import Picks, Request
from askfill.samplers.variance import variance_picks

Sampler = Callable[[Request, Callable[[], Posterior], Workers], Picks]
"""The posterior comes as a function, so that a sampler that needs none causes no fit."""

SAMPLERS: dict[str, Sampler] = {
    "variance": lambda request, posterior, workers: variance_picks(request, posterior(), workers),
    "random": lambda request, posterior, workers: random_picks(request),
}
