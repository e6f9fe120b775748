"""A robot's groups, and inverse kinematics for a worker that has only `fk`."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from harness_rpc.kinds.base import ProfileDict
from harness_rpc.skills.geometry import Vector, pose_error

_TOLERANCE = 1e-4  # metres and radians
_DELTA_RAD = 1e-5  # for finite differences
_MAX_STEP_RAD = 0.4
_DAMPING = 1e-4
_RESTARTS, _ITERATIONS = 6, 40


class ArmLayout(NamedTuple):
    """Where one arm's joints and gripper are in a command."""

    name: str
    joints: slice
    gripper: int | None


def groups_of(profile: ProfileDict) -> dict[str, ArmLayout]:
    groups, start = {}, 0
    for group in profile["groups"]:
        stop = start + len(group["joints"])
        gripper = stop if group["gripper"] else None
        groups[group["name"]] = ArmLayout(group["name"], slice(start, stop), gripper)
        start = stop if gripper is None else stop + 1
    return groups


def solve_ik(
    hand: Callable[[Vector], Vector], goal: Vector, start: Vector, low: Vector, high: Vector
) -> Vector | None:
    """Joints for which `hand` gives `goal`, by damped least squares: from `start`, then from
    seeded guesses. A joint whose bounds are equal is held fixed."""
    free, rng = np.flatnonzero(low < high), np.random.default_rng(0)
    deltas, joints = _DELTA_RAD * np.eye(len(start))[free], start.copy()
    for _ in range(_RESTARTS):
        for _ in range(_ITERATIONS):
            error = pose_error(hand(joints), goal)
            if np.abs(error).max() < _TOLERANCE:
                return joints
            gradients = np.array([error - pose_error(hand(joints + n), goal) for n in deltas])
            gradients /= _DELTA_RAD
            step = np.linalg.solve(
                gradients @ gradients.T + _DAMPING * np.eye(len(free)), gradients @ error
            )
            joints[free] += step * _MAX_STEP_RAD / max(np.abs(step).max(), _MAX_STEP_RAD)
            joints = joints.clip(low, high)
        joints = rng.uniform(low, high)
    return None
