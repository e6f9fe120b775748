"""The receiving end of one camera's tiles."""

import weakref
from typing import Any

import numpy as np

from harness_rpc._tile_decoder import decode_stripe
from harness_rpc.frames.compression import unpack
from harness_rpc.frames.cores import map_on_cores
from harness_rpc.frames.pixels import MAX_SIDE, Pixels
from harness_rpc.frames.tiles import (
    MAX_MOVES,
    TILE_HEIGHT,
    Canvas,
    Stripe,
    checksum_of,
    largest_layout,
    worth_threads,
)
from harness_rpc.v1 import image_pb2 as pb

# An agent that stacks this many frames still causes no allocation.
_MAX_CANVASES = 16
_MAX_IDLE_CANVASES = 2


class _LentCanvas(Canvas):
    _loan: "weakref.ref[Pixels] | None" = None

    def loan(self) -> Pixels | None:
        """The array that every view given out descends from, while one is alive."""
        return self._loan() if self._loan else None

    def lend(self) -> Pixels:
        loan = self.loan()
        if loan is None:
            # Through a read-only buffer, so that no flag can make it writable again.
            loan = np.frombuffer(self.pixels.data.toreadonly(), self.pixels.dtype)
            self._loan = weakref.ref(loan)
        return loan.reshape(self.pixels.shape)


class TileDecoder:
    """Decodes images of one shape and type. An image that it refuses changes nothing."""

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        self.shape, self.dtype = shape, dtype
        self._canvases: list[_LentCanvas] = []  # Newest first.
        self._checksum: int | None = None
        self._count = 0

    def decode(self, image: pb.Image) -> Pixels:
        """Raises ValueError for tiles that are corrupt or out of sequence."""
        tiles, height = image.tiles, self.shape[0]
        rows = tiles.stripe_height
        stripes = self._checked_stripes(image)
        base = None
        if tiles.HasField("base"):
            if tiles.base != self._checksum:
                raise ValueError("they build on an image that did not arrive")
            base = self._canvases[0]
        size = sum(stripe.layout_size + stripe.residuals_size for stripe in stripes)
        if base is not None and not size:
            self._checksum = tiles.checksum
            return base.lend()
        new = self._idle_canvas()
        new.number = self._count = self._count + 1
        moves, compression = [(move.dx, move.dy) for move in tiles.moves], tiles.compression

        def decode(index: int) -> None:
            stripe, top = stripes[index], index * rows
            layout = unpack(stripe.layout, stripe.layout_size, compression)
            residuals = unpack(stripe.residuals, stripe.residuals_size, compression)
            decode_stripe(layout, residuals, base, new, moves, top, min(top + rows, height))

        painted = new.pixels.nbytes if moves or base is None else 0
        map_on_cores(decode, range(len(stripes)), worth_threads(painted, size))
        self._canvases = [new, *self._canvases[: _MAX_CANVASES - 1]]
        self._checksum = tiles.checksum
        return new.lend()

    def _checked_stripes(self, image: pb.Image) -> list[Stripe]:
        tiles, (height, width) = image.tiles, self.shape[:2]
        rows = tiles.stripe_height
        if rows % TILE_HEIGHT or not 0 < rows <= MAX_SIDE or len(tiles.moves) > MAX_MOVES:
            raise ValueError(f"stripes of {rows} rows with {len(tiles.moves)} moves are impossible")
        if len(tiles.stripes) != -(-height // rows):
            raise ValueError(f"{len(tiles.stripes)} stripes of {rows} rows can't make {height}")
        stripes = [
            Stripe(stripe.layout, stripe.layout_size, stripe.residuals, stripe.residuals_size)
            for stripe in tiles.stripes
        ]
        if checksum_of(image, stripes) != tiles.checksum:
            raise ValueError("their checksum is wrong")
        rows = min(rows, height)
        layout_limit = largest_layout(width, rows)
        residuals_limit = rows * width * (3 if len(self.shape) == 3 else self.dtype.itemsize)
        for stripe in stripes:
            if stripe.layout_size > layout_limit or stripe.residuals_size > residuals_limit:
                raise ValueError("a stripe states more bytes than its pixels could need")
            if not stripe.layout_size and (stripe.layout or stripe.residuals):
                raise ValueError("an unchanged stripe has bytes")
        return stripes

    def _idle_canvas(self) -> _LentCanvas:
        """Takes out the newest canvas that is neither the base nor in an agent's hands."""
        idle = [canvas for canvas in self._canvases[1:] if canvas.loan() is None]
        for canvas in idle[:1] + idle[1 + _MAX_IDLE_CANVASES :]:
            self._canvases.remove(canvas)
        return idle[0] if idle else _LentCanvas(self.shape, self.dtype)
