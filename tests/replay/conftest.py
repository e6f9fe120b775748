import subprocess

import pytest

import harness_rpc
from tests.protocol.support import HARNESS, ROOT

FACTORY = "tests.replay.drifting:Drifting"
STEPS = 10


def launch(**options):
    return harness_rpc.launch(factory=FACTORY, options=options)


def harness(*arguments, cwd=ROOT):
    return subprocess.run([*HARNESS, *arguments], cwd=cwd, capture_output=True, text=True)


@pytest.fixture(scope="session")
def record(tmp_path_factory):
    folder = tmp_path_factory.mktemp("episode")
    with launch() as worker:
        env = worker.reset(seed=3, record=folder)
        env.ticks([{"dx": 2}] * 6)
        for rejected in ({"dx": -1}, {"unknown": 1}):
            env.tick(rejected)
        env.ticks([{"keys": ["w"]}] * (STEPS - 6))
        worker.outcome()
    return harness_rpc.open_record(folder)
