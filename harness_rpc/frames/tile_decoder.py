"""Decodes one camera's lossless images from tiles."""

import weakref
from typing import Any, NamedTuple

import numpy as np

from harness_rpc._tile_decoder import decode_stripe
from harness_rpc.frames.compression import decompress
from harness_rpc.frames.cores import map_on_cores, worth_threads
from harness_rpc.frames.pixels import MAX_SIDE, Pixels
from harness_rpc.frames.tiles import (
    TILE_HEIGHT,
    Canvas,
    Stripe,
    extend_checksum,
    header_checksum,
    largest_layout,
)
from harness_rpc.v1 import image_pb2 as pb

MAX_MOVES = 4
# An agent that stacks this many frames still causes no allocation.
_MAX_CANVASES = 16
_MAX_IDLE_CANVASES = 2


class _SharedCanvas(Canvas):
    """A canvas whose pixels an agent may refer to. It is not reused while the agent does."""

    _shared: "weakref.ref[Pixels] | None" = None

    def shared_array(self) -> Pixels | None:
        """The base array of all views given out, or None once they are all gone."""
        return self._shared() if self._shared else None

    def read_only_view(self) -> Pixels:
        array = self.shared_array()
        if array is None:
            # Through a read-only buffer, so that no flag can make it writable again.
            array = np.frombuffer(self.pixels.data.toreadonly(), self.pixels.dtype)
            self._shared = weakref.ref(array)
        return array.reshape(self.pixels.shape)


class _Unfinished(NamedTuple):
    """An image of which the first stripes have come."""

    canvas: _SharedCanvas
    header_checksum: int
    checksum: int
    stripes: int


class TileDecoder:
    """Decodes images of one shape and type. An image that it refuses changes nothing."""

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        self.shape, self.dtype = shape, dtype
        self._canvases: list[_SharedCanvas] = []  # Newest first.
        self._checksum: int | None = None
        self._count = 0
        self._unfinished: _Unfinished | None = None

    def decode(self, image: pb.Image, is_last: bool) -> Pixels | None:
        """Returns the pixels if `is_last`, which says that these stripes end their image.

        Raises ValueError for tiles that are corrupt or out of sequence.
        """
        tiles, height = image.tiles, self.shape[0]
        rows, first, header = tiles.stripe_height, tiles.first_stripe, header_checksum(image)
        begun, self._unfinished = self._unfinished if first else None, None
        if first and not (begun and (begun.header_checksum, begun.stripes) == (header, first)):
            raise ValueError("the stripes before them did not arrive")
        stripes = self._checked_stripes(image, begun.checksum if begun else header, is_last)
        base = None
        if tiles.HasField("base"):
            if tiles.base != self._checksum:
                raise ValueError("they build on an image that did not arrive")
            base = self._canvases[0]
        size = sum([stripe.layout_size + stripe.residuals_size for stripe in stripes])
        if begun:
            new = begun.canvas
        elif base is not None and is_last and not size:
            self._checksum = tiles.checksum
            return base.read_only_view()
        else:
            new = self._idle_canvas()
            new.number = self._count = self._count + 1
        moves, compression = [(move.dx, move.dy) for move in tiles.moves], tiles.compression

        def decode(index: int) -> None:
            stripe, top = stripes[index], (first + index) * rows
            layout = decompress(stripe.layout, stripe.layout_size, compression)
            residuals = decompress(stripe.residuals, stripe.residuals_size, compression)
            decode_stripe(layout, residuals, base, new, moves, top, min(top + rows, height))

        copied = new.pixels[: len(stripes) * rows].nbytes if moves or base is None else 0
        map_on_cores(decode, range(len(stripes)), worth_threads(copied, size))
        if not is_last:
            self._unfinished = _Unfinished(new, header, tiles.checksum, first + len(stripes))
            return None
        self._canvases = [new, *self._canvases[: _MAX_CANVASES - 1]]
        self._checksum = tiles.checksum
        return new.read_only_view()

    def _checked_stripes(self, image: pb.Image, checksum: int, is_last: bool) -> list[Stripe]:
        tiles, (height, width) = image.tiles, self.shape[:2]
        rows = tiles.stripe_height
        if rows % TILE_HEIGHT or not 0 < rows <= MAX_SIDE or len(tiles.moves) > MAX_MOVES:
            raise ValueError(f"stripes of {rows} rows with {len(tiles.moves)} moves are impossible")
        count, needed = tiles.first_stripe + len(tiles.stripes), -(-height // rows)
        if count != needed if is_last else count >= needed:
            raise ValueError(f"{count} stripes of {rows} rows can't make {height}")
        stripes = [
            Stripe(stripe.layout, stripe.layout_size, stripe.residuals, stripe.residuals_size)
            for stripe in tiles.stripes
        ]
        if extend_checksum(checksum, stripes) != tiles.checksum:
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

    def _idle_canvas(self) -> _SharedCanvas:
        """Removes and returns the newest canvas that is neither the base nor used by an agent."""
        idle = [canvas for canvas in self._canvases[1:] if canvas.shared_array() is None]
        for canvas in idle[:1] + idle[1 + _MAX_IDLE_CANVASES :]:
            self._canvases.remove(canvas)
        return idle[0] if idle else _SharedCanvas(self.shape, self.dtype)
