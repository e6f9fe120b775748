"""What the calls give back."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

from harness_rpc.frames import Calibration, Placement
from harness_rpc.kinds import Reason
from harness_rpc.v1 import image_pb2, worker_pb2
from harness_rpc.wire import free_form
from harness_rpc.wire.outcome import ENDINGS

Decode = Callable[[image_pb2.Image], Any]

_WHOLE = Placement()


class View:
    """One moment of an episode. Its arrays are read-only, and never change."""

    step: int
    frame: int
    # "terminated", "step_limit", "outcome_read" or "worker_error"; None while it goes on.
    ending: str | None
    # By camera: an array, or an `EncodedImage` where PNG or JPEG was asked for.
    images: dict[str, Any]
    # From `frames`: how many frames were left out before this one.
    dropped = 0

    def __init__(self, observation: worker_pb2.Observation, decode: Decode) -> None:
        header = observation.header
        self.step = header.step
        self.frame = header.frame
        self.ending = ENDINGS.get(header.ending)
        self._state_json = observation.state_json
        self.images = images = {}
        for image in observation.images[:]:  # a slice is quicker to go through
            camera = image.camera
            images[camera] = decode(image)
            if image.HasField("placement"):
                self._placed[camera] = Placement.of(image)
            if image.HasField("calibration"):
                self.calibration[camera] = Calibration.of(image)

    @property
    def ended(self) -> bool:
        return self.ending is not None

    @cached_property
    def state(self) -> dict[str, Any]:
        """The environment's own state, with `step` and `ended`."""
        return {**free_form.loads(self._state_json), "step": self.step, "ended": self.ended}

    @cached_property
    def placement(self) -> dict[str, Placement]:
        """By camera: where the picture lies in its source, and at what scale."""
        return {camera: self._placed.get(camera, _WHOLE) for camera in self.images}

    @cached_property
    def calibration(self) -> dict[str, Calibration]:
        return {}

    @cached_property
    def _placed(self) -> dict[str, Placement]:
        return {}

    def __repr__(self) -> str:
        return f"View(step={self.step}, ending={self.ending!r}, images={list(self.images)})"


class TickResult(View):
    """A tick's verdict, and the moment after it. A rejection is a value, not an error."""

    executed: bool
    reasons: list[Reason]
    # How many commands ran. After `ticks`, the rest describes the last one that was tried.
    count: int
    # By the clock: how many periods went by without a command before this one.
    missed_periods: int
    # Only on a handle that the run made with `rewards=True`.
    reward: float | None

    def __init__(self, reply: worker_pb2.TickResponse, decode: Decode) -> None:
        View.__init__(self, reply.observation, decode)
        self.executed = executed = reply.executed
        self.count = 1 if executed else 0
        self.reasons = [] if executed else [Reason.from_message(r) for r in reply.reasons]
        self.missed_periods = reply.missed_periods
        self.reward = reply.reward if reply.HasField("reward") else None

    @property
    def verdict(self) -> str:
        return "pass" if self.executed else "rejected"

    def __repr__(self) -> str:
        verdict = "executed" if self.executed else f"rejected: {'; '.join(map(str, self.reasons))}"
        return f"TickResult(step={self.step}, ending={self.ending!r}, {verdict})"


class Snapshot(NamedTuple):
    """Names a saved moment inside the worker that took it."""

    id: str
    step: int
