"""The three pixel types as arrays, and the limits of an image's size."""

from typing import Any, TypeAlias

import numpy as np

from harness_rpc.errors import CorruptFrame
from harness_rpc.v1 import image_pb2 as pb

Pixels: TypeAlias = np.ndarray[Any, np.dtype[Any]]

MAX_SIDE = 16384
MAX_PIXELS = 64 * 2**20

RGB, GREY, DEPTH = pb.PIXEL_TYPE_RGB, pb.PIXEL_TYPE_GREY, pb.PIXEL_TYPE_DEPTH
BYTE, FLOAT = np.dtype(np.uint8), np.dtype("<f4")
DTYPES: dict[int, np.dtype[Any]] = {RGB: BYTE, GREY: BYTE, DEPTH: FLOAT}


def check_size(width: int, height: int, error: type[Exception]) -> None:
    if not (0 < width <= MAX_SIDE and 0 < height <= MAX_SIDE and width * height <= MAX_PIXELS):
        raise error(
            f"an image of {width}x{height} is out of range: "
            f"the limits are 1 to {MAX_SIDE} a side and {MAX_PIXELS} pixels"
        )


def shape_of(image: pb.Image) -> tuple[int, ...]:
    """The shape of a received image's array. Raises CorruptFrame if no image can have it."""
    width, height, pixel_type = image.width, image.height, image.pixel_type
    check_size(width, height, CorruptFrame)
    if pixel_type not in DTYPES:
        raise CorruptFrame(f"an image has the unknown pixel type {pixel_type}")
    return (height, width, 3) if pixel_type == RGB else (height, width)
