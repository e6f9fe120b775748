"""Runs an episode's ticks, each exactly once."""

import math
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from time import monotonic
from typing import TYPE_CHECKING

from harness_rpc.errors import StaleStep
from harness_rpc.gate.episode import Episode
from harness_rpc.v1 import common_pb2, profile_pb2, worker_pb2

if TYPE_CHECKING:
    from harness_rpc.gate.recording import Recording

# Yielded by a call that must wait: the time at which to ask it again. Any change asks it too.
NOW, ON_CHANGE = 0.0, math.inf
# A long batch lets other callers in this often.
_TURN_SECONDS = 0.01


@dataclass(slots=True)
class _Executed:
    step: int
    commands: Sequence[profile_pb2.Command]
    ran: int
    reasons: Sequence[common_pb2.Reason]
    reward: float
    missed: int
    state_json: str


class Acting:
    def __init__(self, episode: Episode, recording: "Recording | None") -> None:
        self._episode = episode
        self._advance = (recording or episode).advance
        self._busy = False
        self._last: _Executed | None = None
        self.period = 0.0  # if set, the least time from one command to the next
        self._turn = 0.0

    def run(
        self,
        step: int,
        commands: Sequence[profile_pb2.Command],
        reply: worker_pb2.TickResponse,
        for_run: bool,
    ) -> Generator[float, None, int]:
        """Fills all of `reply` but its pictures, and returns how many commands ran."""
        episode = self._episode
        while self._busy:
            yield ON_CHANGE
        if step == episode.step and not episode.ending:
            self._busy = True
            try:
                done = yield from self._execute(step, commands)
            finally:
                self._busy = False
            if done.ran:
                self._last = done
        else:
            done = self._repeat(step, commands)
        observation = reply.observation
        episode.stamp(observation.header)
        observation.state_json = done.state_json
        if done.reasons:
            reply.verdict = worker_pb2.VERDICT_REJECTED
            reply.reasons.extend(done.reasons)
        else:
            reply.verdict = worker_pb2.VERDICT_PASS
            reply.executed = True
        if done.missed:
            reply.missed_periods = done.missed
        if for_run:
            reply.reward = done.reward
        return done.ran

    def _execute(
        self, step: int, commands: Sequence[profile_pb2.Command]
    ) -> Generator[float, None, _Executed]:
        episode = self._episode
        ran, rewards, missed_periods = 0, 0.0, 0
        reasons: Sequence[common_pb2.Reason] = ()
        turn_ends = monotonic() + _TURN_SECONDS
        for command in commands:
            if episode.clock:
                turn = episode.clock.next_turn()
                while monotonic() < turn and not episode.ending:
                    yield turn
            elif self.period:
                self._turn = max(self._turn + self.period, monotonic())
                yield self._turn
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
        return _Executed(step, commands, ran, reasons, rewards, missed_periods, episode.state_json)

    def _repeat(self, step: int, commands: Sequence[profile_pb2.Command]) -> _Executed:
        episode, last = self._episode, self._last
        if last and last.step == step and _bytes(last.commands) == _bytes(commands):
            return last
        if episode.ending:
            raise episode.ended()
        raise StaleStep(
            f"the tick names step {step}, but the episode is at step {episode.step}; it did not run"
        )


def _bytes(commands: Sequence[profile_pb2.Command]) -> list[bytes]:
    """Compared as bytes, since a batch may end in a rejected NaN, which equals nothing."""
    return [command.SerializeToString(deterministic=True) for command in commands]
