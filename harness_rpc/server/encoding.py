"""One connection's images as bytes."""

from typing import Any

from harness_rpc.frames import Frame, ImageEncoder
from harness_rpc.v1 import image_pb2
from harness_rpc.wire.rpcs import Rpc


class Encoding:
    """A watcher's images are only copied on the owner thread, so that no tick waits for them."""

    def __init__(self) -> None:
        self._encoder = ImageEncoder()
        self.watching = False
        self.postponed: list[tuple[str, Frame, image_pb2.ImageOptions, image_pb2.Image]] = []

    def begin(self, rpc: Rpc, request: Any) -> None:
        self.watching = rpc.is_watching(request)
        self.postponed.clear()

    def canvas(self, height: int, width: int) -> None:
        return None

    def put(
        self, camera: str, frame: Frame, options: image_pb2.ImageOptions, image: image_pb2.Image
    ) -> None:
        if self.watching:
            self.postponed.append((camera, frame.copy(), options, image))
        else:
            self._encoder.encode(camera, frame, options, image)

    def start_over(self) -> None:
        """After an error, tiles may have been encoded that never reach the client."""
        self._encoder = ImageEncoder()

    def finish(self) -> None:
        """Encodes what was postponed. Call it from another thread than the owner."""
        for picture in self.postponed:
            self._encoder.encode(*picture)
        self.postponed.clear()
