import numpy as np
import pytest

from askfill.core import journal
from askfill.core.journal import Journal, with_room


@pytest.mark.parametrize("fill", [0, -np.inf])
def test_more_room_keeps_the_lines_and_fills_the_rest(fill):
    array = np.arange(6, dtype=np.float32).reshape(3, 2)
    assert with_room(array, 3, fill) is array
    longer = with_room(array, 10, fill)
    assert len(longer) >= 10
    assert longer.dtype == array.dtype
    np.testing.assert_array_equal(longer[:3], array)
    assert (longer[3:] == fill).all()


def test_growing_a_line_at_a_time_copies_each_line_only_a_few_times():
    array, copied = np.zeros(0), 0
    for length in range(10_000):
        if (longer := with_room(array, length)) is not array:
            array, copied = longer, copied + len(array)
    assert copied < 4 * 10_000


def test_adding_leaves_the_first_arrays_and_earlier_views_alone():
    rows, values = np.int32([0, 1, 2, 3]), np.arange(4.0)
    lines = Journal(rows=rows[:2], values=values[:2])
    lines.add(rows=[7], values=[8.0])
    earlier = lines["values"]
    lines.add(rows=np.full(50, 9), values=np.full(50, -1.0))
    assert values.tolist() == [0, 1, 2, 3]
    assert earlier.tolist() == [0, 1, 8]
    assert len(lines) == 53
    assert lines["rows"].tolist() == [0, 1, 7] + [9] * 50


@pytest.mark.parametrize("unindexed", [0, 25, 10**6])
def test_lines_of_rows_equal_a_scan_however_much_is_indexed(monkeypatch, unindexed):
    monkeypatch.setattr(journal, "_MOST_UNINDEXED", unindexed)
    rng, lines = np.random.default_rng(0), Journal(rows=np.zeros(0, np.int32))
    for most in range(1, 30):
        asked = rng.permutation(32)[: most % 5].astype(np.int32)
        found, every = lines.lines_of(asked), lines["rows"]
        assert len(found) == np.isin(every, asked).sum()
        for row in asked:
            np.testing.assert_array_equal(found[every[found] == row], np.flatnonzero(every == row))
        lines.add(rows=rng.integers(most, size=10))
