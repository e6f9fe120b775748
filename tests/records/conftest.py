import pytest

import harness_rpc
from tests.protocol.support import served

SIZE = [96, 80]


def launch(name="Scrolling", transport="auto", **options):
    options = {"size": SIZE} | options
    return harness_rpc.launch(
        factory=f"tests.records.games:{name}", options=options, transport=transport
    )


@pytest.fixture(scope="session")
def launched():
    with launch() as worker:
        yield worker


@pytest.fixture(scope="session")
def endpoint(tmp_path_factory):
    options = tmp_path_factory.mktemp("endpoint") / "options.toml"
    options.write_text(f"size = {SIZE}")
    arguments = ["--factory", "tests.records.games:Scrolling", "--options", str(options)]
    with served(*arguments, HARNESS_WORKER_TOKEN="secret") as (_, address):
        yield address


@pytest.fixture(params=["launched", "endpoint"])
def worker(request):
    if request.param == "launched":
        yield request.getfixturevalue("launched")
    else:
        address = request.getfixturevalue("endpoint")
        with harness_rpc.connect(address, "secret", transport="grpc") as worker:
            yield worker


@pytest.fixture
def file(tmp_path):
    return tmp_path / "episode.mcap"
