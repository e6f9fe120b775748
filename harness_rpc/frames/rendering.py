"""Applies a request's crop and size to a frame."""

from harness_rpc.errors import BadRequest
from harness_rpc.frames.drawing import draw
from harness_rpc.frames.frame import Frame
from harness_rpc.frames.pixels import Pixels
from harness_rpc.v1 import image_pb2 as pb

_FORMATS = frozenset(pb.ImageFormat.values())


def check_options(options: pb.ImageOptions) -> None:
    """Raises BadRequest for options that no frame could meet."""
    if options.format not in _FORMATS:
        raise BadRequest(f"unknown image format {options.format}: use png, jpeg, raw or lossless")
    if options.quality > 100:
        raise BadRequest(f"quality is {options.quality}; it must be 1 to 100")
    if options.HasField("crop") and (options.crop.width <= 0 or options.crop.height <= 0):
        raise BadRequest(f"the crop of {options.crop.width}x{options.crop.height} is empty")


def describe(frame: Frame, options: pb.ImageOptions, image: pb.Image) -> tuple[int, ...]:
    """Sets the size, pixel type and placement of `image`, and returns its array's shape."""
    image.pixel_type = frame.pixel_type
    if not options.max_side and not options.HasField("crop"):
        image.width, image.height = frame.width, frame.height
        return tuple(frame.pixels.shape)
    left, top, right, bottom = _region(frame, options)
    width, height = right - left, bottom - top
    longest = max(width, height)
    if 0 < options.max_side < longest:
        width = max(1, round(width * options.max_side / longest))
        height = max(1, round(height * options.max_side / longest))
    image.width, image.height = width, height
    if (width, height) != (frame.width, frame.height):
        placement = image.placement
        placement.origin_x, placement.origin_y = left, top
        placement.scale_x, placement.scale_y = width / (right - left), height / (bottom - top)
    return (height, width, *frame.pixels.shape[2:])


def render(frame: Frame, options: pb.ImageOptions, out: Pixels) -> None:
    """Writes the image into `out`, a contiguous array of the shape that `describe` gave."""
    draw(frame.pixels if out.shape == frame.pixels.shape else cropped(frame, options), out)


def cropped(frame: Frame, options: pb.ImageOptions) -> Pixels:
    if not options.HasField("crop"):
        return frame.pixels
    left, top, right, bottom = _region(frame, options)
    return frame.pixels[top:bottom, left:right]


def _region(frame: Frame, options: pb.ImageOptions) -> tuple[int, int, int, int]:
    if not options.HasField("crop"):
        return 0, 0, frame.width, frame.height
    crop = options.crop
    left, right = max(crop.x, 0), min(crop.x + crop.width, frame.width)
    top, bottom = max(crop.y, 0), min(crop.y + crop.height, frame.height)
    if left >= right or top >= bottom:
        raise BadRequest(
            f"the crop of {crop.width}x{crop.height} at ({crop.x}, {crop.y}) "
            f"lies outside the image of {frame.width}x{frame.height}"
        )
    return left, top, right, bottom
