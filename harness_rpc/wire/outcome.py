"""How an episode ended, as both a client and a record give it."""

from dataclasses import dataclass, field
from typing import Any

from harness_rpc.v1 import common_pb2, worker_pb2
from harness_rpc.wire import free_form

RECORD_FILE = "episode.mcap"  # in an episode's folder
VERDICT = "verdict.json"  # a record's attachment: the outcome of a task that the run scored
ERROR = "error.json"  # another: the `status` and `error` of an episode that was not scored
ENDINGS = {n: name.removeprefix("ENDING_").lower() for name, n in common_pb2.Ending.items() if n}


@dataclass(frozen=True)
class Outcome:
    success: bool
    reward: float
    process_score: float | None  # 0 to 100
    steps: int
    terminated: bool  # the environment ended the episode
    truncated: bool  # a limit or the run ended it
    reason: str
    details: dict[str, Any] = field(default_factory=dict)  # the other keys of the worker's outcome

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
            free_form.loads(reply.details_json),
        )
