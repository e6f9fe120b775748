"""What goes into an episode's record, and when. It runs on the owner thread.

A tick only leaves a note here. The note is written out, and the image taken, a little after the
reply has left, or else just before the world next moves.
"""

import math
import time
from collections.abc import Sequence
from time import monotonic
from typing import Any, NamedTuple

from harness_rpc.errors import HarnessError, WorkerError
from harness_rpc.frames import Frame
from harness_rpc.gate.episode import Episode
from harness_rpc.gate.listings import Listings
from harness_rpc.gate.pictures import Pictures, calibrate
from harness_rpc.kinds import kind_of
from harness_rpc.records.background import BackgroundWriter
from harness_rpc.records.writer import Event, RecordedImage
from harness_rpc.v1 import common_pb2, image_pb2, profile_pb2, record_pb2, worker_pb2
from harness_rpc.wire.free_form import valid_text

# The caller gets its reply in peace, and an `observe` that follows at once is shared.
_PAUSE_SECONDS = 0.001
# Between commands, a world that moves by itself is kept this often.
_BETWEEN_SECONDS = 0.5
# Rejected commands may take this much room, and this much more with each step.
REJECTION_BYTES, REJECTION_BYTES_PER_STEP = 1 << 20, 8 << 10
MAX_REJECTED_COMMAND_BYTES = 32 << 10
_FRAMING_BYTES = 256  # at most, of a message in the file and its indexes

Result = tuple[Sequence[common_pb2.Reason], float, int]


class _Note(NamedTuple):
    step: int
    command: profile_pb2.Command
    began: float
    ended: float
    result: Result
    error: str = ""


def describe_start(
    episode: Episode,
    profile: profile_pb2.Profile,
    task: str,
    seed: int,
    request: worker_pb2.ResetRequest | worker_pb2.RestoreRequest,
) -> record_pb2.RecordedStart:
    return record_pb2.RecordedStart(
        episode_id=episode.id,
        profile=profile,
        task=task,
        seed=seed,
        instruction=episode.instruction,
        step_limit=episode.step_limit,
        restored=isinstance(request, worker_pb2.RestoreRequest),
        first_step=episode.step,
        skip_images=request.record.skip_images,
    )


