"""Turns `Image` messages back into arrays and files."""

import math

import numpy as np

from harness_rpc.errors import CorruptFrame
from harness_rpc.frames.encoded import EncodedImage
from harness_rpc.frames.geometry import Placement
from harness_rpc.frames.pixels import DTYPES, MAX_PIXELS, Pixels, shape_of
from harness_rpc.frames.tile_decoder import TileDecoder
from harness_rpc.v1 import image_pb2 as pb

# A few bytes of tiles can stand for a large image, and the decoder keeps each camera's last.
MAX_CAMERAS = 256
MAX_KEPT_PIXELS = 4 * MAX_PIXELS


class ImageDecoder:
    """Decodes the images of one stream, in order. Only one thread may use it at a time."""

    def __init__(self) -> None:
        self._tiles: dict[str, TileDecoder] = {}

    def decode(self, image: pb.Image) -> Pixels | EncodedImage:
        """Decodes the stream's next image.

        Returns:
            For tiles and raw pixels, a read-only array that never changes. For PNG and JPEG, an
            `EncodedImage`.

        Raises:
            CorruptFrame: The image is damaged or too large, or builds on one that this decoder did
                not get. The decoder stays as it was.
        """
        shape = shape_of(image)
        dtype = DTYPES[image.pixel_type]
        content = image.WhichOneof("content")
        if content == "tiles":
            pixels = self._decode_tiles(image, shape, is_last=True)
            assert pixels is not None
            return pixels
        if content == "raw":
            raw, size = image.raw, math.prod(shape) * dtype.itemsize
            if len(raw) != size:
                raise CorruptFrame(f"a raw image has {len(raw)} bytes where it needs {size}")
            return np.ndarray(shape, dtype, raw)
        if content == "png":
            return EncodedImage(image.png, "png", shape[1], shape[0], Placement.of(image))
        if content == "jpeg":
            return EncodedImage(image.jpeg, "jpeg", shape[1], shape[0], Placement.of(image))
        raise CorruptFrame("an image came with no pixels")

    def decode_part(self, image: pb.Image) -> None:
        """Decodes stripes that were sent ahead of their image. Raises CorruptFrame."""
        self._decode_tiles(image, shape_of(image), is_last=False)

    def _decode_tiles(
        self, image: pb.Image, shape: tuple[int, ...], is_last: bool
    ) -> Pixels | None:
        camera, dtype = image.camera, DTYPES[image.pixel_type]
        tiles = self._tiles.get(camera)
        try:
            if tiles is None or tiles.shape != shape or tiles.dtype != dtype:
                self._check_room(camera, shape)
                tiles = TileDecoder(shape, dtype)
            pixels = tiles.decode(image, is_last)
        except ValueError as error:
            raise CorruptFrame(f"bad tiles from camera {camera[:80]!r}: {error}") from None
        self._tiles[camera] = tiles
        return pixels

    def _check_room(self, camera: str, shape: tuple[int, ...]) -> None:
        kept = [shape, *(other.shape for name, other in self._tiles.items() if name != camera)]
        if len(kept) > MAX_CAMERAS or sum(h * w for h, w, *_ in kept) > MAX_KEPT_PIXELS:
            raise ValueError(
                f"a stream may have {MAX_CAMERAS} cameras and {MAX_KEPT_PIXELS} pixels in all"
            )
