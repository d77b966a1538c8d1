import gc
import shutil

import pytest

from askfill.core.threads import Workers


@pytest.fixture(autouse=True, scope="session")
def _fewer_collections():
    """Spare the garbage collector from going through every imported library again and again."""
    gc.freeze()
    gc.set_threshold(50_000)
    yield
    gc.unfreeze()


@pytest.fixture
def workers():
    with Workers(2) as pool:
        yield pool


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    names = ("chromium", "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program)
        yield chromium
        chromium.close()


def _cluster(tmp_path_factory):
    """A client of two Dask worker processes."""
    from distributed import Client, LocalCluster

    place = {"host": "127.0.0.1", "local_directory": tmp_path_factory.mktemp("dask")}
    # Without an address of its own, each scheduler wants port 8787 on every interface.
    place |= {"dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **place) as cluster,
        Client(cluster, set_as_default=False) as connected,
    ):
        yield connected


client = pytest.fixture(_cluster, scope="session", name="client")
own_client = pytest.fixture(_cluster, name="own_client")
