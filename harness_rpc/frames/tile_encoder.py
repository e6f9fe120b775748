"""Encodes one camera's lossless images as tiles."""

import numpy as np

from harness_rpc import _frames
from harness_rpc._survey import survey
from harness_rpc._tile_encoder import encode_stripe
from harness_rpc.frames.compression import ZSTD, compress, compression_for
from harness_rpc.frames.cores import map_on_cores, worth_threads
from harness_rpc.frames.pixels import Pixels
from harness_rpc.frames.tiles import TILE_HEIGHT, Canvas, Stripe, checksum_of, largest_layout
from harness_rpc.v1 import image_pb2 as pb

# An image this small goes raw if the network carries it in this time: encoding would take longer.
_TINY_BYTES, _TINY_MICROSECONDS = 64 * 1024, 200
# Below this share of predictable pixels, only Zstandard makes tiles smaller than raw pixels.
_MIN_PREDICTABLE = 0.25
_STRIPE_BYTES = 480 * 1024
_MAX_STRIPES = 8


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

    def encode(self, pixels: Pixels, link_megabits: int, image: pb.Image) -> None:
        """Adds tiles to `image`, or raw pixels if that is faster. Its size must be set already."""
        size = pixels.nbytes
        if size <= _TINY_BYTES and (
            not link_megabits or 8 * size / link_megabits < _TINY_MICROSECONDS
        ):
            image.raw = _frames.to_bytes(pixels)
            return
        compression = compression_for(link_megabits)
        moves, predictable = survey(pixels, self._previous)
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

        def encode(top: int) -> Stripe:
            bottom = min(top + self._stripe_height, len(pixels))
            layout, residuals = encode_stripe(
                pixels, base, new, moves, top, bottom, self._scratch[top]
            )
            return Stripe(
                compress(layout, compression),
                len(layout),
                compress(residuals, compression),
                len(residuals),
            )

        expected = pixels.nbytes if base is None else self._coded_bytes
        stripes = map_on_cores(encode, list(self._scratch), worth_threads(pixels.nbytes, expected))
        self._coded_bytes = sum(stripe.layout_size + stripe.residuals_size for stripe in stripes)
        for stripe in stripes:
            sent = tiles.stripes.add()
            if stripe.layout:  # an unchanged stripe stays empty
                sent.layout, sent.layout_size, sent.residuals, sent.residuals_size = stripe
        tiles.checksum = self._base_checksum = checksum_of(image, stripes)
        self._base, self._new, self._previous = new, self._base, new.pixels
