import numpy as np
import pytest

from askfill.data.synthetic import drug_screen
from askfill.evaluation.campaign import replay_campaign

SCREEN = drug_screen(80, 40)


def test_variance_sampling_beats_random_from_the_same_start():
    chosen, chance = (
        replay_campaign(SCREEN, 400, [250, 250], method, held_out=500)
        for method in ("variance", "random")
    )
    assert chosen["measured"].tolist() == chance["measured"].tolist() == [400, 650, 900]
    assert chosen.iloc[0].equals(chance.iloc[0])
    assert (chosen.iloc[-1, 1:] < 0.85 * chance.iloc[-1, 1:]).all()


def test_the_three_scores_add_up():
    last = replay_campaign(SCREEN, 0, [900], held_out=500, score="fixed", effort="quick").iloc[-1]
    squares = 500 * last["fixed"] ** 2 + (3200 - 900 - 500) * last["leftover"] ** 2
    assert last["whole_table"] == pytest.approx(np.sqrt(squares / 3200))


def test_no_sampler_sees_a_held_out_value():
    held_out = np.random.default_rng(0).permutation(len(SCREEN)) < 500
    changed = SCREEN.assign(value=SCREEN["value"] + 100 * held_out)
    plain, moved = (replay_campaign(t, 400, [200], held_out=500) for t in (SCREEN, changed))
    assert plain["leftover"].equals(moved["leftover"])
    assert (moved["fixed"] > 90).all()
