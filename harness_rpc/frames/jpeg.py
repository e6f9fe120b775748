"""JPEG, by libjpeg-turbo."""

from harness_rpc.frames.frame import as_frame
from harness_rpc.frames.pixels import DEPTH, GREY, Pixels

DEFAULT_QUALITY = 90


def encode_jpeg(array: Pixels, quality: int = DEFAULT_QUALITY) -> bytes:
    """A JPEG file of an RGB or grey array of any strides. `quality` is 1 to 100."""
    import simplejpeg

    frame = as_frame(array)
    if frame.pixel_type == DEPTH:
        raise ValueError("JPEG can't hold depth")
    if not 1 <= quality <= 100:
        raise ValueError(f"quality is {quality}; it must be 1 to 100")
    pixels = frame.pixels if frame.pixels.flags.c_contiguous else frame.copy().pixels
    if frame.pixel_type == GREY:
        return simplejpeg.encode_jpeg(pixels[:, :, None], quality, "GRAY", "Gray", fastdct=False)
    return simplejpeg.encode_jpeg(pixels, quality, "RGB", "420", fastdct=False)
