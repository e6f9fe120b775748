from contextlib import ExitStack, closing

import pytest

import harness_rpc
from harness_workers.robot.worker import create_environment


@pytest.fixture(scope="package")
def arm():
    with harness_rpc.launch("arm") as worker:
        yield worker


@pytest.fixture
def files(tmp_path):
    """Writes an embodiment, and a model beside it, and gives the embodiment's path."""

    def write(embodiment, model=""):
        (tmp_path / "model.xml").write_text(model)
        head = 'name = "test"\nkind = "robot"\ncontrol_hz = 50\n'
        (tmp_path / "embodiment.toml").write_text(head + embodiment)
        return tmp_path / "embodiment.toml"

    return write


@pytest.fixture
def build(files):
    """Makes a robot in this process."""
    with ExitStack() as stack:
        yield lambda *texts, **options: stack.enter_context(
            closing(create_environment(files(*texts), **options))
        )
