"""How an episode ended, as both a client and a record give it."""

from dataclasses import dataclass, field
from typing import Any

from harness_rpc.v1 import common_pb2, worker_pb2
from harness_rpc.wire import json_codec

RECORD_FILE = "episode.mcap"  # in an episode's folder
# The names of a record's attachments.
VERDICT = "verdict.json"  # the outcome of a task that the run scored
ERROR = "error.json"  # the `status` and `error` of an episode that was not scored
ENDINGS = {n: name.removeprefix("ENDING_").lower() for name, n in common_pb2.Ending.items() if n}


@dataclass(frozen=True)
class Outcome:
    """An episode's score, and how it ended.

    Attributes:
        success: Whether the task was done.
        reward: The episode's reward.
        process_score: Progress from 0 to 100, if the worker gives it.
        steps: How many commands ran.
        terminated: Whether the environment ended the episode.
        truncated: Whether a limit or the run ended it.
        reason: Why it ended, in words.
        details: The other keys of the worker's outcome.
    """

    success: bool
    reward: float
    process_score: float | None
    steps: int
    terminated: bool
    truncated: bool
    reason: str
    details: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, reply: worker_pb2.OutcomeResponse) -> "Outcome":
        return cls(
            reply.success,
            reply.reward,
            reply.process_score if reply.HasField("process_score") else None,
            reply.steps,
            reply.terminated,
            reply.truncated,
            reply.reason,
            json_codec.loads(reply.details_json),
        )
