"""Checks a worker's score, so that a broken one is an error and never a number."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from harness_rpc.errors import WorkerError
from harness_rpc.gate.returns import FLAG, NUMBER, check_spelling, finite, flag
from harness_rpc.v1 import common_pb2, worker_pb2
from harness_rpc.wire import json_codec
from harness_rpc.wire.diff import flatten
from harness_rpc.wire.outcome import ENDED_BY_RUN, Outcome

_STANDARD_KEYS = Outcome.__dataclass_fields__.keys() - {"details"}
_SCORE_TYPES: dict[str, tuple[type, ...]] = {
    "success": FLAG,
    "reward": NUMBER,
    "process_score": NUMBER,
    "terminated": FLAG,
    "truncated": FLAG,
}


def outcome_message(
    result: Mapping[str, Any], ending: int, steps: int, step_rewards: float
) -> worker_pb2.OutcomeResponse:
    for key, types in _SCORE_TYPES.items():
        check_spelling(result, "outcome", key, types)
    success = result.get("success")
    undefined = success is None and "success" in result
    is_flag = isinstance(success, int | np.bool_ | np.integer) and success in (0, 1)
    if not (is_flag or undefined):
        raise WorkerError(f"the outcome's success is {success!r}, not True or False")
    if ending == common_pb2.ENDING_TERMINATED:
        reason = "the environment ended the episode"
    elif ending == common_pb2.ENDING_STEP_LIMIT:
        reason = f"the step limit of {steps} was reached"
    else:
        reason = ENDED_BY_RUN
    # The worker's outcome can override the ending: `truncated` for a time limit of its own,
    # `terminated` for a finished task that its state did not reveal to the agent.
    done = flag(result.get("terminated"), "the outcome's terminated")
    cut_short = flag(result.get("truncated"), "the outcome's truncated")
    terminated = (done or ending == common_pb2.ENDING_TERMINATED) and not cut_short
    outcome = worker_pb2.OutcomeResponse(
        success=bool(success),
        success_undefined=undefined,
        reward=finite(result.get("reward", step_rewards), "the outcome's reward"),
        steps=steps,
        terminated=terminated,
        truncated=not terminated,
        reason=json_codec.valid_text(str(result.get("reason") or reason)),
    )
    if (score := result.get("process_score")) is not None:
        outcome.process_score = finite(score, "the outcome's process_score")
        if not 0 <= outcome.process_score <= 100:
            raise WorkerError(f"the outcome's process_score is {score}, not from 0 to 100")
    details = {key: value for key, value in result.items() if key not in _STANDARD_KEYS}
    outcome.details_json = as_json(details, "outcome()")
    return outcome


def as_json(value: Mapping[str, Any], source: str) -> str:
    try:
        return json_codec.dumps(value)
    except (TypeError, ValueError, RecursionError) as error:
        place = _locate_non_json(value, source)
        raise WorkerError(f"{source} returned what can't be sent: {error}{place}") from error


def _locate_non_json(value: Mapping[str, Any], source: str) -> str:
    """The path of the first value that JSON can't hold, as the end of an error message."""
    path = ""
    try:
        for path, leaf in flatten(value, source):  # noqa: B007
            json_codec.dumps(leaf)
    except TypeError:
        return f" (at {path})"
    except (ValueError, RecursionError):
        pass
    return ""
