"""A picture that arrived as a PNG or JPEG file."""

import io
from typing import Literal

import numpy as np

from harness_rpc.errors import CorruptFrame
from harness_rpc.frames.pixels import Pixels
from harness_rpc.frames.placement import Placement

_FIRST_AND_LAST_BYTES = {
    "png": (b"\x89PNG\r\n\x1a\n", b"IEND\xaeB`\x82"),
    "jpeg": (b"\xff\xd8", b"\xff\xd9"),
}


class EncodedImage:
    """The file's bytes, ready for a model or a disk. `scale` and `origin` are as in Placement."""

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
        """Decodes the file to a read-only RGB or grey array."""
        from PIL import JpegImagePlugin, PngImagePlugin

        # These read the header alone, so the size is checked before any pixel is allocated.
        read = (
            PngImagePlugin.PngImageFile if self.format == "png" else JpegImagePlugin.JpegImageFile
        )
        try:
            with read(io.BytesIO(self.data)) as file:
                if file.size != (self.width, self.height) or file.mode not in ("RGB", "L"):
                    raise ValueError(f"it holds {file.width}x{file.height} in mode {file.mode}")
                file.verify()
            with read(io.BytesIO(self.data)) as file:
                return np.asarray(file)
        except (OSError, SyntaxError, ValueError, IndexError) as error:
            raise CorruptFrame(
                f"the {self.format} of {self.width}x{self.height} can't be read: {error}"
            ) from None

    def data_url(self) -> str:
        import base64

        return f"data:image/{self.format};base64,{base64.b64encode(self.data).decode()}"

    def __repr__(self) -> str:
        return f"<EncodedImage {self.format} {self.width}x{self.height}, {len(self.data)} bytes>"
