"""An image's geometry: where it lies in its source, and its camera's matrices."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from harness_rpc.errors import CorruptFrame
from harness_rpc.frames.pixels import Pixels
from harness_rpc.v1 import image_pb2 as pb


class Placement(NamedTuple):
    """Where a cropped or scaled image lies in the camera's full image, which is its source.

    Attributes:
        origin: The image's top left corner in the source, as (x, y) in pixels.
        scale: Image pixels for each source pixel, as (x, y). At most 1.
    """

    origin: tuple[int, int] = (0, 0)
    scale: tuple[float, float] = (1.0, 1.0)

    @staticmethod
    def of(image: pb.Image) -> "Placement":
        if not image.HasField("placement"):
            return _IDENTITY
        placement = image.placement
        scale = (placement.scale_x, placement.scale_y)
        if not all(0 < factor < math.inf for factor in scale):
            raise CorruptFrame(f"an image has the impossible scale {scale}")
        return Placement((placement.origin_x, placement.origin_y), scale)

    def to_source(self, x: float, y: float) -> tuple[float, float]:
        """Returns the point of the source that the image shows at (x, y), such as where to click.

        A pixel's centre is at (x + 0.5, y + 0.5).
        """
        return self.origin[0] + x / self.scale[0], self.origin[1] + y / self.scale[1]


_IDENTITY = Placement()


class CameraCalibration(NamedTuple):
    """A camera's matrices, in OpenCV's convention, for its image before any crop or scaling."""

    intrinsics: Pixels  # 3x3
    camera_to_world: Pixels  # 4x4

    @classmethod
    def of(cls, image: pb.Image) -> "CameraCalibration":
        return cls(
            np.reshape(image.calibration.intrinsics, (3, 3)),
            np.reshape(image.calibration.camera_to_world, (4, 4)),
        )

    @classmethod
    def by_camera(cls, images: Iterable[pb.Image]) -> dict[str, "CameraCalibration"]:
        return {image.camera: cls.of(image) for image in images if image.HasField("calibration")}
