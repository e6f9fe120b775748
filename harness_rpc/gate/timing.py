"""Times a call whose request asks for it. Other calls never come here."""

from collections.abc import Iterator
from time import perf_counter

from harness_rpc.frames import Frame, Pixels
from harness_rpc.gate.images import FrameSink
from harness_rpc.v1 import image_pb2, worker_pb2


class TimedSink:
    """A `FrameSink` that hands each frame on to another, and counts the time that this takes."""

    def __init__(self, sink: FrameSink) -> None:
        self._sink = sink
        self._encode_seconds = 0.0

    def canvas(self, height: int, width: int) -> Pixels | None:
        return self._sink.canvas(height, width)

    def put_frame(
        self, camera: str, frame: Frame, options: image_pb2.ImageOptions, image: image_pb2.Image
    ) -> None:
        start = perf_counter()
        self._sink.put_frame(camera, frame, options, image)
        self._encode_seconds += perf_counter() - start

    def run(self, call: Iterator[float], observation: worker_pb2.Observation) -> Iterator[float]:
        """Runs a call that sends its frames here, and then fills the observation's `timing`."""
        start, waiting = perf_counter(), 0.0
        for resume_at in call:
            suspended = perf_counter()
            yield resume_at
            waiting += perf_counter() - suspended
        busy, timing = perf_counter() - start - waiting, observation.timing
        timing.worker_seconds = busy - self._encode_seconds
        timing.encode_seconds, timing.waiting_seconds = self._encode_seconds, waiting
