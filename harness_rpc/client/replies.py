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


class View:
    """One moment of an episode. Its arrays are read-only, and never change."""

    step: int
    # "terminated", "step_limit", "outcome_read" or "worker_error"; None while it goes on.
    ending: str | None
    # By camera: an array, or an `EncodedImage` where PNG or JPEG was asked for.
    images: dict[str, Any]

    def __init__(self, reply: Any, decode: Decode) -> None:
        """`reply` is any that has an observation. What few agents read is left in it till asked."""
        self._reply = reply
        self._observation = observation = reply.observation
        header = observation.header
        self.step = header.step
        self.ending = ENDINGS.get(header.ending)
        self.images = images = {}
        for image in observation.images[:]:  # a slice is quicker to go through
            images[image.camera] = decode(image)

    @property
    def frame(self) -> int:
        """Rises with each step and, in a world that moves by itself, with each period."""
        return int(self._observation.header.frame)

    @property
    def dropped(self) -> int:
        """From `frames`: how many frames were left out before this one."""
        return int(self._observation.dropped)

    @property
    def ended(self) -> bool:
        return self.ending is not None

    @cached_property
    def state(self) -> dict[str, Any]:
        """The environment's own state, with `step` and `ended`."""
        return {
            **free_form.loads(self._observation.state_json),
            "step": self.step,
            "ended": self.ended,
        }

    @cached_property
    def placement(self) -> dict[str, Placement]:
        """By camera: where the image lies in its source, and at what scale."""
        return {image.camera: Placement.of(image) for image in self._observation.images}

    @cached_property
    def calibration(self) -> dict[str, Calibration]:
        images = self._observation.images
        return {
            each.camera: Calibration.of(each) for each in images if each.HasField("calibration")
        }

    def __repr__(self) -> str:
        return f"View(step={self.step}, ending={self.ending!r}, images={list(self.images)})"


class TickResult(View):
    """A tick's verdict, and the moment after it. A rejection is a value, not an error."""

    _reply: worker_pb2.TickResponse
    _count: int | None = None

    @classmethod
    def of_batch(cls, reply: worker_pb2.TicksResponse, decode: Decode) -> "TickResult":
        result = cls(reply.last, decode)
        result._count = reply.count
        return result

    @property
    def executed(self) -> bool:
        return self._reply.executed

    @property
    def reasons(self) -> list[Reason]:
        return [Reason.from_message(reason) for reason in self._reply.reasons]

    @property
    def count(self) -> int:
        """How many commands ran. After `ticks`, the rest describes the last one that was tried."""
        return int(self.executed) if self._count is None else self._count

    @property
    def missed_periods(self) -> int:
        """In real time: how many periods went by without a command before this one."""
        return self._reply.missed_periods

    @property
    def reward(self) -> float | None:
        """Only on a handle that the run made with `rewards=True`."""
        return self._reply.reward if self._reply.HasField("reward") else None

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
