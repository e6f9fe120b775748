"""The frame path: a worker's pixels in, `Image` messages out, and back to arrays."""

from harness_rpc.frames.decoder import ImageDecoder as ImageDecoder
from harness_rpc.frames.encoded import EncodedImage as EncodedImage
from harness_rpc.frames.encoder import ImageEncoder as ImageEncoder
from harness_rpc.frames.frame import Frame as Frame
from harness_rpc.frames.frame import as_frame as as_frame
from harness_rpc.frames.geometry import CameraCalibration as CameraCalibration
from harness_rpc.frames.geometry import Placement as Placement
from harness_rpc.frames.jpeg import encode_jpeg as encode_jpeg
from harness_rpc.frames.pixels import DTYPES as DTYPES
from harness_rpc.frames.pixels import MAX_PIXELS as MAX_PIXELS
from harness_rpc.frames.pixels import MAX_SIDE as MAX_SIDE
from harness_rpc.frames.pixels import Pixels as Pixels
from harness_rpc.frames.pixels import shape_of as shape_of
from harness_rpc.frames.png import encode_png as encode_png
from harness_rpc.frames.rendering import check_options as check_options
from harness_rpc.frames.rendering import describe as describe
from harness_rpc.frames.rendering import render as render
