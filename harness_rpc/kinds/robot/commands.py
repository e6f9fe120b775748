"""A robot's commands, between arrays and messages."""

import numpy as np

from harness_rpc.kinds.values import as_numbers, or_malformed
from harness_rpc.v1 import profile_pb2


@or_malformed
def pack(command: object, into: profile_pb2.Command) -> None:
    robot = into.robot
    robot.SetInParent()
    robot.targets.extend(as_numbers("a robot's command", command))


def unpack(command: profile_pb2.Command) -> np.ndarray | None:
    return np.array(command.robot.targets[:], np.float64) if command.HasField("robot") else None
