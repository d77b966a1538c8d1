import numpy as np
import pytest

from askfill.core.timeline import Timeline, counts_steps, stamped

NAN = np.nan
ROWS, STEPS = np.divmod(np.arange(200, dtype=np.int32), 20)


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        pytest.param(STEPS, True, id="from 0"),
        pytest.param(STEPS + 1, True, id="from 1"),
        pytest.param(np.where(STEPS % 4 == 1, NAN, STEPS), True, id="some lost"),
        pytest.param(STEPS + 2000, False, id="years"),
        pytest.param(STEPS * 10 + ROWS, False, id="one count for all rows"),
        pytest.param(STEPS // 5, False, id="rounds of several answers"),
        pytest.param(STEPS + 0.5, False, id="fractions"),
        pytest.param(STEPS - 3, False, id="negative"),
        pytest.param(STEPS * NAN, False, id="unknown"),
    ],
)
def test_positions_are_told_from_clocks(times, expected):
    assert counts_steps(ROWS, times.astype(float)) is expected


def test_on_a_clock_the_present_is_the_latest_time_of_any_row():
    timeline = Timeline(np.int32([0, 1]), np.array([500.0, 900.0]))
    assert timeline.stamped(np.int32([0, 7]), np.array([NAN, NAN])).tolist() == [900, 900]
    assert timeline.stamped(np.int32([0, 1]), np.array([NAN, 950])).tolist() == [950, 950]
    assert timeline.now == 900
    timeline.advance(np.int32([2, 0]), np.array([1000.0, 100.0]))
    assert timeline.now == 1000


@pytest.mark.parametrize("first", [0, 1])
def test_with_positions_the_present_is_each_rows_next_step(first):
    timeline = Timeline(np.int32([0, 0, 0, 1]), np.array([0.0, 1, 2, 0]) + first)
    assert np.isnan(timeline.now)
    found = timeline.stamped(np.int32([1, 0, 99, 1, 99]), np.full(5, NAN))
    assert (found - first).tolist() == [1, 3, 0, 2, 1]


def test_a_later_position_moves_its_row_on_and_an_earlier_one_does_not():
    timeline = Timeline(ROWS, STEPS.astype(float))
    found = timeline.stamped(np.int32([0, 0, 1, 1]), np.array([30, NAN, 4, NAN]))
    assert found.tolist() == [30, 31, 4, 20]
    timeline.advance(np.int32([50, 1]), np.array([6.0, 4.0]))
    assert timeline.stamped(np.int32([0, 1, 50, 51]), np.full(4, NAN)).tolist() == [20, 20, 7, 0]


def test_a_tables_own_missing_times_are_the_present():
    rows, times = np.int32([0, 1, 0]), np.array([70.0, NAN, 90.0])
    assert stamped(rows, times).tolist() == [70, 90, 90]
    assert np.isnan(times[1])
    assert stamped(rows, times * NAN) is None
    assert stamped(rows, None) is None


def test_one_row_far_ahead_does_not_move_the_others_present():
    timeline = Timeline(np.array([0, 1, 0, 1]), np.array([100.5, 110.0, 120.0, 130.0]))
    timeline.advance(np.array([0]), np.array([9000.0]))
    assert timeline.stamped(np.array([0, 1]), np.full(2, np.nan)).tolist() == [9000, 130]
    timeline.advance(np.array([2]), np.array([8990.0]))
    assert timeline.now == 9000
