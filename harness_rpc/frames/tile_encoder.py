"""Encodes one camera's lossless images as tiles."""

import threading
from collections.abc import Callable

import numpy as np

from harness_rpc import _frames
from harness_rpc._survey import survey
from harness_rpc._tile_encoder import encode_stripe
from harness_rpc.frames.compression import ZSTD, compress, compression_for
from harness_rpc.frames.cores import map_on_cores, worth_threads
from harness_rpc.frames.pixels import Pixels
from harness_rpc.frames.tiles import (
    TILE_HEIGHT,
    Canvas,
    Stripe,
    extend_checksum,
    header_checksum,
    largest_layout,
)
from harness_rpc.v1 import image_pb2 as pb

# An image this small goes raw if the network carries it in this time: encoding would take longer.
_TINY_BYTES, _TINY_MICROSECONDS = 64 * 1024, 200
# Below this share of predictable pixels, only Zstandard makes tiles smaller than raw pixels.
_MIN_PREDICTABLE = 0.25
_STRIPE_BYTES = 480 * 1024
_MAX_STRIPES = 8
# How many searches for a move may fail. After noise, which has no moves, they are mostly wasted.
_SEARCHES, _SEARCHES_AFTER_RAW = 4, 1
# Stripes are sent early once the link needs this long for them. A message has its own cost.
_MIN_PART_MICROSECONDS = 200

SendPart = Callable[[pb.Image], None]
"""Gets a message with the next stripes of an image, on any thread. It must not keep the message."""


class _StripeWriter:
    """Puts stripes, which threads finish in any order, into messages in their own order."""

    def __init__(
        self, image: pb.Image, count: int, send_part: SendPart | None, link_megabits: int
    ) -> None:
        self._image, self._count, self._send_part = image, count, send_part
        self._part_bytes = link_megabits * _MIN_PART_MICROSECONDS // 8
        self._finished: dict[int, Stripe] = {}
        self._next = self._unsent_bytes = 0
        self._lock = threading.Lock()
        image.tiles.checksum = header_checksum(image)

    def add(self, index: int, stripe: Stripe) -> None:
        tiles = self._image.tiles
        with self._lock:
            self._finished[index] = stripe
            while self._next in self._finished:
                stripe, message = self._finished.pop(self._next), tiles.stripes.add()
                if stripe.layout:  # an unchanged stripe stays empty
                    message.layout, message.layout_size = stripe.layout, stripe.layout_size
                    message.residuals = stripe.residuals
                    message.residuals_size = stripe.residuals_size
                    self._unsent_bytes += len(stripe.layout) + len(stripe.residuals)
                tiles.checksum = extend_checksum(tiles.checksum, (stripe,))
                self._next += 1
            is_last = self._next == self._count
            if self._send_part and self._unsent_bytes > self._part_bytes and not is_last:
                self._send_part(self._image)
                del tiles.stripes[:]
                tiles.first_stripe, self._unsent_bytes = self._next, 0


class TileEncoder:
    """Encodes images of one shape and type, each against the one before."""

    def __init__(self, like: Pixels) -> None:
        self._base, self._new = Canvas(like.shape, like.dtype), Canvas(like.shape, like.dtype)
        self._base_checksum: int | None = None
        self._previous: Pixels | None = None
        self._count = self._coded_bytes = 0
        height, width = like.shape[:2]
        stripes = min(max(1, round(like.nbytes / _STRIPE_BYTES)), _MAX_STRIPES)
        self._stripe_height = rows = -(-height // (stripes * TILE_HEIGHT)) * TILE_HEIGHT
        sizes = largest_layout(width, rows), (rows + TILE_HEIGHT) * (like.nbytes // height)
        self._scratch = {
            top: (np.empty(sizes[0], np.uint8), np.empty(sizes[1], np.uint8))
            for top in range(0, height, rows)
        }

    def fits(self, pixels: Pixels) -> bool:
        return pixels.shape == self._new.pixels.shape and pixels.dtype == self._new.pixels.dtype

    def encode(
        self, pixels: Pixels, link_megabits: int, image: pb.Image, send_part: SendPart | None
    ) -> None:
        """Adds tiles to `image`, or raw pixels if that is faster. Its size must be set already."""
        size = pixels.nbytes
        if size <= _TINY_BYTES and (
            not link_megabits or 8 * size / link_megabits < _TINY_MICROSECONDS
        ):
            image.raw = _frames.to_bytes(pixels)
            return
        compression = compression_for(link_megabits)
        searches = _SEARCHES_AFTER_RAW if self._base_checksum is None else _SEARCHES
        moves, predictable = survey(pixels, self._previous, searches)
        if predictable < _MIN_PREDICTABLE and compression != ZSTD:
            image.raw = raw = _frames.to_bytes(pixels)
            self._previous, self._base_checksum = np.ndarray(pixels.shape, pixels.dtype, raw), None
            return

        tiles, base, new = image.tiles, None, self._new
        tiles.Clear()
        tiles.compression, tiles.stripe_height = compression, self._stripe_height
        if self._base_checksum is not None:
            base, tiles.base = self._base, self._base_checksum
            for dx, dy in moves:
                tiles.moves.add(dx=dx, dy=dy)
        new.number = self._count = self._count + 1

        writer = _StripeWriter(image, len(self._scratch), send_part, link_megabits)

        def encode(top: int) -> int:
            bottom = min(top + self._stripe_height, len(pixels))
            layout, residuals = encode_stripe(
                pixels, base, new, moves, top, bottom, self._scratch[top]
            )
            stripe = Stripe(
                compress(layout, compression),
                len(layout),
                compress(residuals, compression),
                len(residuals),
            )
            writer.add(top // self._stripe_height, stripe)
            return len(layout) + len(residuals)

        threads = worth_threads(size, size if base is None else self._coded_bytes)
        self._coded_bytes = sum(map_on_cores(encode, list(self._scratch), threads))
        self._base_checksum = tiles.checksum
        self._base, self._new, self._previous = new, self._base, new.pixels
