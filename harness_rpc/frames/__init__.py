"""The frame path: a worker's pixels in, `Image` messages out, and back to arrays."""

from harness_rpc.frames.calibration import CameraCalibration
from harness_rpc.frames.decoder import ImageDecoder
from harness_rpc.frames.encoded import EncodedImage
from harness_rpc.frames.encoder import ImageEncoder
from harness_rpc.frames.frame import Frame, as_frame
from harness_rpc.frames.jpeg import encode_jpeg
from harness_rpc.frames.pixels import DTYPES, MAX_PIXELS, MAX_SIDE, Pixels, shape_of
from harness_rpc.frames.placement import Placement
from harness_rpc.frames.png import encode_png
from harness_rpc.frames.rendering import check_options, describe, render

__all__ = [
    "DTYPES",
    "MAX_PIXELS",
    "MAX_SIDE",
    "CameraCalibration",
    "EncodedImage",
    "Frame",
    "ImageDecoder",
    "ImageEncoder",
    "Pixels",
    "Placement",
    "as_frame",
    "check_options",
    "describe",
    "encode_jpeg",
    "encode_png",
    "render",
    "shape_of",
]
