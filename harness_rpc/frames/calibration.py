"""A camera's geometry."""

from typing import NamedTuple

import numpy as np

from harness_rpc.frames.pixels import Pixels
from harness_rpc.v1 import image_pb2 as pb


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