class Recording:
    def __init__(
        self, fd: int, episode: Episode, pictures: Pictures, start: record_pb2.RecordedStart
    ) -> None:
        self.scribe = BackgroundWriter(fd)
        self._episode, self._pictures = episode, pictures
        self._moves = bool(episode.clock) or kind_of(start.profile).live
        self._epoch = time.time() - monotonic()  # so that a record's times never run backwards
        self._last_command = self._last_moment = now = monotonic()
        self._due = now + _PAUSE_SECONDS
        self._note: _Note | None = None
        self._owed = True  # the present moment must be kept
        self._cameras: set[str] = set()
        self._seen: tuple[dict[str, Frame], Any] | None = None  # good until the world moves
        self._held: Event | None = None  # the last moment shown, kept if a command follows it
        self._allowance = REJECTION_BYTES
        self._omitted = 0
        self.listings = Listings()
        self._finished = False
        self._skip_images = start.skip_images
        if not start.skip_images:
            pictures.witness = self._witness
        self.scribe.put(self._event(episode.step, now, start))

    def advance(self, command: profile_pb2.Command) -> Result:
        """Stands in for `Episode.advance`."""
        if self._due != math.inf:
            self.settle()
        step, began = self._episode.step, monotonic()
        try:
            result = self._episode.advance(command)
        except WorkerError as error:
            self._note = _Note(step, command, began, monotonic(), ((), 0.0, 0), str(error))
            raise
        else:
            self._note = _Note(step, command, began, monotonic(), result)
            self._owed = not result[0]
            return result
        finally:
            self._seen, self._due = None, monotonic() + _PAUSE_SECONDS

    def coast(self) -> None:
        """Stands in for `Episode.coast`."""
        self.settle()
        self._episode.coast()
        now = monotonic()
        if self._episode.ending or now - self._last_moment >= _BETWEEN_SECONDS:
            self._owed, self._due = True, now + _PAUSE_SECONDS

    def keep_time(self) -> float:
        """Gives the time at which to call again."""
        if monotonic() >= self._due:
            self.settle()
        return self._due

    def settle(self) -> None:
        """Hands the scribe all that has happened so far."""
        note, seen, owed = self._note, self._seen, self._owed
        self._note, self._seen, self._owed, self._due = None, None, False, math.inf
        if self.scribe.fault:
            return
        if note:
            self._keep_command(note)
        if owed or (seen and monotonic() - self._last_moment >= _BETWEEN_SECONDS):
            if seen:
                self._held = None  # a caller has been shown a later one
            self._keep_held()
            self.scribe.put(self._moment(seen))
            self._last_moment = monotonic()
        elif seen:
            self._held = self._moment(seen)

    def finish(self) -> None:
        """Call after `settle` and the episode's end. Returns when the file is whole."""
        if self._finished:
            return
        self._finished, episode = True, self._episode
        if self._moves and not episode.fault:
            self._owed = True
            self.settle()
        self._pictures.witness = None
        self._keep_held()
        end = record_pb2.RecordedEnd(
            outcome=episode.score, error=valid_text(episode.fault), omitted_rejections=self._omitted
        )
        episode.stamp(end.header)
        self.scribe.put(self._event(episode.step, monotonic(), end))
        self.scribe.close()

    def _witness(self, cameras: list[str] | None, frames: dict[str, Frame], extra: Any) -> None:
        """The worker was observed for a caller, which may have changed the pixels seen before."""
        whole = cameras is None or (self._cameras and self._cameras <= frames.keys())
        self._seen = (frames, extra) if whole and (self._owed or self._moves) else None
        if self._seen:
            self._due = min(self._due, monotonic() + _PAUSE_SECONDS)

    def _keep_command(self, note: _Note) -> None:
        reasons, reward, missed = note.result
        idle, self._last_command = note.began - self._last_command, note.ended
        if reasons and self._allowance <= 0:
            self._omitted += 1
            return
        kept = record_pb2.RecordedCommand(
            step=note.step,
            reasons=reasons,
            reward=reward,
            missed_periods=missed,
            tick_microseconds=round((note.ended - note.began) * 1e6),
            idle_microseconds=round(idle * 1e6),
            error=valid_text(note.error),
            omitted_rejections=self._omitted,
            target=self.listings.target_of(note.command, note.step),
        )
        self._omitted = 0
        if reasons and (size := note.command.ByteSize()) > MAX_REJECTED_COMMAND_BYTES:
            kept.omitted_bytes = size
        else:
            kept.command.CopyFrom(note.command)
        if reasons:
            kept.verdict = worker_pb2.VERDICT_REJECTED
            self._allowance -= kept.ByteSize() + _FRAMING_BYTES
        else:
            if not note.error:
                kept.verdict = worker_pb2.VERDICT_PASS
            self._allowance = max(self._allowance, 0) + REJECTION_BYTES_PER_STEP
            self._keep_held()
        self.scribe.put(self._event(note.step, note.began, kept))

    def _keep_held(self) -> None:
        held, self._held = self._held, None
        if held:
            self.scribe.put(held)

    def _moment(self, seen: tuple[dict[str, Frame], Any] | None) -> Event:
        episode = self._episode
        moment = record_pb2.RecordedMoment(state_json=episode.state_json)
        episode.stamp(moment.header)
        now, pictures = monotonic(), []
        try:
            frames, calibrations = seen or self._look()
            for camera, frame in frames.items():
                image = image_pb2.Image(camera=valid_text(camera))
                if calibrations and camera in calibrations:
                    calibrate(calibrations[camera], image)
                pictures.append(RecordedImage(frame.copy(), image))
            self._cameras = set(frames)
        except Exception as error:
            # Nobody asked for this image, so its failure must not end the episode.
            cause = str(error) if isinstance(error, HarnessError) else repr(error)
            moment.image_error = valid_text(cause)
        return self._event(episode.step, now, moment, tuple(pictures))

    def _look(self) -> tuple[dict[str, Frame], Any]:
        if self._skip_images:
            return {}, None
        pictures = self._pictures
        pictures.witness = None
        try:
            pictures.forget_moment()
            return pictures.look(None, self._episode.context, None)
        finally:
            pictures.forget_moment()
            pictures.witness = self._witness

    def _event(
        self, step: int, when: float, message: Any, pictures: tuple[RecordedImage, ...] = ()
    ) -> Event:
        return Event(step, round((self._epoch + when) * 1e9), message, pictures)
