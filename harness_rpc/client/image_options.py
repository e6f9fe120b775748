"""How a caller asks for images."""

from collections.abc import Sequence
from typing import Literal, TypedDict

from harness_rpc.errors import BadRequest
from harness_rpc.v1 import image_pb2

_FORMATS = {
    "array": image_pb2.IMAGE_FORMAT_LOSSLESS,
    "lossless": image_pb2.IMAGE_FORMAT_LOSSLESS,
    "raw": image_pb2.IMAGE_FORMAT_RAW,
    "png": image_pb2.IMAGE_FORMAT_PNG,
    "jpeg": image_pb2.IMAGE_FORMAT_JPEG,
    "jpg": image_pb2.IMAGE_FORMAT_JPEG,
}


class ImageOptions(TypedDict, total=False):
    cameras: Sequence[str] | None  # all by default
    format: Literal["array", "lossless", "raw", "png", "jpeg"]  # an exact array by default
    quality: int | None  # of a JPEG, 1 to 100
    max_side: int | None  # shrinks the image until neither side is longer
    crop: Sequence[int] | None  # x, y, width, height, in the source


def ask_for_images(options: ImageOptions, message: image_pb2.ImageOptions) -> None:
    if not options:
        message.format = image_pb2.IMAGE_FORMAT_LOSSLESS
        return
    if unknown := options.keys() - ImageOptions.__annotations__.keys():
        known = ", ".join(ImageOptions.__annotations__)
        raise BadRequest(f"there is no image option {min(unknown)!r}; there are: {known}")
    name = str(options.get("format") or "array").lower()
    if name not in _FORMATS:
        raise BadRequest(f"there is no format {name!r}; there are: array, png, jpeg, raw")
    message.format = _FORMATS[name]
    try:
        cameras = options.get("cameras") or ()
        message.cameras.extend([cameras] if isinstance(cameras, str) else cameras)
        for key in ("quality", "max_side"):
            if (value := options.get(key)) is not None:
                setattr(message, key, value)
                if not value:
                    raise ValueError
        if (crop := options.get("crop")) is not None:
            rect = message.crop
            rect.x, rect.y, rect.width, rect.height = crop
    except (TypeError, ValueError):
        raise BadRequest(
            f"bad image options {options!r:.200}: cameras are names, quality and max_side are "
            "whole numbers from 1, and crop is (x, y, width, height) in whole pixels"
        ) from None
