import pytest

from tests.protocol.support import launch


@pytest.fixture(scope="module", params=["auto", "grpc"], ids=["lane", "grpc"])
def transport(request):
    return request.param


@pytest.fixture(scope="module")
def worker(transport):
    with launch(transport=transport, slow=1.0) as worker:
        assert worker.transport == {"auto": "lane", "grpc": "grpc"}[transport]
        yield worker


@pytest.fixture
def env(worker):
    return worker.reset("play", seed=3)
