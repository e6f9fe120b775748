"""Turns the image arguments of `observe`, `tick`, `ticks` and `frames` into a message."""

from collections.abc import Sequence
from typing import Literal, TypedDict

from harness_rpc.errors import BadRequest
from harness_rpc.v1 import image_pb2

FormatName = Literal["array", "lossless", "raw", "png", "jpeg"]

_FORMATS = {
    "array": image_pb2.IMAGE_FORMAT_LOSSLESS,
    "lossless": image_pb2.IMAGE_FORMAT_LOSSLESS,
    "raw": image_pb2.IMAGE_FORMAT_RAW,
    "png": image_pb2.IMAGE_FORMAT_PNG,
    "jpeg": image_pb2.IMAGE_FORMAT_JPEG,
    "jpg": image_pb2.IMAGE_FORMAT_JPEG,
}
_DEFAULT_FORMAT = _FORMATS["array"]


class ImageOptions(TypedDict, total=False):
    """The image arguments of `Env.observe`, for code that passes them on."""

    cameras: Sequence[str] | None
    format: FormatName
    quality: int | None
    max_side: int | None
    crop: Sequence[int] | None


def pack_image_options(
    message: image_pb2.ImageOptions,
    cameras: Sequence[str] | None,
    format: FormatName | None,
    quality: int | None,
    max_side: int | None,
    crop: Sequence[int] | None,
) -> None:
    try:
        message.format = _FORMATS[str(format).lower()] if format else _DEFAULT_FORMAT
        if cameras:
            message.cameras.extend([cameras] if isinstance(cameras, str) else cameras)
        if quality is not None or max_side is not None:
            if quality == 0 or max_side == 0:
                raise ValueError  # the worker would read 0 as "not given"
            message.quality, message.max_side = quality or 0, max_side or 0
        if crop is not None:
            message.crop.x, message.crop.y, message.crop.width, message.crop.height = crop
    except KeyError:
        raise BadRequest(f"no format {format!r}; use array, png, jpeg or raw") from None
    except (TypeError, ValueError):
        raise BadRequest(
            f"bad image options ({cameras=!r:.80}, {quality=!r:.20}, {max_side=!r:.20}, "
            f"{crop=!r:.80}): cameras are names, quality and max_side are whole numbers from 1, "
            "and crop is (x, y, width, height) in whole pixels"
        ) from None
