"""Runs an episode's ticks, each exactly once."""

import math
from collections.abc import Generator, Sequence
from time import monotonic
from typing import TYPE_CHECKING

from harness_rpc.errors import LimitExceeded, StaleStep
from harness_rpc.gate.episode import Episode
from harness_rpc.v1 import common_pb2, profile_pb2, worker_pb2
from harness_rpc.v1.worker_pb2 import VERDICT_PASS, VERDICT_REJECTED

if TYPE_CHECKING:
    from harness_rpc.gate.recording import Recording

# Yielded by a call that must wait: the time at which to ask it again. Any change asks it too.
NOW, ON_CHANGE = 0.0, math.inf
# A long batch lets other callers in this often.
_TURN_SECONDS = 0.01
# A rejection takes no step, so a loop that ignores it would never end. Both must be reached.
STUCK_REJECTIONS, STUCK_SECONDS = 1000, 5.0


Commands = Sequence[profile_pb2.Command]
# How many commands ran, the reasons against the next, rewards, missed periods, and the state.
_Result = tuple[int, Sequence[common_pb2.Reason], float, int, str]


class Acting:
    def __init__(self, episode: Episode, recording: "Recording | None", period: float) -> None:
        """`period`, unless 0, is the least time from one command to the next."""
        self._episode = episode
        self._advance = (recording or episode).advance
        self._busy = False
        self._last: tuple[int, Commands, _Result] | None = None
        self._period = period
        self._turn = 0.0
        self._rejected: tuple[int, str] | None = None  # the step and the reason
        self._rejections, self._rejected_since = 0, 0.0

    def run(
        self, step: int, commands: Commands, reply: worker_pb2.TickResponse, for_run: bool
    ) -> Generator[float, None, int]:
        """Fills all of `reply` but its images, and returns how many commands ran."""
        episode = self._episode
        while self._busy:
            yield ON_CHANGE
        if step != episode.step or episode.ending:
            result = self._repeat(step, commands)
        elif episode.clock or self._period or len(commands) > 1:
            result = yield from self._in_turns(commands)
        else:  # nothing to wait for
            reasons, reward, _ = self._advance(commands[0])
            result = 0 if reasons else 1, reasons, reward, 0, episode.state_json
        ran, reasons, reward, missed, state_json = result
        if ran:
            self._last = step, commands, result
        observation = reply.observation
        episode.stamp(observation.header)
        observation.state_json = state_json
        if reasons:
            self._refuse_a_stuck_loop(reasons[0].message)
            reply.verdict = VERDICT_REJECTED
            reply.reasons.extend(reasons)
        else:
            reply.verdict = VERDICT_PASS
            reply.executed = True
        if missed:
            reply.missed_periods = missed
        if for_run:
            reply.reward = reward
        return ran

    def _refuse_a_stuck_loop(self, reason: str) -> None:
        if self._rejected != (rejected := (self._episode.step, reason)):
            self._rejected, self._rejections, self._rejected_since = rejected, 0, monotonic()
        self._rejections += 1
        if (
            self._rejections >= STUCK_REJECTIONS
            and monotonic() - self._rejected_since >= STUCK_SECONDS
        ):
            self._rejected = None
            raise LimitExceeded(
                f"{self._rejections:,} ticks in a row were rejected for one reason, "
                f"and none ran: {reason}"
            )

    def _in_turns(self, commands: Commands) -> Generator[float, None, _Result]:
        episode = self._episode
        ran, rewards, missed_periods = 0, 0.0, 0
        reasons: Sequence[common_pb2.Reason] = ()
        turn_ends = monotonic() + _TURN_SECONDS
        self._busy = True
        try:
            for command in commands:
                if episode.clock:
                    turn = episode.clock.next_turn()
                    while monotonic() < turn and not episode.ending:
                        yield turn
                elif self._period:
                    self._turn = max(self._turn + self._period, monotonic())
                    yield NOW  # lets a watcher in, however late this is
                    while monotonic() < self._turn and not episode.ending:
                        yield self._turn
                elif ran and monotonic() > turn_ends:
                    yield NOW
                    turn_ends = monotonic() + _TURN_SECONDS
                if episode.ending:
                    if not ran:
                        raise episode.ended()
                    break
                reasons, reward, missed = self._advance(command)
                if reasons:
                    break
                ran += 1
                rewards += reward
                missed_periods += missed
        finally:
            self._busy = False
        return ran, reasons, rewards, missed_periods, episode.state_json

    def _repeat(self, step: int, commands: Commands) -> _Result:
        episode, last = self._episode, self._last
        if last and last[0] == step and _bytes(last[1]) == _bytes(commands):
            return last[2]
        if episode.ending:
            raise episode.ended()
        raise StaleStep(
            f"the tick names step {step}, but the episode is at step {episode.step}; it did not run"
        )


def _bytes(commands: Commands) -> list[bytes]:
    """Compared as bytes, since a batch may end in a rejected NaN, which equals nothing."""
    return [command.SerializeToString(deterministic=True) for command in commands]
