"""Turns frames into `Image` messages, in the format that a request asks for."""

import numpy as np

from harness_rpc import _frames
from harness_rpc.frames.drawing import draw
from harness_rpc.frames.frame import Frame
from harness_rpc.frames.jpeg import DEFAULT_QUALITY, encode_jpeg
from harness_rpc.frames.pixels import DEPTH, Pixels
from harness_rpc.frames.png import encode_png
from harness_rpc.frames.rendering import cropped, describe
from harness_rpc.frames.tile_encoder import SendPart, TileEncoder
from harness_rpc.v1 import image_pb2 as pb


class ImageEncoder:
    """Encodes the images of one stream. Only one thread may use it at a time.

    A lossless image builds on the camera's previous one, so all must reach one decoder, in order.
    If one may have been lost, use a new encoder: it starts with a key frame.
    """

    def __init__(self) -> None:
        self._scaled: dict[str, Pixels] = {}
        self._tiles: dict[str, TileEncoder] = {}

    def encode(
        self,
        camera: str,
        frame: Frame,
        options: pb.ImageOptions,
        image: pb.Image,
        send_part: SendPart | None = None,
    ) -> None:
        """Encodes one frame, and keeps no reference to its memory.

        Args:
            camera: The camera's name.
            frame: The pixels.
            options: The format, crop and size that are wanted.
            image: The message to fill in. Its calibration is left alone.
            send_part: Gets messages with the first stripes of a lossless image, while the others
                are being coded. They are for `ImageDecoder.decode_part`, and `image` lacks them.

        Raises:
            BadRequest: The crop lies outside the frame.
        """
        image.camera = camera
        shape = describe(frame, options, image)
        pixels = cropped(frame, options)
        if pixels.shape != shape:
            scaled = self._scaled.get(camera)
            if scaled is None or scaled.shape != shape or scaled.dtype != pixels.dtype:
                scaled = self._scaled[camera] = np.empty(shape, pixels.dtype)
            draw(pixels, scaled)
            pixels = scaled
        wanted = options.format
        if wanted == pb.IMAGE_FORMAT_LOSSLESS:
            tiles = self._tiles.get(camera)
            if tiles is None or not tiles.fits(pixels):
                tiles = self._tiles[camera] = TileEncoder(pixels)
            tiles.encode(pixels, options.link_megabits, image, send_part)
        elif wanted == pb.IMAGE_FORMAT_RAW or frame.pixel_type == DEPTH:
            image.raw = _frames.to_bytes(pixels)
        elif wanted == pb.IMAGE_FORMAT_JPEG:
            image.jpeg = encode_jpeg(pixels, options.quality or DEFAULT_QUALITY)
        else:
            image.png = encode_png(pixels)
