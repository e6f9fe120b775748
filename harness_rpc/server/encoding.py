"""Encodes one connection's frames into its replies."""

from collections.abc import Callable

from google.protobuf.message import Message

from harness_rpc._lane import Mapping
from harness_rpc.frames import Frame, ImageEncoder, Pixels
from harness_rpc.v1 import image_pb2
from harness_rpc.wire.rpcs import Rpc


class EncodingSink:
    """A `FrameSink` that encodes each frame into the reply.

    A watcher's frames are only copied on the worker's thread and encoded on another, so that no
    tick waits for them.
    """

    def __init__(self) -> None:
        self._encoder = ImageEncoder()
        self.watching = False  # the present call waits for a later frame
        self.send_part: Callable[[image_pb2.Image], None] | None = None  # see `ImageEncoder.encode`
        self.deferred: list[tuple[str, Frame, image_pb2.ImageOptions, image_pb2.Image]] = []

    def begin_call(self, rpc: Rpc, request: Message) -> None:
        self.watching = rpc.is_watching(request)
        self.deferred.clear()

    def canvas(self, height: int, width: int) -> Pixels | None:
        return None

    def share(self, fd: int, memory: Mapping) -> int | None:
        """The slot by which the client can read this shared memory, if the connection has any."""
        return None

    def put_frame(
        self, camera: str, frame: Frame, options: image_pb2.ImageOptions, image: image_pb2.Image
    ) -> None:
        if self.watching:
            self.deferred.append((camera, frame.copy(), options, image))
        else:
            self._encoder.encode(camera, frame, options, image, self.send_part)

    def reset_encoder(self) -> None:
        """Call after an error: the client never got the frame that the next would be a delta of."""
        self._encoder = ImageEncoder()

    def encode_deferred(self) -> None:
        """Encodes a watcher's frames. Call it from another thread than the worker's."""
        for arguments in self.deferred:
            self._encoder.encode(*arguments)
        self.deferred.clear()
