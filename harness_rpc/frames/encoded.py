"""An image that arrived as a PNG or JPEG file."""

import base64
import io
from typing import Literal

import numpy as np

from harness_rpc.errors import CorruptFrame
from harness_rpc.frames.geometry import Placement
from harness_rpc.frames.pixels import Pixels

_FIRST_AND_LAST_BYTES = {
    "png": (b"\x89PNG\r\n\x1a\n", b"IEND\xaeB`\x82"),
    "jpeg": (b"\xff\xd8", b"\xff\xd9"),
}


class EncodedImage:
    """An image as a PNG or JPEG file, ready to send to a model or to save.

    Attributes:
        data: The file's bytes.
        format: "png" or "jpeg".
        width, height: Its size in pixels.
        origin, scale: Where it lies in the camera's full image, as in `Placement`.
    """

    __slots__ = ("data", "format", "height", "origin", "scale", "width")

    def __init__(
        self,
        data: bytes,
        format: Literal["png", "jpeg"],
        width: int,
        height: int,
        placement: Placement,
    ) -> None:
        first, last = _FIRST_AND_LAST_BYTES[format]
        if not (data.startswith(first) and data.endswith(last)):
            raise CorruptFrame(f"the {format} of {width}x{height} can't be read: it is not whole")
        self.data = data
        self.format = format
        self.width, self.height = width, height
        self.origin, self.scale = placement

    def array(self) -> Pixels:
        """Returns the pixels as a read-only RGB or grey array. Raises CorruptFrame."""
        try:
            return self._from_png() if self.format == "png" else self._from_jpeg()
        except (OSError, SyntaxError, ValueError, LookupError) as error:
            raise CorruptFrame(
                f"the {self.format} of {self.width}x{self.height} can't be read: {error}"
            ) from None

    # Each reads the header first, so that the size is checked before any pixel is allocated.
    def _from_png(self) -> Pixels:
        from PIL.PngImagePlugin import PngImageFile

        with PngImageFile(io.BytesIO(self.data)) as file:
            self._check(file.width, file.height, file.mode, ("RGB", "L"))
            file.verify()
        with PngImageFile(io.BytesIO(self.data)) as file:
            return np.asarray(file)

    def _from_jpeg(self) -> Pixels:
        import simplejpeg

        height, width, colours, _ = simplejpeg.decode_jpeg_header(self.data)
        self._check(width, height, colours, ("YCbCr", "RGB", "Gray"))
        grey = colours == "Gray"
        pixels: Pixels = simplejpeg.decode_jpeg(self.data, "GRAY" if grey else "RGB")
        pixels.flags.writeable = False
        return pixels[:, :, 0] if grey else pixels

    def _check(self, width: int, height: int, mode: str, modes: tuple[str, ...]) -> None:
        if (width, height) != (self.width, self.height) or mode not in modes:
            raise ValueError(f"it holds {width}x{height} in mode {mode}")

    def data_url(self) -> str:
        """Returns the file as a base64 `data:` URL, the form that model APIs take."""
        return f"data:image/{self.format};base64,{base64.b64encode(self.data).decode()}"

    def __repr__(self) -> str:
        return f"<EncodedImage {self.format} {self.width}x{self.height}, {len(self.data)} bytes>"
