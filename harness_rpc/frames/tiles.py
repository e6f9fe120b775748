"""What the tile encoder and decoder share. image.proto defines the format.

An image is cut into stripes, which threads code independently, and those into tiles. Each tile is
predicted from the previous image (the base), from the base shifted by a move, or from the row
above. A stripe's layout says which, and where that is wrong; its residuals hold the corrections.
"""

import struct
from collections.abc import Iterable
from math import ceil
from typing import Any, NamedTuple

import numpy as np
from isal.isal_zlib import crc32

from harness_rpc.frames.pixels import Pixels
from harness_rpc.v1 import image_pb2 as pb

TILE_WIDTH, TILE_HEIGHT = 64, 16


class Canvas:
    """A reusable image buffer.

    `number` is the sequence number of the image that it holds, or is about to. `stamps` has, for
    each tile, the number of the image that last changed it. Two canvases of one camera agree in
    every tile with the same stamp, so reusing an old one costs only what has changed since.
    """

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        self.pixels: Pixels = np.empty(shape, dtype)
        self.stamps = np.zeros(ceil(shape[0] / TILE_HEIGHT) * ceil(shape[1] / TILE_WIDTH), "q")
        self.number = 0


class Stripe(NamedTuple):
    """The fields of a `Stripe` message, read once: protobuf copies bytes at every access."""

    layout: bytes
    layout_size: int
    residuals: bytes
    residuals_size: int


def largest_layout(width: int, rows: int) -> int:
    """The most bytes that a stripe's layout can take: 3 for each tile, 16 for each of its rows."""
    return ceil(width / TILE_WIDTH) * (3 * ceil(rows / TILE_HEIGHT) + 16 * rows)


def header_checksum(image: pb.Image) -> int:
    tiles = image.tiles
    header = (image.width, image.height, image.pixel_type, tiles.base)
    total = crc32(struct.pack("<IIiIiI", *header, tiles.compression, tiles.stripe_height))
    for move in tiles.moves:
        total = crc32(struct.pack("<ii", move.dx, move.dy), total)
    return total


def extend_checksum(total: int, stripes: Iterable[Stripe]) -> int:
    for layout, layout_size, residuals, residuals_size in stripes:
        total = crc32(struct.pack("<II", layout_size, residuals_size), total)
        total = crc32(residuals, crc32(layout, total))
    return total
