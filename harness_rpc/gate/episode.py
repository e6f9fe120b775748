"""One episode: its steps, its shield, its clock and its end."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from time import monotonic
from typing import Any

from harness_rpc.errors import EpisodeEnded, HarnessError, WorkerError
from harness_rpc.gate.clock import Clock
from harness_rpc.gate.outcome import as_json, finite, outcome_message
from harness_rpc.gate.worker import HeldWorker
from harness_rpc.kinds import Reason, kind_of
from harness_rpc.v1 import common_pb2, profile_pb2, worker_pb2

_ENDINGS = {
    common_pb2.ENDING_TERMINATED: "the environment ended it",
    common_pb2.ENDING_STEP_LIMIT: "it reached its step limit",
    common_pb2.ENDING_OUTCOME_READ: "its outcome was read",
    common_pb2.ENDING_WORKER_ERROR: "the worker failed",
}
_OPEN = common_pb2.ENDING_UNSPECIFIED


@dataclass(frozen=True)
class Progress:
    """The gate's share of a snapshot."""

    instruction: str
    step: int
    step_limit: int
    rewards: float
    shield: object
    period: int
    unused_period: int


class Episode:
    """Also the shield's `World`."""

    def __init__(self, worker: HeldWorker, profile: profile_pb2.Profile, step_limit: int) -> None:
        self._worker = worker
        self._calls = frozenset(profile.calls)
        self._hz = profile.max_hz
        self._worker_checks = "check_command" in worker.own
        self.id = secrets.token_hex(8)
        self.agent_token = secrets.token_urlsafe(24).encode()
        # What a worker's method may ask for besides its own arguments.
        self.context: dict[str, Any] = {"episode_id": self.id, "step": 0}
        self.instruction = ""
        self.step = 0
        self.frame = 0
        self.frame_time = monotonic()
        self.ending = _OPEN
        self.state_json = "{}"
        self.clock: Clock | None = None
        self.step_limit = step_limit
        self._rewards = 0.0
        self._period = -1  # of the last command
        self._state: Mapping[str, Any] = {}
        self._pressed = False
        self.fault = ""
        self.score: worker_pb2.OutcomeResponse | None = None
        self._shield = kind_of(profile).shield(profile, self)

    def begin(self, progress: Progress | None = None) -> None:
        """Call once the worker is at the episode's first step."""
        if progress:
            self.instruction, self.step_limit = progress.instruction, progress.step_limit
            self.step = self.context["step"] = progress.step
            self._rewards, self._period = progress.rewards, progress.period
            self._shield.load(progress.shield)
        self.refresh()
        if self._hz:
            self.clock = Clock(self._hz, progress.unused_period if progress else 0)

    def progress(self) -> Progress:
        if self.ending in (common_pb2.ENDING_OUTCOME_READ, common_pb2.ENDING_WORKER_ERROR):
            raise self.ended()
        return Progress(
            self.instruction,
            self.step,
            self.step_limit,
            self._rewards,
            self._shield.save(),
            self._period,
            self.clock.unused if self.clock else 0,
        )

    def state(self) -> Mapping[str, Any]:
        if self.clock:
            self.refresh()
        return self._state

    def has(self, name: str) -> bool:
        return name in self._calls

    def call(self, name: str, /, **arguments: Any) -> Any:
        return self._worker.call(name, self.context | arguments)

    def refresh(self) -> None:
        """Reads the worker's state, which may show that the episode is over."""
        if self.ending == common_pb2.ENDING_WORKER_ERROR:
            return
        self._state = state = self._worker.call("state", self.context, table=True)
        self.state_json = as_json(state, "state()")
        if state.get("ended"):
            self.end(common_pb2.ENDING_TERMINATED)
        elif self.step == self.step_limit != 0:
            self.end(common_pb2.ENDING_STEP_LIMIT)

    def advance(
        self, command: profile_pb2.Command
    ) -> tuple[Sequence[common_pb2.Reason], float, int]:
        """Runs the command if it passes. Gives the reasons, the reward and the missed periods."""
        clock = self.clock
        period = clock.period() if clock else self.step
        try:
            plain, reasons = self._shield.check(command, period)
            if reasons:
                return reasons, 0.0, 0
            offered = {**self.context, "command": plain}
            if self._worker_checks and (found := self._worker.call("check_command", offered)):
                return [Reason(**reason).to_message() for reason in found], 0.0, 0
            self._shield.commit(period)
            self._pressed = True
            result = self._worker.call("tick", offered)
            reward = 0.0 if result is None else self._reward_of(result)
            missed, self._period = period - self._period - 1, period
            if clock:
                clock.unused = period + 1
            self.step = self.context["step"] = self.step + 1
            self.new_frame()
            self.refresh()
        except Exception as error:
            raise self.fail(error) from error
        return (), reward, missed

    def coast(self) -> None:
        """A period went by with no command."""
        assert self.clock
        self.clock.lapse()
        self.release()
        try:
            if "coast" in self._worker.own and not self.ending:
                self._reward_of(self._worker.call("coast", self.context))
            self.new_frame()
            self.refresh()
        except HarnessError as error:
            self.fail(error)

    def new_frame(self) -> None:
        self.frame += 1
        self.frame_time = monotonic()

    def release(self) -> None:
        """Lets go of whatever the last command holds."""
        if not self._pressed:
            return
        self._pressed = False
        try:
            if "release_controls" in self._worker.own:
                self._worker.call("release_controls", self.context)
            elif self.clock and "coast" not in self._worker.own:
                # Only in real time: in a stepped world this would be a step that nobody asked for.
                idle = self._shield.idle_command
                if idle is not None:
                    self._worker.call("tick", {**self.context, "command": idle})
        except HarnessError as error:
            self.fail(error)

    def end(self, ending: common_pb2.Ending) -> None:
        if not self.ending:
            self.ending = ending
            self.release()

    def ended(self) -> EpisodeEnded:
        return EpisodeEnded(f"the episode ended at step {self.step}: {_ENDINGS[self.ending]}")

    def fail(self, error: Exception) -> WorkerError:
        """Ends the episode with no score."""
        cause = str(error) if isinstance(error, HarnessError) else repr(error)
        self.fault = self.fault or f"the worker failed at step {self.step}: {cause}"
        self.ending = common_pb2.ENDING_WORKER_ERROR
        self.release()
        return WorkerError(self.fault)

    def outcome(self, token: object) -> worker_pb2.OutcomeResponse:
        if self.score is None:
            try:
                self.refresh()
                self.end(common_pb2.ENDING_OUTCOME_READ)
                if self.fault:
                    raise WorkerError(self.fault)
                result = self._worker.call("outcome", {**self.context, "token": token}, table=True)
                self.score = outcome_message(result, self.ending, self.step, self._rewards)
            except HarnessError as error:
                raise self.fail(error) from error
        return self.score

    def stamp(self, header: common_pb2.Header) -> None:
        header.episode_id = self.id
        header.step = self.step
        header.frame = self.frame
        if self.ending:
            header.ending = self.ending

    def describe(self, observation: worker_pb2.Observation) -> None:
        self.stamp(observation.header)
        observation.state_json = self.state_json

    def _reward_of(self, result: object) -> float:
        if (type(result) is not dict and not isinstance(result, Mapping)) or "reward" not in result:
            return 0.0
        reward = finite(result["reward"], "the reward")
        self._rewards += reward
        return reward
