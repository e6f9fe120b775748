"""Images in the HTTP API: how they are asked for, and as data URLs."""

import io
from collections.abc import Iterable
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Raw, Struct

from harness_rpc.errors import BadRequest
from harness_rpc.frames import CameraCalibration, Placement
from harness_rpc.v1 import image_pb2

_Count = Annotated[int, Meta(ge=1, lt=2**31)]
_Place = Annotated[int, Meta(ge=0, lt=2**31)]
_FORMATS = {
    "png": image_pb2.IMAGE_FORMAT_PNG,
    "jpeg": image_pb2.IMAGE_FORMAT_JPEG,
    "jpg": image_pb2.IMAGE_FORMAT_JPEG,
}


class ImageArguments(Struct, forbid_unknown_fields=True, kw_only=True):
    """The arguments of `observe` and `tick` that choose the images."""

    cameras: list[str] | bool | None = None  # true means all
    image_format: str | None = None
    quality: _Count | None = None
    max_side: _Count | None = None
    crop: tuple[_Place, _Place, _Count, _Count] | None = None

    def options(self) -> image_pb2.ImageOptions:
        name = (self.image_format or "png").lower()
        if name not in _FORMATS:
            raise BadRequest(f"image_format is {name[:80]!r}; it must be png or jpeg")
        cameras = self.cameras if isinstance(self.cameras, list) else []
        return image_pb2.ImageOptions(
            cameras=[camera.encode(errors="replace").decode() for camera in cameras],
            format=_FORMATS[name],
            quality=self.quality,
            max_side=self.max_side,
            crop=self.crop and dict(zip(("x", "y", "width", "height"), self.crop, strict=True)),
        )


def images_as_json(images: Iterable[image_pb2.Image]) -> dict[str, dict[str, Any]]:
    """`images` by camera, and `placement` and `calibration` where any image has them."""
    parts: dict[str, dict[str, Any]] = {"images": {}}
    for image in images:
        parts["images"][image.camera] = _data_url(image)
        if image.HasField("placement"):
            parts.setdefault("placement", {})[image.camera] = Placement.of(image)._asdict()
        if image.HasField("calibration"):
            matrices = CameraCalibration.of(image)._asdict()
            listed = {name: matrix.tolist() for name, matrix in matrices.items()}
            parts.setdefault("calibration", {})[image.camera] = listed
    return parts


def _data_url(image: image_pb2.Image) -> Raw:
    if image.HasField("raw"):
        format, data = "tiff", _depth_as_tiff(image)
    else:
        format, data = ("png", image.png) if image.HasField("png") else ("jpeg", image.jpeg)
    # To avoid a copy, msgspec writes the quoted base64 string straight into `url`, over the
    # comma. Its opening quote is then turned back into that comma.
    url = bytearray(f'"data:image/{format};base64,'.encode())
    start = len(url) - 1
    msgspec.json.Encoder().encode_into(data, url, start)
    url[start] = ord(",")
    return Raw(url)


def _depth_as_tiff(image: image_pb2.Image) -> bytes:
    """The one common format that holds float32 exactly."""
    from PIL import Image

    file = io.BytesIO()
    Image.frombytes("F", (image.width, image.height), image.raw).save(file, "TIFF")
    return file.getvalue()
