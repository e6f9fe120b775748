"""The calls that belong to the run: they start episodes, save them and read their scores."""

import secrets
from collections.abc import Mapping
from contextlib import suppress
from copy import deepcopy
from hmac import compare_digest
from typing import TYPE_CHECKING, Any, NamedTuple

from harness_rpc.errors import (
    BadRequest,
    OutcomeClaimed,
    PermissionDenied,
    Unsupported,
    WorkerError,
    WrongEpisode,
)
from harness_rpc.frames import check_options
from harness_rpc.gate.acting import Acting
from harness_rpc.gate.episode import Episode, Progress
from harness_rpc.gate.pictures import Outlet, Pictures
from harness_rpc.gate.record_files import RecordFiles
from harness_rpc.gate.worker import HeldWorker
from harness_rpc.v1 import common_pb2, profile_pb2, worker_pb2
from harness_rpc.wire import free_form

if TYPE_CHECKING:
    from harness_rpc.gate.recording import Recording

MAX_SNAPSHOTS = 256
_NO_SNAPSHOTS = "this worker has no snapshot and restore"


class _Origin(NamedTuple):
    """What the reset asked for, which holds for its snapshots too."""

    task: str = ""
    seed: int = 0
    parameters_json: str = ""
    real_time: bool = False


class _Claim(NamedTuple):
    claim_id: str
    token: str
    workers_token: object


