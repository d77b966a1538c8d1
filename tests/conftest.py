import pytest

from askfill.core.threads import Workers


@pytest.fixture
def workers():
    with Workers(2) as pool:
        yield pool
