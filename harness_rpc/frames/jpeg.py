"""JPEG, by libjpeg-turbo."""

import numpy as np

from harness_rpc.frames.frame import as_frame
from harness_rpc.frames.pixels import DEPTH, GREY, Pixels

DEFAULT_QUALITY = 90


def encode_jpeg(array: Pixels, quality: int = DEFAULT_QUALITY) -> bytes:
    """Returns an RGB or grey array as a JPEG of `quality` 1 to 100. Raises ValueError."""
    import simplejpeg

    frame = as_frame(array)
    if frame.pixel_type == DEPTH:
        raise ValueError("JPEG can't hold depth")
    if not 1 <= quality <= 100:
        raise ValueError(f"quality is {quality}; it must be 1 to 100")
    pixels = frame.pixels if frame.pixels.flags.c_contiguous else frame.copy().pixels
    colours, chroma = ("GRAY", "Gray") if frame.pixel_type == GREY else ("RGB", "420")
    file: bytes = simplejpeg.encode_jpeg(
        np.atleast_3d(pixels), quality, colours, chroma, fastdct=False
    )
    return file
