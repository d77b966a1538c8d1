import numpy as np
import pandas as pd
import pytest

from askfill.data.frames import frame_of
from askfill.data.ids import Ids


@pytest.mark.parametrize("count", [0, 1, 3, 2000])
def test_a_frame_is_what_pandas_would_make_and_can_be_changed(count):
    places, days = np.arange(count, dtype=np.int32) % 2, pd.date_range("2024", periods=2)
    kinds = {"text": ["a", "b"], "whole": [7, 9], "mixed": ["a", 7], "range": pd.RangeIndex(2)}
    kinds |= {"day": days, "zoned": days.tz_localize("UTC"), "month": days.to_period("M")}
    ids = {name: Ids(labels) for name, labels in kinds.items()}
    expected = pd.DataFrame({name: each.take(places) for name, each in ids.items()})
    for taken in (Ids.take, Ids.column):
        frame = frame_of({name: taken(each, places) for name, each in ids.items()})
        pd.testing.assert_frame_equal(frame, expected)
        for name, each in ids.items():
            frame.loc[:0, name] = each.at(1)
            assert each.at(0) == each.labels[0] == kinds[name][0]
