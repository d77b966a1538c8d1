import gzip

import pytest


@pytest.fixture
def saved(tmp_path):
    """Saves text or bytes exactly as given, and returns the path."""

    def save(content, name="table.csv"):
        data = content.encode() if isinstance(content, str) else content
        path = tmp_path / name
        path.write_bytes(gzip.compress(data) if name.lower().endswith(".gz") else data)
        return path

    return save


@pytest.fixture
def triples():
    """Lists observations as (row, col, value)."""

    def listed(observations):
        frame = observations.to_frame()
        return list(zip(*(frame[name].tolist() for name in ("row", "col", "value")), strict=True))

    return listed
