"""The HTTP routes of `harness watch`."""

import dataclasses
import threading
from typing import Any

from harness_rpc.client import Env, Worker
from harness_rpc.errors import BadRequest, EpisodeEnded, HarnessError, StaleStep
from harness_rpc.kinds import KINDS
from harness_rpc.viewer.host import Host
from harness_rpc.viewer.live_feed import LiveFeed
from harness_rpc.viewer.values import as_text, outcome_rows, rows
from harness_rpc.viewer.web import RequestArguments, Routes
from harness_rpc.wire.outcome import verdict_of


class WatchRoutes:
    """Serves a worker's live feed and, if `playable`, takes a person's commands for it."""

    def __init__(self, source: Worker | Host, playable: bool, fps: float | None) -> None:
        self._playable, self._fps = playable, fps
        self._host = source if isinstance(source, Host) else None
        self._lock = threading.Lock()
        self._player_env: Env | None = None
        self._agent_env: Env | None = None  # its agent starts once a page is open
        self._begun: dict[str, Any] = {}  # the task, seed and result of the episode begun here
        self._feed: LiveFeed | None = None
        if not isinstance(source, Host):
            self._worker, self._feed = source, LiveFeed(source, fps)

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
            self._begun, self._player_env, self._agent_env = {}, None, None
            self._feed = LiveFeed(worker, self._fps)
            if host:
                env = host.session.reset(task, seed, real_time=True)
            else:
                env = worker.reset(task or None, seed, real_time=True)
            self._begun = {"episode": env.episode_id, "task": task, "seed": str(seed)}
            self._begun["by_agent"] = by_agent
            self._feed.own_episode = env.episode_id
            self._agent_env = env if by_agent else None

    def _start(self, _: RequestArguments) -> dict[str, Any]:
        assert self._feed
        profile, host = self._feed.profile, self._host
        return {
            "page": "live",
            "address": None if host else self._worker.address.partition("#")[0],
            "profile": profile,
            "profile_rows": rows(profile),
            "playable": self._playable,
            "agent": host and host.agent,
            "tasks": host.tasks if host else [],
        }

    def _live(self, query: RequestArguments) -> dict[str, Any]:
        with self._lock:  # wait while `begin` replaces the worker
            feed, agent_env, self._agent_env = self._feed, self._agent_env, None
            if agent_env and self._host:
                self._host.let_agent_play(agent_env, self._score)
        assert feed
        frame = feed.newer_than(query.number("serial", 0))
        return {"frame": frame if feed is self._feed else None, "begun": dict(self._begun)}

    def _reset(self, query: RequestArguments) -> None:
        self.begin(query.text("task", ""), query.number("seed", 0), bool(query.get("by_agent")))

    def _tick(self, query: RequestArguments) -> dict[str, Any]:
        """Acts only in the episode that the page shows."""
        with self._lock:
            episode, command = query.text("episode"), query.get("command")
            if self._player_env is None or self._player_env.episode_id != episode:
                self._player_env = self._worker.join()
            if (env := self._player_env).episode_id != episode:
                raise BadRequest("that episode is over")
            if self._host:
                self._host.stop_agent()
                self._begun["by_agent"], self._agent_env = False, None
            assert self._feed
            self._feed.own_episode = episode
            kind = KINDS[self._feed.profile["kind"]]
        if isinstance(command, dict):
            command = {key: value for key, value in command.items() if value is not None}
        try:
            try:
                result = env.tick(command)
            except StaleStep:  # somebody else has acted; the handle now knows the step
                result = env.tick(command)
        except EpisodeEnded:
            return {"ended": True}
        return {
            "command": command,
            "caption": kind.caption(command) if result.executed else as_text(command),
            "step": result.step,
            "ended": result.ended,
            "reasons": [(reason.check, reason.message) for reason in result.reasons],
        }

    def _finish(self, query: RequestArguments) -> None:
        """Scores an episode begun here. Another's is refused: an outcome can be claimed once."""
        with self._lock:
            if self._begun.get("episode") != query.text("episode"):
                raise BadRequest("only the page that began an episode may read its outcome")
            if self._host:
                self._host.stop_agent()
            self._score(None)

    def _score(self, agent_error: str | None) -> None:
        """The agent's thread calls this without the lock: whoever holds it stops the agent."""
        begun = self._begun
        try:
            outcome = self._worker.outcome()
            outcome = self._host.session.judge(outcome) if self._host else outcome
        except HarnessError as error:
            begun.update(verdict="worker_error", error=str(error))
            return
        verdict = "agent_error" if agent_error else verdict_of(outcome.success)
        shown = outcome_rows(dataclasses.asdict(outcome))
        begun.update(verdict=verdict, error=agent_error, reason=outcome.reason, outcome=shown)
