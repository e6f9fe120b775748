"""Gets images from the worker and hands them to a connection."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

import numpy as np

from harness_rpc.errors import BadRequest, WorkerError
from harness_rpc.frames import Frame, Pixels, as_frame, check_options, describe
from harness_rpc.gate.returns import check_spelling
from harness_rpc.gate.worker import Arguments, WorkerAdapter
from harness_rpc.v1 import image_pb2, profile_pb2, worker_pb2

Cameras = list[str] | None  # None means all of them
# What one `observe` of the worker gave: the frames and any calibrations, both by camera.
Capture = tuple[dict[str, Frame], Mapping[str, Mapping[str, Any]] | None]


class FrameSink(Protocol):
    """Where one connection's frames go: into shared memory, or encoded into the reply."""

    def canvas(self, height: int, width: int) -> Pixels | None:
        """Shared memory for the worker to draw into, if the connection has any."""

    def put_frame(
        self, camera: str, frame: Frame, options: image_pb2.ImageOptions, image: image_pb2.Image
    ) -> None:
        """Fills `image`. The frame's pixels may change once this returns."""


class ImageSource:
    """Calls the worker's `observe`. Calls served in one pass of the loop share the result."""

    def __init__(self, worker: WorkerAdapter, profile: profile_pb2.Profile) -> None:
        self._worker = worker
        sizes = {
            "screen": profile.screen,
            **{c.name: c.size for c in profile.cameras if c.size.width},
        }
        self._sizes = {name: (s.width, s.height) for name, s in sizes.items() if s.width}
        # If the profile lists no cameras, a worker's only image is its screen, under any name.
        self._only_image_size = None if profile.cameras else self._sizes.get("screen")
        self._canvases: dict[str, Pixels] = {}  # for connections without shared memory
        self._sink: FrameSink | None = None  # whose shared memory the worker draws into now
        self._last_frames: dict[str, Frame] = {}  # kept for their sizes; the pixels may be stale
        self._checked_options: tuple[bytes | None, Cameras] = (None, None)
        self._cache: tuple[object, Capture] | None = None
        # Set by a `Recorder`, which reuses the frames that clients asked for.
        self.on_capture: Callable[[Cameras, Capture], None] | None = None

    def clear_cache(self) -> None:
        self._cache = self._sink = None

    def reset(self) -> None:
        """Call between episodes: the next one may have other cameras."""
        self._last_frames, self._checked_options, self._cache = {}, (None, None), None

    def check_options(self, options: image_pb2.ImageOptions, context: Arguments) -> Cameras:
        """Returns the cameras that `options` ask for. Call before acting: bad options raise."""
        key = options.SerializeToString()
        if key == self._checked_options[0]:
            return self._checked_options[1]
        check_options(options)
        cameras = list(dict.fromkeys(options.cameras)) or None
        if cameras or options.HasField("crop"):
            if not self._last_frames or not self._last_frames.keys() >= set(cameras or ()):
                self._cached_capture(None, context, None)
            for camera in cameras or self._last_frames:
                if camera not in self._last_frames:
                    known = ", ".join(self._last_frames) or "none"
                    raise BadRequest(f"there is no camera {camera[:80]!r}; there are: {known}")
                describe(self._last_frames[camera], options, image_pb2.Image())  # checks the crop
        self._checked_options = (key, cameras)
        return cameras

    def add_images(
        self,
        options: image_pb2.ImageOptions,
        cameras: Cameras,
        context: Arguments,
        sink: FrameSink,
        observation: worker_pb2.Observation,
    ) -> None:
        """Adds each camera's present image to `observation`."""
        frames, calibrations = self._cached_capture(cameras, context, sink)
        for camera, frame in frames.items():
            image = observation.images.add()
            image.camera = camera
            if calibrations and camera in calibrations:
                fill_calibration(calibrations[camera], image)
            sink.put_frame(camera, frame, options, image)

    def capture(self, cameras: Cameras, context: Arguments) -> Capture:
        """Calls the worker's `observe`, past the cache and `on_capture`."""
        arguments = {**context, "cameras": cameras, "canvas": self._canvas}
        observed = self._worker.call("observe", arguments, expect_dict=True)
        images = observed.get("images")
        if type(images) is not dict and not isinstance(images, Mapping):
            raise WorkerError('observe() must return {"images": {camera: image}}')
        frames = {}
        for camera in cameras or images:
            if camera not in images:
                continue  # it vanished after the options were checked, which is no worker error
            try:
                frames[str(camera)] = frame = as_frame(images[camera])
            except ValueError as error:
                raise WorkerError(f"observe() gave an unusable {camera!r}: {error}") from error
            size = self._sizes.get(camera)
            if size is None and cameras is None and len(images) == 1:
                size = self._only_image_size
            if size and size != (frame.width, frame.height):
                raise _wrong_size(camera, size, frame)
        self._last_frames |= frames
        if len(observed) == 1:
            return frames, None
        check_spelling(observed, "observe", "calibration", (Mapping,))
        if not isinstance(observed.get("calibration") or {}, Mapping):
            raise WorkerError("observe() must give its calibration as a dict by camera")
        return frames, observed.get("calibration")

    def _cached_capture(
        self, cameras: Cameras, context: Arguments, sink: FrameSink | None
    ) -> Capture:
        key = (context["step"], cameras, "streaming" in context)
        if self._cache is None or self._cache[0] != key:
            self._sink = sink
            self._cache = key, self.capture(cameras, context)
            if self.on_capture is not None:
                self.on_capture(cameras, self._cache[1])
        return self._cache[1]

    def _canvas(self, camera: str, height: int, width: int) -> Pixels:
        if self._sink and (shared := self._sink.canvas(height, width)) is not None:
            return shared
        canvas = self._canvases.get(camera)
        if canvas is None or canvas.shape != (height, width, 3):
            canvas = self._canvases[camera] = np.zeros((height, width, 3), np.uint8)
        return canvas


def _wrong_size(camera: str, size: tuple[int, int], frame: Frame) -> WorkerError:
    swapped = size == (frame.height, frame.width)
    hint = ". An array is (height, width, 3): try .swapaxes(0, 1)" if swapped else ""
    said, drawn = f"{size[0]}x{size[1]}", f"{frame.width}x{frame.height}"
    return WorkerError(f"the profile says {camera!r} is {said}, but it is {drawn}{hint}")


def fill_calibration(calibration: Mapping[str, Any], image: image_pb2.Image) -> None:
    for name, side in (("intrinsics", 3), ("camera_to_world", 4)):
        try:
            matrix = np.asarray(calibration[name], float).reshape(side * side)
        except (KeyError, TypeError, ValueError):
            raise WorkerError(
                f"the calibration of {image.camera!r} needs {name}, a {side}x{side} matrix"
            ) from None
        getattr(image.calibration, name).extend(matrix.tolist())
