"""Copies or shrinks one array into another, on several cores where that pays."""

from harness_rpc._frames import draw_rows
from harness_rpc.frames.cores import map_on_cores
from harness_rpc.frames.pixels import Pixels

# From this many source bytes, a second thread saves more time than it takes to wake.
_LARGE_TO_COPY, _LARGE_TO_SHRINK = 4_000_000, 600_000
_STRIPES = 4


def draw(source: Pixels, out: Pixels) -> None:
    """`source` is upright, in RGB order, of any strides. `out` is contiguous and no larger."""
    height = len(out)
    size = source.nbytes
    if size < _LARGE_TO_SHRINK or (size < _LARGE_TO_COPY and out.size == source.size):
        draw_rows(source, out, 0, height)
        return
    step = -(-height // _STRIPES)
    map_on_cores(
        lambda top: draw_rows(source, out, top, min(top + step, height)), range(0, height, step)
    )
