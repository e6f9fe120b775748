"""Checks a worker's score, so that a broken one is an error and never a number."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from harness_rpc.errors import WorkerError
from harness_rpc.v1 import common_pb2, worker_pb2
from harness_rpc.wire import free_form
from harness_rpc.wire.leaves import leaves

_KNOWN = {"success", "reward", "process_score", "reason", "steps", "terminated", "truncated"}


def finite(value: object, what: str) -> float:
    if isinstance(value, float | Real | np.bool_) and math.isfinite(value):
        return float(value)
    raise WorkerError(f"{what} is {value!r}, not a finite number")


def outcome_message(
    result: Mapping[str, Any], ending: int, steps: int, step_rewards: float
) -> worker_pb2.OutcomeResponse:
    success = result.get("success")
    if not isinstance(success, int | np.bool_ | np.integer) or success not in (0, 1):
        raise WorkerError(f"the outcome's success is {success!r}, not True or False")
    if ending == common_pb2.ENDING_TERMINATED:
        reason = "the environment ended the episode"
    elif ending == common_pb2.ENDING_STEP_LIMIT:
        reason = f"the step limit of {steps} was reached"
    else:
        reason = "the run ended the episode"
    # An environment may say that it ended on a time limit of its own, or that its task is done
    # though its state could not tell the agent so.
    over = ending == common_pb2.ENDING_TERMINATED or bool(result.get("terminated"))
    terminated = over and not result.get("truncated")
    outcome = worker_pb2.OutcomeResponse(
        success=bool(success),
        reward=finite(result.get("reward", step_rewards), "the outcome's reward"),
        steps=steps,
        terminated=terminated,
        truncated=not terminated,
        reason=free_form.valid_text(str(result.get("reason") or reason)),
    )
    if (score := result.get("process_score")) is not None:
        outcome.process_score = finite(score, "the outcome's process_score")
        if not 0 <= outcome.process_score <= 100:
            raise WorkerError(f"the outcome's process_score is {score}, not from 0 to 100")
    details = {key: value for key, value in result.items() if key not in _KNOWN}
    outcome.details_json = as_json(details, "outcome()")
    return outcome


def as_json(value: Mapping[str, Any], source: str) -> str:
    try:
        return free_form.dumps(value)
    except (TypeError, ValueError, RecursionError) as error:
        place = _unsendable(value, source)
        raise WorkerError(f"{source} returned what can't be sent: {error}{place}") from error


def _unsendable(value: Mapping[str, Any], source: str) -> str:
    """Where the first value lies that JSON can't hold."""
    path = ""
    try:
        for path, leaf in leaves(value, source):  # noqa: B007
            free_form.dumps(leaf)
    except TypeError:
        return f" (at {path})"
    except (ValueError, RecursionError):
        pass
    return ""
