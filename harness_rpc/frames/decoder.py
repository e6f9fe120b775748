"""Turns `Image` messages back into arrays and files."""

import math

import numpy as np

from harness_rpc.errors import CorruptFrame
from harness_rpc.frames.encoded import EncodedImage
from harness_rpc.frames.pixels import DTYPES, Pixels, shape_of
from harness_rpc.frames.placement import Placement
from harness_rpc.v1 import image_pb2 as pb


class ImageDecoder:
    """One for each stream, used by one thread at a time."""

    def decode(self, image: pb.Image) -> Pixels | EncodedImage:
        """Tiles and raw pixels give a read-only array that never changes; PNG and JPEG a file."""
        shape = shape_of(image)
        dtype = DTYPES[image.pixel_type]
        content = image.WhichOneof("content")
        if content == "raw":
            raw, size = image.raw, math.prod(shape) * dtype.itemsize
            if len(raw) != size:
                raise CorruptFrame(f"a raw picture has {len(raw)} bytes where it needs {size}")
            return np.ndarray(shape, dtype, raw)
        if content == "png":
            return EncodedImage(image.png, "png", shape[1], shape[0], Placement.of(image))
        if content == "jpeg":
            return EncodedImage(image.jpeg, "jpeg", shape[1], shape[0], Placement.of(image))
        raise CorruptFrame("a picture came with no pixels")
