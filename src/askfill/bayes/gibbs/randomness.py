"""Random draws for kernels. Each depends on a key and a counter alone, and so not on the thread."""

import math
from statistics import NormalDist

import numpy as np

from askfill.core.arrays import Doubles, Index
from askfill.core.kernels import kernel, step

COUNTER_STEP, MIXERS = 0x9E3779B97F4A7C15, (0xBF58476D1CE4E5B9, 0x94D049BB133111EB)

QUANTILE_BITS = 12
_quantiles = np.array(
    [NormalDist().inv_cdf((k + 0.5) / 2**QUANTILE_BITS) for k in range(2**QUANTILE_BITS)]
)
NORMAL = (_quantiles / _quantiles.std()).astype(np.float32)

# At most one try in twenty at a gamma fails.
_TRIES = 16


def new_key(rng: np.random.Generator) -> np.uint64:
    return np.uint64(rng.bit_generator.random_raw())


@step
def _bits(key: np.uint64, counter: Index) -> np.uint64:
    """SplitMix64, whose high bits are the best."""
    bits = key + np.uint64(counter) * np.uint64(COUNTER_STEP)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(MIXERS[0])
    return (bits ^ (bits >> np.uint64(27))) * np.uint64(MIXERS[1])


@step
def uniform(key: np.uint64, counter: Index) -> float:
    """Between 0 and 1, and never either."""
    return (np.int64(_bits(key, counter) >> np.uint64(32)) + 0.5) * 2.0**-32


@step
def normal(key: np.uint64, counter: Index) -> np.float32:
    return NORMAL[_bits(key, counter) >> np.uint64(64 - QUANTILE_BITS)]  # type: ignore[no-any-return]


@step
def gamma(key: np.uint64, counter: Index, shape: float) -> float:
    """Of unit rate and a shape from 1 up, by rejection (Marsaglia and Tsang, 2000)."""
    centre = shape - 1 / 3
    spread = 1 / math.sqrt(9 * centre)
    for at in range(2 * _TRIES * counter, 2 * _TRIES * (counter + 1), 2):
        z, chance = np.float64(normal(key, at)), uniform(key, at + 1)
        cube = (1 + spread * z) ** 3
        # The first bound spares the logarithms.
        if cube > 0 and (
            chance < 1 - z**4 / (108 * centre) / min(1 + spread * z, 1)
            or math.log(chance) < z * z / 2 + centre * (1 - cube + math.log(cube))
        ):
            return float(centre * cube)
    return centre


@kernel
def draw_gammas(
    start: int, stop: int, key: np.uint64, shapes: Doubles, rates: Doubles, out: Doubles
) -> None:
    for i in range(start, stop):
        out[i] = gamma(key, i, shapes[i]) / rates[i]
