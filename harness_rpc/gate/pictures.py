"""Gets images from the worker and hands them to a connection."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from harness_rpc.errors import BadRequest, WorkerError
from harness_rpc.frames import Frame, as_frame, check_options, describe
from harness_rpc.gate.worker import HeldWorker
from harness_rpc.v1 import image_pb2, worker_pb2


class Outlet(Protocol):
    """How images leave on one connection."""

    def canvas(self, height: int, width: int) -> NDArray[np.uint8] | None:
        """Memory that the caller can read without a copy, if the connection has any."""

    def put(
        self, camera: str, frame: Frame, options: image_pb2.ImageOptions, image: image_pb2.Image
    ) -> None:
        """Fills `image`. The frame's pixels may change once this returns."""


class Pictures:
    def __init__(self, worker: HeldWorker) -> None:
        self._worker = worker
        self._canvases: dict[str, NDArray[np.uint8]] = {}
        self._outlet: Outlet | None = None  # whose canvases the worker gets now
        self._latest: dict[str, Frame] = {}  # by camera; only their sizes stay true
        self._checked: tuple[bytes | None, list[str] | None] = (None, None)
        self._moment: tuple[object, dict[str, Frame], Any] | None = None
        # A recording's, which is told what each `observe` gave.
        self.witness: Callable[[list[str] | None, dict[str, Frame], Any], None] | None = None

    def forget_moment(self) -> None:
        """Callers that are served together share one `observe`. This ends the sharing."""
        self._moment = self._outlet = None

    def forget_cameras(self) -> None:
        self._latest, self._checked, self._moment = {}, (None, None), None

    def check(self, options: image_pb2.ImageOptions, context: dict[str, Any]) -> list[str] | None:
        """Refuses bad options before anything acts. Gives the cameras asked for, None for all."""
        key = options.SerializeToString()
        if key == self._checked[0]:
            return self._checked[1]
        check_options(options)
        cameras = list(dict.fromkeys(options.cameras)) or None
        if cameras or options.HasField("crop"):
            if not self._latest or not self._latest.keys() >= set(cameras or ()):
                self.look(None, context, None)
            for camera in cameras or self._latest:
                if camera not in self._latest:
                    known = ", ".join(self._latest) or "none"
                    raise BadRequest(f"there is no camera {camera[:80]!r}; there are: {known}")
                describe(self._latest[camera], options, image_pb2.Image())
        self._checked = (key, cameras)
        return cameras

    def show(
        self,
        options: image_pb2.ImageOptions,
        cameras: list[str] | None,
        context: dict[str, Any],
        outlet: Outlet,
        observation: worker_pb2.Observation,
    ) -> None:
        frames, calibrations = self.look(cameras, context, outlet)
        for camera, frame in frames.items():
            image = observation.images.add()
            image.camera = camera
            if calibrations and camera in calibrations:
                calibrate(calibrations[camera], image)
            outlet.put(camera, frame, options, image)

    def look(
        self, cameras: list[str] | None, context: dict[str, Any], outlet: Outlet | None
    ) -> tuple[dict[str, Frame], Any]:
        """The frames and calibrations of this moment."""
        key = (context["step"], cameras, "streaming" in context)
        if self._moment and self._moment[0] == key:
            return self._moment[1:]

        self._outlet = outlet
        offered = {**context, "cameras": cameras, "canvas": self._canvas}
        seen = self._worker.call("observe", offered, table=True)
        images = seen.get("images")
        if type(images) is not dict and not isinstance(images, Mapping):
            raise WorkerError('observe() must return {"images": {camera: image}}')
        frames = {}
        for camera in cameras or images:
            if camera not in images:
                continue  # it has gone since; to ask for it must not make that a worker's error
            try:
                frames[str(camera)] = as_frame(images[camera])
            except ValueError as error:
                raise WorkerError(f"observe() gave an unusable {camera!r}: {error}") from error
        self._latest |= frames
        self._moment = (key, frames, seen.get("calibration"))
        if self.witness is not None:
            self.witness(cameras, frames, self._moment[2])
        return frames, self._moment[2]

    def _canvas(self, camera: str, height: int, width: int) -> NDArray[np.uint8]:
        if self._outlet and (shared := self._outlet.canvas(height, width)) is not None:
            return shared
        canvas = self._canvases.get(camera)
        if canvas is None or canvas.shape != (height, width, 3):
            canvas = self._canvases[camera] = np.zeros((height, width, 3), np.uint8)
        return canvas


def calibrate(calibration: Mapping[str, Any], image: image_pb2.Image) -> None:
    for name, side in (("intrinsics", 3), ("camera_to_world", 4)):
        try:
            matrix = np.asarray(calibration[name], float).reshape(side * side)
        except (KeyError, TypeError, ValueError):
            raise WorkerError(
                f"the calibration of {image.camera!r} needs {name}, a {side}x{side} matrix"
            ) from None
        getattr(image.calibration, name).extend(matrix.tolist())