def _parameters(text: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(parameters := free_form.loads(text), dict):
            return parameters
    raise BadRequest("parameters_json must hold a JSON object")


class RunCalls:
    acting: Acting

    def __init__(
        self,
        worker: HeldWorker,
        profile: profile_pb2.Profile,
        pictures: Pictures,
        files: RecordFiles,
    ) -> None:
        self._worker = worker
        self._profile = profile
        self._pictures = pictures
        self._files = files
        self.episode: Episode | None = None
        self.recording: Recording | None = None
        self._origin = _Origin()
        self._claim: _Claim | None = None
        self._snapshots: dict[str, tuple[object, Progress, _Origin]] = {}

    def current(self, episode_id: str) -> Episode:
        episode = self.episode
        if episode is None:
            raise WrongEpisode("there is no episode: the run must call reset first")
        if episode_id != episode.id and episode_id:
            raise WrongEpisode(f"episode {episode_id[:40]} is not the current one")
        return episode

    def abandon(self) -> None:
        self._finish()
        self._files.receive()
        self.episode = self._claim = self.recording = None
        self._pictures.forget_cameras()

    def reset(self, request: worker_pb2.ResetRequest, reply: Any, _: bool, outlet: Outlet) -> None:
        check_options(request.images)
        task: dict[str, Any] = {"task": request.task} if request.task else {}
        if request.parameters_json:
            task["parameters"] = _parameters(request.parameters_json)
        self.abandon()
        limits = filter(None, (self._profile.step_limit, request.step_limit))
        episode = Episode(self._worker, self._profile, min(limits, default=0))
        result = episode.call("reset", seed=request.seed, **task)
        if isinstance(result, Mapping):
            episode.instruction = free_form.valid_text(str(result.get("instruction") or ""))
        episode.begin()
        self._origin = _Origin(
            request.task, request.seed, request.parameters_json, request.real_time
        )
        self._open(episode, request, reply.episode, outlet)

    def snapshot(self, request: worker_pb2.SnapshotRequest, reply: Any, *_: Any) -> None:
        if not self._worker.answers("restore"):
            raise Unsupported(_NO_SNAPSHOTS)
        episode = self.current(request.episode_id)
        progress = episode.progress()
        reply.snapshot_id = secrets.token_hex(8)
        # Copied both ways, so that a worker may hand over its live objects.
        saved = deepcopy(self._workers_snapshot(episode))
        self._snapshots[reply.snapshot_id] = (saved, progress, self._origin)
        if len(self._snapshots) > MAX_SNAPSHOTS:
            del self._snapshots[next(iter(self._snapshots))]
        episode.stamp(reply.header)

    def restore(
        self, request: worker_pb2.RestoreRequest, reply: Any, _: bool, outlet: Outlet
    ) -> None:
        if not self._worker.answers("restore"):
            raise Unsupported(_NO_SNAPSHOTS)
        check_options(request.images)
        if request.snapshot_id not in self._snapshots:
            raise BadRequest(f"no such snapshot among the {MAX_SNAPSHOTS} that this worker keeps")
        # Moved to the back, so that one in use is the last to go.
        saved, progress, self._origin = self._snapshots.pop(request.snapshot_id)
        self._snapshots[request.snapshot_id] = (saved, progress, self._origin)
        self.abandon()
        episode = Episode(self._worker, self._profile, 0)
        episode.call("restore", snapshot=deepcopy(saved), step=progress.step)
        episode.begin(progress)
        self._open(episode, request, reply.episode, outlet)

    def claim_outcome(self, request: worker_pb2.ClaimOutcomeRequest, reply: Any, *_: Any) -> None:
        episode = self.current(request.episode_id)
        if self._claim is None:
            token = secrets.token_urlsafe(24)
            self._claim = _Claim(request.claim_id, token, self._workers_token(episode) or token)
        elif not request.claim_id or request.claim_id != self._claim.claim_id:
            raise OutcomeClaimed("the outcome of this episode was claimed before")
        reply.token = self._claim.token

    def outcome(self, request: worker_pb2.OutcomeRequest, reply: Any, *_: Any) -> None:
        episode, claim = self.current(""), self._claim
        if claim is None or not compare_digest(request.token.encode(), claim.token.encode()):
            raise PermissionDenied("outcome needs the token from this episode's claim_outcome")
        if self.recording:
            self.recording.settle()
        reply.CopyFrom(episode.outcome(claim.workers_token))

    def read_record(self, request: worker_pb2.ReadRecordRequest, reply: Any, *_: Any) -> None:
        self.current(request.episode_id)
        if self.recording is None:
            raise BadRequest("this episode has no record: its reset did not ask for one")
        if request.finish:
            self._finish()
        reply.error = self.recording.scribe.fault
        self._files.read(request.offset, reply)

    def _finish(self) -> None:
        if self.recording:
            self.recording.settle()
        if self.episode:
            self.episode.end(common_pb2.ENDING_OUTCOME_READ)
        if self.recording:
            self.recording.finish()

    def _workers_snapshot(self, episode: Episode) -> object:
        if "snapshot" in self._profile.calls:
            return episode.call("snapshot")
        # A `call` method may answer it without saying so, or fail or stay silent at a strange name.
        try:
            saved = episode.call("snapshot")
        except (WorkerError, BadRequest) as error:
            raise Unsupported(f"{_NO_SNAPSHOTS}: {error}") from None
        if saved is None:
            raise Unsupported(_NO_SNAPSHOTS)
        return saved

    def _workers_token(self, episode: Episode) -> object:
        """A worker may guard its outcome with a token of its own."""
        try:
            claim = episode.call("claim_outcome")
        except Unsupported:
            return None
        except (WorkerError, BadRequest):
            if "claim_outcome" in self._worker.own:
                raise
            return None  # its `call` does not know this optional name
        return claim.get("token") if isinstance(claim, Mapping) else claim

    def _open(
        self,
        episode: Episode,
        request: worker_pb2.ResetRequest | worker_pb2.RestoreRequest,
        reply: worker_pb2.Episode,
        outlet: Outlet,
    ) -> None:
        origin = self._origin
        if request.HasField("record"):
            from harness_rpc.gate.recording import Recording, describe_start

            start = describe_start(episode, self._profile, origin.task, origin.seed, request)
            start.parameters_json = origin.parameters_json
            fd = self._files.open(request.record)
            self.recording = Recording(fd, episode, self._pictures, start)
        period = 1 / self._profile.control_hz if origin.real_time else 0.0
        self.episode, self.acting = episode, Acting(episode, self.recording, period)
        reply.instruction = episode.instruction
        reply.agent_token = episode.agent_token.decode()
        episode.describe(reply.observation)
        if not request.skip_images:
            cameras = self._pictures.check(request.images, episode.context)
            self._pictures.show(request.images, cameras, episode.context, outlet, reply.observation)
