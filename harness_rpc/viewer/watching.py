"""What `harness watch` answers: a worker's stream and, where allowed, a person's commands."""

import dataclasses
import threading
from typing import Any

from harness_rpc.client import Env, Worker
from harness_rpc.errors import BadRequest, EpisodeEnded, HarnessError, StaleStep
from harness_rpc.replay.captions import caption
from harness_rpc.viewer.host import Host
from harness_rpc.viewer.stream import Stream
from harness_rpc.viewer.values import as_text, outcome_rows, rows
from harness_rpc.viewer.web import Arguments, Routes


class Watching:
    """Of a worker that somebody else runs, or of a `Host`'s. Without `playable` it only reads."""

    def __init__(self, source: Worker | Host, playable: bool, fps: float | None) -> None:
        self._playable, self._fps = playable, fps
        self._host = source if isinstance(source, Host) else None
        self._lock = threading.Lock()
        self._hands: Env | None = None
        self._waiting: Env | None = None  # the agent begins once a page is there to see it
        self._begun: dict[str, Any] = {}  # of an episode that this page began
        self._stream: Stream | None = None
        if not isinstance(source, Host):
            self._worker, self._stream = source, Stream(source, fps)

    def routes(self) -> Routes:
        reading: Routes = {"GET start": self._start, "GET live": self._live}
        acting: Routes = {
            "POST reset": self._reset,
            "POST tick": self._tick,
            "POST finish": self._finish,
        }
        return {**reading, **acting} if self._playable else reading

    def begin(self, task: str, seed: int, by_agent: bool) -> None:
        if by_agent and not (self._host and self._host.agent):
            raise BadRequest("there is no agent here to play")
        with self._lock:
            host = self._host
            worker = self._worker = host.worker_for(task) if host else self._worker
            self._begun, self._hands, self._waiting = {}, None, None
            self._stream = Stream(worker, self._fps)
            if host:
                env = host.reset(worker, task, seed)
            else:
                env = worker.reset(task or None, seed, real_time=True)
            self._begun = {"episode": env.episode_id, "task": task, "seed": str(seed)}
            self._begun["by_agent"] = by_agent
            self._stream.own_episode = env.episode_id
            self._waiting = env if by_agent else None

    def _start(self, _: Arguments) -> dict[str, Any]:
        assert self._stream
        profile, host = self._stream.profile, self._host
        return {
            "page": "live",
            "address": None if host else self._worker.address.partition("#")[0],
            "profile": profile,
            "profile_rows": rows(profile),
            "playable": self._playable,
            "agent": host and host.agent,
            "tasks": host.tasks if host else [],
        }

    def _live(self, given: Arguments) -> dict[str, Any]:
        with self._lock:  # not the worker that a new episode is replacing
            stream, waiting, self._waiting = self._stream, self._waiting, None
            if waiting and self._host:
                self._host.let_agent_play(waiting, self._score)
        assert stream
        frame = stream.newer_than(given.number("serial", 0))
        return {"frame": frame if stream is self._stream else None, "begun": dict(self._begun)}

    def _reset(self, given: Arguments) -> None:
        self.begin(given.text("task", ""), given.number("seed", 0), bool(given.get("by_agent")))

    def _tick(self, given: Arguments) -> dict[str, Any]:
        """Acts only in the episode that the page shows."""
        with self._lock:
            episode, command = given.text("episode"), given.get("command")
            if self._hands is None or self._hands.episode_id != episode:
                self._hands = self._worker.join()
            if (hands := self._hands).episode_id != episode:
                raise BadRequest("that episode is over")
            if self._host:
                self._host.stop_agent()
                self._begun["by_agent"], self._waiting = False, None
            assert self._stream
            self._stream.own_episode = episode
        if isinstance(command, dict):
            command = {key: value for key, value in command.items() if value is not None}
        try:
            try:
                result = hands.tick(command)
            except StaleStep:  # somebody else has acted; the handle now knows the step
                result = hands.tick(command)
        except EpisodeEnded:
            return {"ended": True}
        return {
            "command": command,
            "caption": caption(command) if result.executed else as_text(command),
            "step": result.step,
            "ended": result.ended,
            "reasons": [(reason.check, reason.message) for reason in result.reasons],
        }

    def _finish(self, given: Arguments) -> None:
        """An outcome can be claimed once, so that of somebody else's episode is left to them."""
        with self._lock:
            if self._begun.get("episode") != given.text("episode"):
                raise BadRequest("only who began an episode may read its outcome")
            if self._host:
                self._host.stop_agent()
            self._score(None)

    def _score(self, agent_error: str | None) -> None:
        """The agent's thread calls it without the lock, whose holder stops the agent first."""
        begun = self._begun
        try:
            outcome = self._worker.outcome()
            outcome = self._host.judge(begun["task"], outcome) if self._host else outcome
        except HarnessError as error:
            begun.update(verdict="worker_error", error=str(error))
            return
        verdict = "agent_error" if agent_error else "passed" if outcome.success else "failed"
        shown = outcome_rows(dataclasses.asdict(outcome))
        begun.update(verdict=verdict, error=agent_error, reason=outcome.reason, outcome=shown)
