import pytest

from tests.desktop import driver


@pytest.fixture(scope="package")
def worker():
    with driver.launch() as worker:
        yield worker


@pytest.fixture
def desk(worker):
    return driver.Driver(worker.reset())
