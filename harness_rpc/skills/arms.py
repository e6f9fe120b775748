"""A robot's groups, and inverse kinematics for a worker that has only `fk`."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from harness_rpc.skills.base import Profile
from harness_rpc.skills.geometry import Vector, pose_error

_TOLERANCE = 1e-4  # metres and radians
_NUDGE_RAD = 1e-5
_MAX_STEP_RAD = 0.4
_DAMPING = 1e-4
_STARTS, _ROUNDS = 6, 40


class Group(NamedTuple):
    name: str
    joints: slice  # of a command
    gripper: int | None


def groups_of(profile: Profile) -> dict[str, Group]:
    groups, start = {}, 0
    for group in profile["groups"]:
        stop = start + len(group["joints"])
        gripper = stop if group["gripper"] else None
        groups[group["name"]] = Group(group["name"], slice(start, stop), gripper)
        start = stop if gripper is None else stop + 1
    return groups


def solve(
    hand: Callable[[Vector], Vector], goal: Vector, start: Vector, low: Vector, high: Vector
) -> Vector | None:
    """Joints for which `hand` gives `goal`, by damped least squares: from `start`, then from
    seeded guesses. A joint whose bounds are equal stays."""
    free, chance = np.flatnonzero(low < high), np.random.default_rng(0)
    nudges, joints = _NUDGE_RAD * np.eye(len(start))[free], start.copy()
    for _ in range(_STARTS):
        for _ in range(_ROUNDS):
            error = pose_error(hand(joints), goal)
            if np.abs(error).max() < _TOLERANCE:
                return joints
            slopes = np.array([error - pose_error(hand(joints + n), goal) for n in nudges])
            slopes /= _NUDGE_RAD
            step = np.linalg.solve(slopes @ slopes.T + _DAMPING * np.eye(len(free)), slopes @ error)
            joints[free] += step * _MAX_STEP_RAD / max(np.abs(step).max(), _MAX_STEP_RAD)
            joints = joints.clip(low, high)
        joints = chance.uniform(low, high)
    return None
