from functools import partial

import pytest

import harness_rpc
from tests.browser.sites import Site, open_page


@pytest.fixture(scope="package")
def worker():
    with harness_rpc.launch("browser") as launched:
        yield launched


@pytest.fixture
def site():
    with Site() as server:
        yield server


@pytest.fixture
def foreign():
    with Site("127.0.0.2") as server:
        yield server


@pytest.fixture
def show(worker, site):
    """Starts an episode on a page of this HTML. Keywords are further pages."""
    return partial(open_page, worker, site)
