"""What both ends of the tile codec share. image.proto defines the format."""

import struct
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from isal.isal_zlib import crc32

from harness_rpc.frames.pixels import Pixels
from harness_rpc.v1 import image_pb2 as pb

TILE_WIDTH, TILE_HEIGHT = 64, 16
MAX_MOVES = 4


class Canvas:
    """An image, and for each tile the number of the image that last changed it.

    `number` is that of the image it holds or is about to. Two canvases of one camera agree in
    every tile that has the same stamp, so reusing an old one costs only what has changed since.
    """

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        self.pixels: Pixels = np.empty(shape, dtype)
        self.stamps = np.zeros(_cover(shape[0], TILE_HEIGHT) * _cover(shape[1], TILE_WIDTH), "q")
        self.number = 0


class Stripe(NamedTuple):
    """The message's fields, read once: protobuf copies its bytes at every access."""

    layout: bytes
    layout_size: int
    residuals: bytes
    residuals_size: int


def largest_layout(width: int, rows: int) -> int:
    return _cover(width, TILE_WIDTH) * (3 * _cover(rows, TILE_HEIGHT) + 16 * rows)


def worth_threads(pixel_bytes: int, coded_bytes: int) -> bool:
    """A byte of layout or residual takes about as long as 16 that are compared or copied."""
    return pixel_bytes + 16 * coded_bytes > 2_500_000


def checksum_of(image: pb.Image, stripes: Iterable[Stripe]) -> int:
    tiles = image.tiles
    header = (image.width, image.height, image.pixel_type, tiles.base)
    total = crc32(struct.pack("<IIiIiI", *header, tiles.compression, tiles.stripe_height))
    for move in tiles.moves:
        total = crc32(struct.pack("<ii", move.dx, move.dy), total)
    for layout, layout_size, residuals, residuals_size in stripes:
        total = crc32(struct.pack("<II", layout_size, residuals_size), total)
        total = crc32(residuals, crc32(layout, total))
    return total


def _cover(length: int, step: int) -> int:
    return -(-length // step)
