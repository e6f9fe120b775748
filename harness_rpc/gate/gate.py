"""For each call: authorise, match the episode, then check, call the worker and encode."""

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from time import monotonic
from typing import Any

from harness_rpc.errors import (
    BadRequest,
    HarnessError,
    LimitExceeded,
    Unsupported,
    WorkerError,
    WrongEpisode,
)
from harness_rpc.gate import access
from harness_rpc.gate.acting import ON_CHANGE
from harness_rpc.gate.pictures import Outlet, Pictures
from harness_rpc.gate.record_files import RecordFiles
from harness_rpc.gate.run_calls import RunCalls
from harness_rpc.gate.worker import HeldWorker
from harness_rpc.kinds import KINDS, build_profile, kind_of
from harness_rpc.v1 import common_pb2, profile_pb2, worker_pb2
from harness_rpc.wire import failures
from harness_rpc.wire.rpcs import MAX_BATCH, RPCS, Rpc

Waiting = Iterator[float]
Handler = Callable[[Any, Any, bool, Outlet], Waiting | None]

# How often a watcher is shown a screen that changes without ticks and has no clock.
_LIVE_FRAME_SECONDS = 1 / 30


class Gate:
    """Only `authorise`, `explain` and `identity` may be used from outside the owner thread."""

    def __init__(
        self, worker: HeldWorker, embodiment: Path | None, run_token: bytes, files: RecordFiles
    ) -> None:
        self._run_token = run_token
        facts = dict(worker.call("profile", {}, table=True))
        self.needs_token = bool(facts.pop("needs_token", False))
        kind_calls = dict.fromkeys(name for kind in KINDS.values() for name in kind.calls)
        offered = worker.optional_calls(kind_calls, facts.pop("calls", None))
        profile = build_profile(facts, embodiment, offered)
        self._kind = kind_of(profile)
        profile.calls[:] = [n for n in offered if n in self._kind.calls or n not in kind_calls]
        self.identity = worker_pb2.ProfileResponse(profile=profile)
        self._profile = profile
        self._pictures = Pictures(worker)
        self._run = RunCalls(worker, profile, self._pictures, files)
        self._driver: Outlet | None = None  # the connection that acted last

        acting: dict[str, Handler] = {"tick": self._tick, "ticks": self._ticks}
        access.check_declarations(RPCS.values(), shielded={*acting, "control"})
        self._handlers: dict[str, Handler] = {
            **acting,
            "profile": lambda request, reply, *_: reply.CopyFrom(self.identity),
            "state": self._state,
            "observe": self._observe,
            "reset": self._run.reset,
            "restore": self._run.restore,
            "snapshot": self._run.snapshot,
            "claim_outcome": self._run.claim_outcome,
            "outcome": self._run.outcome,
            "read_record": self._run.read_record,
            **{name: partial(self._kind_call, name) for name in kind_calls},
        }

    def authorise(self, rpc: Rpc, token: bytes) -> bool:
        episode = self._run.episode
        agent_token = episode.agent_token if episode else None
        return access.authorise(rpc, token, self._run_token, agent_token)

    def handle(
        self, rpc: Rpc, token: bytes, request: Any, reply: Any, outlet: Outlet
    ) -> Waiting | None:
        """Fills `reply`. A call that may have to wait is returned, to be iterated to its end."""
        return self._handlers[rpc.name](request, reply, self.authorise(rpc, token), outlet)

    def explain(self, error: HarnessError, token: bytes) -> common_pb2.Error:
        """The error as this caller may see it. A worker's own words could hold the score."""
        episode = self._run.episode
        try:
            for_run = self.authorise(RPCS["state"], token)
        except HarnessError:
            for_run, episode = False, None
        if isinstance(error, WorkerError) and not for_run:
            with suppress(OSError):
                print(f"harness: {error}", file=sys.stderr)
            error = WorkerError("the worker failed; its log gives the cause")
        message = failures.to_message(error)
        if episode:
            episode.stamp(message.header)
        return message

    def keep_time(self) -> float:
        """Moves on a world that runs in real time. Gives the time at which to call again."""
        self._pictures.forget_moment()
        episode, recording = self._run.episode, self._run.recording
        due = math.inf if recording is None else recording.keep_time()
        if episode is None or episode.clock is None or episode.ending:
            return due
        if monotonic() < episode.clock.lapses_at():
            return min(due, episode.clock.lapses_at())
        (recording or episode).coast()
        return 0.0

    def moment(self) -> object:
        """Changes whenever a waiting call may be able to go on."""
        episode = self._run.episode
        return episode and (episode.id, episode.frame, episode.ending)

    def hang_up(self, outlet: Outlet) -> None:
        if outlet is self._driver:
            self._driver = None
            if self._run.episode:
                self._run.episode.release()

    def close(self) -> None:
        self._run.abandon()

    def _state(self, request: worker_pb2.StateRequest, reply: Any, *_: Any) -> None:
        episode = self._run.current(request.episode_id)
        episode.refresh()
        episode.describe(reply.observation)
        reply.instruction = episode.instruction

    def _observe(
        self, request: worker_pb2.ObserveRequest, reply: Any, for_run: bool, outlet: Outlet
    ) -> Waiting:
        episode = self._run.current(request.episode_id)
        cameras = self._pictures.check(request.images, episode.context)
        if request.HasField("after_frame"):
            while episode.frame <= request.after_frame and not episode.ending:
                if episode.clock or not self._kind.live:
                    yield ON_CHANGE
                elif monotonic() < (due := episode.frame_time + _LIVE_FRAME_SECONDS):
                    yield due
                else:
                    episode.new_frame()
            self._run.current(episode.id)
            reply.observation.dropped = max(0, episode.frame - request.after_frame - 1)
        episode.refresh()
        episode.describe(reply.observation)
        context = episode.context
        if self._kind.live and request.HasField("after_frame") and not episode.ending:
            context = {**context, "streaming": True}
        self._pictures.show(request.images, cameras, context, outlet, reply.observation)

    def _tick(
        self, request: worker_pb2.TickRequest, reply: Any, for_run: bool, outlet: Outlet
    ) -> Waiting:
        return self._act(request, (request.command,), reply, None, for_run, outlet)

    def _ticks(
        self, request: worker_pb2.TicksRequest, reply: Any, for_run: bool, outlet: Outlet
    ) -> Waiting:
        count = len(request.commands)
        if not count:
            raise BadRequest("ticks needs at least one command")
        if count > MAX_BATCH:
            raise LimitExceeded(f"ticks got {count} commands; the limit is {MAX_BATCH}")
        return self._act(request, request.commands, reply.last, reply, for_run, outlet)

    def _act(
        self,
        request: worker_pb2.TickRequest | worker_pb2.TicksRequest,
        commands: Sequence[profile_pb2.Command],
        reply: worker_pb2.TickResponse,
        batch: worker_pb2.TicksResponse | None,
        for_run: bool,
        outlet: Outlet,
    ) -> Waiting:
        episode_id = request.episode_id
        episode = self._run.current(episode_id)
        if not episode_id:
            raise WrongEpisode("a tick must name its episode")
        if wants_images := request.HasField("images"):
            options = request.images
            cameras = self._pictures.check(options, episode.context)
        ran = yield from self._run.acting.run(request.step, commands, reply, for_run)
        if ran:
            self._driver = outlet
        if batch is not None:
            batch.count = ran
        if wants_images:
            if self._run.episode is not episode:
                raise WrongEpisode("the run started another episode during the tick")
            try:
                self._pictures.show(options, cameras, episode.context, outlet, reply.observation)
            except WorkerError as error:
                raise episode.fail(error) from error

    def _kind_call(self, name: str, request: Any, reply: Any, *_: Any) -> None:
        if name not in self._profile.calls:
            raise Unsupported(f"this {self._kind.name} worker has no {name}")
        episode = self._run.current(request.episode_id)
        call = self._kind.calls[name]
        result = episode.call(name, **call.arguments(request, self._profile))
        episode.stamp(reply.header)
        try:
            call.fill(result, reply)
        except ValueError as error:
            raise WorkerError(f"{name}() returned what can't be sent: {error}") from error
        if name == "elements" and self._run.recording:
            self._run.recording.listings.add(reply)
