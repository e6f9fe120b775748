"""A slip in what a worker returns is an error that names it."""

import pytest

from harness_rpc import WorkerError
from tests.protocol.support import launch


@pytest.fixture(scope="module")
def play():
    def play(**returns):
        worker.reset(parameters=returns, rewards=True).tick({}, observe=True)
        return worker.outcome()

    with launch("Slipping") as worker:
        yield play


@pytest.mark.parametrize(
    ("method", "value", "words"),
    [
        ("tick", 5.0, "tick() returned 5.0; it must return"),
        ("tick", [None, 5.0, False], "tick() returned [None, 5.0, False]"),
        ("tick", {"rewards": 5.0}, "the key 'rewards'; did you mean 'reward'?"),
        ("tick", {"score": 5}, "the key 'score'; did you mean 'reward'?"),
        ("reset", "Walk.", "reset() returned 'Walk.'"),
        ("reset", {"instructions": "Walk."}, "did you mean 'instruction'?"),
        ("reset", {"instruction": ["Walk."]}, "which is not text"),
        ("state", {"Ended": False}, "did you mean 'ended'?"),
        ("state", {"ended": "False"}, "ended is the text 'False'"),
        ("image", ["screen", 32, 48], "'screen' is 64x48, but it is 32x48"),
        ("image", ["eye", 32, 48], "'eye' is 64x48, but it is 32x48"),
        ("observe", {"calibrations": {}}, "did you mean 'calibration'?"),
        ("observe", {"calibration": [1]}, "as a dict by camera"),
        ("check_command", True, "check_command() returned True"),
        ("outcome", {"sucess": True}, "did you mean 'success'?"),
        ("outcome", {"success": True, "rewrad": 5}, "did you mean 'reward'?"),
        ("outcome", {"success": True, "processScore": 5}, "did you mean 'process_score'?"),
        ("outcome", {"success": True, "truncated": "no"}, "truncated is the text 'no'"),
    ],
)
def test_a_slip_is_an_error_that_names_it(play, method, value, words):
    with pytest.raises(WorkerError) as raised:
        play(**{method: value})
    assert words in str(raised.value)


def test_optional_keys_may_be_absent_and_a_workers_own_keys_may_be_there(play):
    assert play(reset=None, tick=None).reward == play(reset={}, tick={"note": 1}).reward == 0
    details = {"rewards": [0.5], "score": 3, "reward2": 1}
    outcome = play(state={"done": False, "mended": True}, outcome={"success": True} | details)
    assert (outcome.steps, outcome.reward, outcome.details) == (1, 0.5, details)
