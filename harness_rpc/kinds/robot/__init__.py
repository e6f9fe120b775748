"""The kind `robot`: absolute joint targets, under six checks in a fixed order."""

from harness_rpc.kinds.base import Kind

ROBOT = Kind("robot", __name__, joint_targets=True, gymnasium=True)
