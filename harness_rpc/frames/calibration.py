"""A camera's geometry."""

from typing import NamedTuple

import numpy as np

from harness_rpc.frames.pixels import Pixels
from harness_rpc.v1 import image_pb2 as pb


class Calibration(NamedTuple):
    """In OpenCV's convention, for the camera's whole image before any crop or scaling."""

    intrinsics: Pixels  # 3x3
    camera_to_world: Pixels  # 4x4

    @classmethod
    def of(cls, image: pb.Image) -> "Calibration":
        return cls(
            np.reshape(image.calibration.intrinsics, (3, 3)),
            np.reshape(image.calibration.camera_to_world, (4, 4)),
        )
