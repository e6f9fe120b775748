"""Reading an `embodiment.toml`, and the types of its keys, for workers."""

from harness_rpc.kinds import CameraSpec as CameraSpec
from harness_rpc.kinds import Embodiment as Embodiment
from harness_rpc.kinds import Point as Point
from harness_rpc.kinds import RobotFacts as RobotFacts
from harness_rpc.kinds import Vector as Vector
from harness_rpc.kinds import load_embodiment as load_embodiment

Camera = CameraSpec  # ALIAS
