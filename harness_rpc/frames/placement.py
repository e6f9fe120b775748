"""Where a cropped or scaled image lies in its source."""

import math
from typing import NamedTuple

from harness_rpc.errors import CorruptFrame
from harness_rpc.v1 import image_pb2 as pb


class Placement(NamedTuple):
    """The image's top left corner in the source, and its scale (at most 1), each as (x, y)."""

    origin: tuple[int, int] = (0, 0)
    scale: tuple[float, float] = (1.0, 1.0)

    @staticmethod
    def of(image: pb.Image) -> "Placement":
        if not image.HasField("placement"):
            return _WHOLE
        placement = image.placement
        scale = (placement.scale_x, placement.scale_y)
        if not all(0 < factor < math.inf for factor in scale):
            raise CorruptFrame(f"an image has the impossible scale {scale}")
        return Placement((placement.origin_x, placement.origin_y), scale)

    def to_source(self, x: float, y: float) -> tuple[float, float]:
        """The point of the source that (x, y) shows. A pixel's centre is at (x + 0.5, y + 0.5)."""
        return self.origin[0] + x / self.scale[0], self.origin[1] + y / self.scale[1]


_WHOLE = Placement()
