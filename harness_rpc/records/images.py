"""Decodes a record's images, in any order."""

import threading

from harness_rpc.frames import CameraCalibration, ImageDecoder, Pixels
from harness_rpc.records import layout
from harness_rpc.records.container import McapFile, MessageSpan
from harness_rpc.records.index import IndexTable
from harness_rpc.v1 import image_pb2

# Enough for a step's `before` and `after`, so that reading them in either order decodes once.
_CACHED_MOMENTS = 2


class MomentImages:
    """The images of a record's moments. Each is decoded from the nearest key frame before it."""

    def __init__(self, source: McapFile, moments: IndexTable) -> None:
        self._source, self._moments = source, moments
        self._lock = threading.Lock()
        self._decoder = ImageDecoder()
        self._next = 0  # the moment that the decoder is ready for
        self._cache: dict[int, dict[str, Pixels]] = {}

    def entries(self, number: int) -> list[MessageSpan]:
        """A moment's images, then its own message."""
        entries, (step, offset) = [], self._moments[number]
        for entry in self._source.entries(offset, self._source.size):
            if entry.step != step:
                break
            entries.append(entry)
            if entry.channel == layout.MOMENTS:
                return entries
        raise ValueError(f"moment {number} is not where the index says")

    def decode(self, number: int, since_key: int, key_before_group: int) -> dict[str, Pixels]:
        with self._lock:
            if number not in self._cache:
                group = number - since_key
                first = self._next if group <= self._next <= number else group
                self._next = -1  # should one fail, the next call starts from a key frame
                if first == group and key_before_group:
                    for image in self._messages(group - key_before_group):
                        self._pixels(image)
                for each in range(first, number + 1):
                    self._cache.pop(each, None)
                    while len(self._cache) >= _CACHED_MOMENTS:
                        del self._cache[next(iter(self._cache))]
                    self._cache[each] = {i.camera: self._pixels(i) for i in self._messages(each)}
                self._next = number + 1
            return dict(self._cache[number])

    def calibration(self, number: int) -> dict[str, CameraCalibration]:
        return CameraCalibration.by_camera(self._messages(number))

    def _messages(self, number: int) -> list[image_pb2.Image]:
        return [self._source.message(each, image_pb2.Image) for each in self.entries(number)[:-1]]

    def _pixels(self, image: image_pb2.Image) -> Pixels:
        if image.WhichOneof("content") not in ("tiles", "raw"):
            raise ValueError("an image is not lossless")
        pixels: Pixels = self._decoder.decode(image)  # type: ignore[assignment]
        return pixels
