import json
import subprocess

import pytest

import harness_rpc
from tests.protocol.support import HARNESS, ROOT

FACTORY = "tests.replay.drifting:Drifting"
STEPS = 10


def harness(*arguments, cwd=ROOT):
    return subprocess.run([*HARNESS, *arguments], cwd=cwd, capture_output=True, text=True)


@pytest.fixture(scope="session")
def drifting(tmp_path_factory):
    """Gives the one worker, whose next episodes have that change from that step on."""
    orders = tmp_path_factory.mktemp("worker") / "orders.json"
    with harness_rpc.launch(factory=FACTORY, options={"orders": str(orders)}) as worker:

        def drifting(change="", at=0):
            orders.write_text(json.dumps([change, at]))
            return worker

        yield drifting


@pytest.fixture(scope="session")
def record(drifting, tmp_path_factory):
    folder, worker = tmp_path_factory.mktemp("episode"), drifting()
    env = worker.reset(seed=3, record=folder)
    env.ticks([{"dx": 2}] * 6)
    for rejected in ({"dx": -1}, {"unknown": 1}):
        env.tick(rejected)
    env.ticks([{"keys": ["w"]}] * (STEPS - 6))
    worker.outcome()
    return harness_rpc.open_record(folder)
