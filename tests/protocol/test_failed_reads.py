from pathlib import Path

import pytest

import harness_rpc
from harness_rpc import BadRequest, WorkerError


@pytest.fixture(scope="module")
def worker():
    env = {"PYTHONPATH": str(Path(__file__).parent)}
    with harness_rpc.launch(factory="fussy:Fussy", env=env) as worker:
        yield worker


@pytest.mark.parametrize(
    ("call", "arguments"),
    [("observe", {}), ("windows", {}), ("elements", {}), ("elements", {"role": "button"})],
)
def test_a_read_that_raises_is_the_workers_error_even_if_the_agent_goes_on(worker, call, arguments):
    env = worker.reset(call)
    assert env.tick({"type": "wait", "ms": 0}).executed
    with pytest.raises(WorkerError):
        getattr(env, call)(**arguments)
    with pytest.raises(WorkerError, match=f"no {call}"):
        worker.outcome()


def test_odd_arguments_do_not_turn_a_loss_into_an_error(worker):
    env = worker.reset("sound")
    with pytest.raises(BadRequest, match="with these arguments"):
        env.elements(text="(")
    assert worker.outcome().success is False
