"""A worker's image, in whatever layout its source made it."""

import base64
import io
import sys
from typing import TYPE_CHECKING, Any

import numpy as np

from harness_rpc.frames.drawing import draw
from harness_rpc.frames.pixels import BYTE, DEPTH, FLOAT, GREY, RGB, Pixels, check_size

if TYPE_CHECKING:
    from PIL.Image import Image as PillowImage

_FORWARD, _BACKWARD = slice(0, 3), slice(2, None, -1)
# For each layout: the shape after height and width, the slice that gives RGB, dtype, pixel type.
_LAYOUTS = {
    "rgb": ((3,), None, BYTE, RGB),
    "bgr": ((3,), _BACKWARD, BYTE, RGB),
    "rgbx": ((4,), _FORWARD, BYTE, RGB),
    "rgba": ((4,), _FORWARD, BYTE, RGB),
    "bgrx": ((4,), _BACKWARD, BYTE, RGB),
    "bgra": ((4,), _BACKWARD, BYTE, RGB),
    "grey": ((), None, BYTE, GREY),
    "depth": ((), None, FLOAT, DEPTH),
}


class Frame:
    """An array with its pixel layout, for a worker to return as an image.

    Nothing is copied here. The pixels are converted once, while they are sent.

    Args:
        pixels: The array, with any strides. The attribute `pixels` is an upright RGB view of it.
        layout: "rgb", "bgr", "rgbx", "rgba", "bgrx" or "bgra" (uint8; a fourth byte is ignored),
            "grey" (uint8) or "depth" (float32, in metres).
        bottom_up: Whether the first row is the lowest, as in OpenGL.

    Raises:
        ValueError: The layout is unknown, the array does not fit it, or the image is too large.
    """

    __slots__ = ("height", "pixel_type", "pixels", "width")

    def __init__(self, pixels: Pixels, layout: str = "rgb", bottom_up: bool = False) -> None:
        known = _LAYOUTS.get(layout) or _LAYOUTS.get(str(layout).lower())
        if known is None:
            raise ValueError(f"unknown pixel layout {layout!r}: use {', '.join(_LAYOUTS)}")
        channels, colours, dtype, self.pixel_type = known
        if not isinstance(pixels, np.ndarray):
            raise ValueError(f"a Frame holds a NumPy array, not a {type(pixels).__name__}")
        shape = pixels.shape
        if len(shape) < 2 or shape[2:] != channels or pixels.dtype != dtype:
            wanted = ", ".join(["height", "width", *map(str, channels)])
            raise ValueError(
                f"the layout {layout} needs a {dtype} array of shape ({wanted}), "
                f"not {pixels.dtype} of shape {shape}"
            )
        self.height: int = shape[0]
        self.width: int = shape[1]
        check_size(shape[1], shape[0], ValueError)
        if colours:
            pixels = pixels[:, :, colours]
        self.pixels: Pixels = pixels[::-1] if bottom_up else pixels

    def copy(self) -> "Frame":
        """The same image in contiguous memory of its own."""
        pixels = np.empty(self.pixels.shape, self.pixels.dtype)
        draw(self.pixels, pixels)
        return _from_array(pixels)

    def __repr__(self) -> str:
        kind = {RGB: "RGB", GREY: "grey", DEPTH: "depth"}[self.pixel_type]
        return f"<Frame {self.width}x{self.height} {kind}>"


def as_frame(image: object) -> Frame:
    """Wraps any image that a worker may return in a `Frame`.

    Args:
        image: An RGB, RGBA, grey or depth array, a Pillow image, a pygame Surface, a base64 data
            URL or a `Frame`.

    Raises:
        ValueError: It is none of these, or it is too large.
    """
    if isinstance(image, np.ndarray):
        shape = image.shape
        if image.dtype is not BYTE or len(shape) != 3 or shape[2] != 3:
            return _from_array(image)
        # Plain RGB is the common case on every tick, so it skips the checks of `__init__`.
        frame = object.__new__(Frame)
        frame.height, frame.width, _ = shape
        frame.pixels, frame.pixel_type = image, RGB
        check_size(frame.width, frame.height, ValueError)
        return frame
    if isinstance(image, Frame):
        return image
    if isinstance(image, str):
        return _from_data_url(image)
    if (pygame := sys.modules.get("pygame")) and isinstance(image, pygame.Surface):
        return _from_surface(pygame, image)
    from PIL import Image

    if isinstance(image, Image.Image):
        return _from_pillow(image)
    raise ValueError(
        f"an image is a NumPy array, a Pillow image, a pygame Surface, a data URL or a Frame, "
        f"not a {type(image).__name__}"
    )


def _from_array(array: Pixels) -> Frame:
    channels = array.shape[2:]
    if channels == (3,) or channels == (4,):
        if array.dtype != BYTE:
            raise ValueError(f"a colour image must be uint8, from 0 to 255, not {array.dtype}")
        return Frame(array, "rgb" if channels == (3,) else "rgba")
    if channels == (1,):
        return _from_array(array[:, :, 0])
    if array.ndim != 2:
        channels_first = array.ndim == 3 and array.shape[0] in (1, 3, 4)
        raise ValueError(
            f"an image has the shape (height, width) or (height, width, 3 or 4), not {array.shape}"
            + ("; put the channels last with .transpose(1, 2, 0)" if channels_first else "")
        )
    if array.dtype == BYTE:
        return Frame(array, "grey")
    if array.dtype.kind == "f":
        return Frame(array.astype(FLOAT, copy=False), "depth")
    raise ValueError(f"an image of one channel is uint8 (grey) or float (depth), not {array.dtype}")


def _from_surface(pygame: Any, surface: Any) -> Frame:
    """A copy: a view would lock the surface against the worker's next blit."""
    check_size(surface.get_width(), surface.get_height(), ValueError)
    read = pygame.surfarray.pixels3d if surface.get_bytesize() >= 3 else pygame.surfarray.array3d
    return Frame(read(surface).swapaxes(0, 1)).copy()


def _from_pillow(image: "PillowImage") -> Frame:
    check_size(image.width, image.height, ValueError)
    if image.mode.startswith("I;16"):
        return Frame((np.asarray(image) >> 8).astype(BYTE), "grey")
    if image.mode == "I":
        values = np.asarray(image)
        if values.min() < 0 or values.max() > 255:
            raise ValueError("a Pillow image of mode I must hold 0 to 255; use mode F for depth")
        return Frame(values.astype(BYTE), "grey")
    if image.mode == "La":
        image = image.convert("LA")
    if image.mode in ("1", "LA"):
        image = image.convert("L")
    elif image.mode not in ("L", "F", "RGB", "RGBA", "RGBX"):
        image = image.convert("RGBA")
    return _from_array(np.asarray(image))


def _from_data_url(url: str) -> Frame:
    from PIL import Image, UnidentifiedImageError

    header, _, payload = url.partition(",")
    if not (header.lower().startswith("data:") and header.lower().endswith(";base64")):
        raise ValueError(f"an image given as text must be a base64 data URL, not {url[:40]!r}")
    try:
        file = io.BytesIO(base64.b64decode(payload))
        with Image.open(file, formats=("PNG", "JPEG", "WEBP", "GIF", "BMP")) as image:
            return _from_pillow(image)
    except UnidentifiedImageError:
        raise ValueError("the data URL holds no PNG, JPEG, WebP, GIF or BMP image") from None
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise ValueError(f"the data URL's image can't be read: {error}") from None
