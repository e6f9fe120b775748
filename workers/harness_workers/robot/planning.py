"""Direct paths, timed so that each waypoint passes the shield."""

import math
from itertools import pairwise
from typing import Any

import numpy as np

from harness_rpc import BadRequest

from .actuators import FloatArray
from .collisions import Collisions
from .description import RobotDescription
from .engine import mujoco
from .kinematics import Kinematics, Poses, rotation_between
from .simulation import Simulation

# Where the caller names no time, these are the speeds at the middle of a motion.
JOINT_SPEED_RAD_S = 2.5
HAND_SPEED_M_S = 0.7
MAX_WAYPOINTS = 100_000
# The spacing of a straight line's solved points, and of the checks for collisions.
_LINE_STEP_M, _LINE_STEP_RAD, _CHECK_STEP_RAD = 0.01, 0.05, 0.01
_CHECKED_WAYPOINTS = 2000
# Between two points of a line, more than this is a flip of the arm and not a motion.
_FLIP_RAD = 0.35
# The peak speed of a minimum-jerk motion, over its mean speed.
_PEAK_TO_MEAN = 1.875


class _NoPath(Exception):
    """Planning failed. The text is the plan's `reason`."""


class Planner:
    """Plans a direct path in joint space or a straight line of the hands."""

    def __init__(
        self, simulation: Simulation, kinematics: Kinematics, description: RobotDescription
    ) -> None:
        self._simulation, self._kinematics = simulation, kinematics
        self._actuators = simulation.actuators
        self._period = description.period
        self._limits = description.facts.shield

    def plan(
        self, joints: FloatArray | None, poses: Poses | None, straight: bool, seconds: float | None
    ) -> dict[str, Any]:
        """Starts at the targets being held, so that a grip stays as firm as it is."""
        actuators = self._actuators
        start = actuators.targets(self._simulation.data).clip(actuators.low, actuators.high)
        try:
            if straight:
                knots = self._line(start, poses, None if joints is None else self._in_range(joints))
            else:
                knots = np.array([start, self._goal(start, joints, poses)])
            progress, waypoints = self._timed(knots, seconds)
        except _NoPath as error:
            return {"success": False, "waypoints": [], "reason": str(error)}
        return {"waypoints": waypoints, "collisions": self._collisions(knots, progress)}

    def _goal(
        self, start: FloatArray, joints: FloatArray | None, poses: Poses | None
    ) -> FloatArray:
        if joints is not None:
            return self._in_range(joints)
        assert poses is not None
        found = self._kinematics.solve(poses, start)
        if not found.success:
            raise _NoPath(found.reason)
        return found.joints

    def _in_range(self, joints: FloatArray) -> FloatArray:
        actuators, slack = self._actuators, self._limits.joint_limit_tolerance_rad
        outside = (joints < actuators.low - slack) | (joints > actuators.high + slack)
        for index in np.flatnonzero(outside):
            raise _NoPath(
                f"{actuators.names[index]} would be {joints[index]:.6g}; "
                f"its range is {actuators.low[index]:.6g} to {actuators.high[index]:.6g}"
            )
        return joints

    def _line(self, start: FloatArray, poses: Poses | None, end: FloatArray | None) -> FloatArray:
        """Joints at even steps along straight lines of the hands, to `poses` or to `end`."""
        kinematics = self._kinematics
        if end is not None:
            poses = {group: np.array(pose) for group, pose in kinematics.hands(end).items()}
        else:
            self._goal(start, None, poses)  # fails early if the goal is out of reach
        assert poses is not None
        origins = {group: np.array(pose) for group, pose in kinematics.hands(start).items()}
        count = max(_line_steps(origins[group], goal) for group, goal in poses.items())
        if end is not None:
            count = max(count, math.ceil(self._max_joint_change(end - start) / _LINE_STEP_RAD))
        knots = [start]
        for index in range(1, count + 1):
            goals = {g: _pose_between(origins[g], goal, index / count) for g, goal in poses.items()}
            last = knots[-1]
            guess = last if end is None else last + (end - last) / (count + 1 - index)
            found = kinematics.descend(goals, guess)
            if not found.success or self._max_joint_change(found.joints - last) > _FLIP_RAD:
                raise _NoPath(f"the arm can follow only {(index - 1) / count:.0%} of the line")
            knots.append(found.joints)
        if end is not None:
            knots[-1] = end
        return np.array(knots)

    def _timed(self, knots: FloatArray, seconds: float | None) -> tuple[FloatArray, FloatArray]:
        """How far along the knots each waypoint is, from 0 to 1, and the waypoints."""
        joint_step, hand_step = self._limits.max_joint_jump_rad, self._limits.max_cartesian_jump_m
        if seconds is None:
            joint_step = min(joint_step, JOINT_SPEED_RAD_S * self._period)
            hand_step = min(hand_step, HAND_SPEED_M_S * self._period)
        # The first step must also pass from the measured joints, so leave some room.
        joint_step, hand_step = 0.9 * joint_step, 0.9 * hand_step
        length = self._max_joint_change(np.diff(knots, axis=0)) * (len(knots) - 1)
        needed = max(_PEAK_TO_MEAN * length / joint_step, (seconds or 0) / self._period - 1e-9, 1)
        while needed <= MAX_WAYPOINTS:
            time = np.linspace(0, 1, math.ceil(needed) + 1)
            progress = time**3 * (10 - 15 * time + 6 * time**2)  # least jerk
            path = _interpolate_joints(knots, progress)
            hands = np.array([list(self._kinematics.hands(joints).values()) for joints in path])
            positions = hands[:, :, :3]
            stride = np.linalg.norm(np.diff(positions, axis=0), axis=2).max()
            if stride <= hand_step:
                self._check_workspaces(positions)
                return progress[1:], path[1:]
            needed = math.ceil(needed) * stride / hand_step
        raise BadRequest(f"the path would have more than {MAX_WAYPOINTS:,} waypoints")

    def _check_workspaces(self, positions: FloatArray) -> None:
        for index, group in enumerate(self._actuators.hands):
            if box := self._limits.workspace.get(group):
                track = positions[:, index]
                outside = np.linalg.norm(track - track.clip(box.low, box.high), axis=1)
                for before in np.flatnonzero(np.diff(outside) > 0):
                    raise _NoPath(
                        f"the hand of {group} would leave its workspace of {box.low} to "
                        f"{box.high} at {track[before + 1].round(3).tolist()}"
                    )

    def _collisions(self, knots: FloatArray, progress: FloatArray) -> list[dict[str, Any]]:
        """Checks between the waypoints too, so as not to step over a thin obstacle."""
        length = sum(self._max_joint_change(after - before) for before, after in pairwise(knots))
        samples = np.linspace(0, 1, math.ceil(length / _CHECK_STEP_RAD) + 2)[1:]
        samples = np.union1d(samples, progress[:: len(progress) // _CHECKED_WAYPOINTS + 1])
        collisions = Collisions(self._simulation, self._kinematics, knots[0])
        indices = np.searchsorted(progress, samples).clip(max=len(progress) - 1).tolist()
        return [
            {"waypoint": index, "first": first, "second": second}
            for index, joints in zip(indices, _interpolate_joints(knots, samples), strict=True)
            for first, second in collisions.at(joints)
        ]

    def _max_joint_change(self, change: FloatArray) -> float:
        """The largest change of a joint. Grippers have units of their own and don't count."""
        return float(np.abs(change[..., self._actuators.joint_indices]).max(initial=0))


def _interpolate_joints(knots: FloatArray, progress: FloatArray) -> FloatArray:
    at = np.linspace(0, 1, len(knots))
    return np.column_stack([np.interp(progress, at, values) for values in knots.T])


def _line_steps(origin: FloatArray, goal: FloatArray) -> int:
    angle = np.linalg.norm(rotation_between(origin[3:], goal[3:])) if len(goal) == 7 else 0
    distance = math.dist(origin[:3], goal[:3])
    return math.ceil(max(distance / _LINE_STEP_M, angle / _LINE_STEP_RAD, 1))


def _pose_between(origin: FloatArray, goal: FloatArray, share: float) -> FloatArray:
    pose = origin[: len(goal)].copy()
    pose[:3] += share * (goal[:3] - origin[:3])
    if len(goal) == 7:
        mujoco.mju_quatIntegrate(pose[3:], rotation_between(origin[3:], goal[3:]), share)
    return pose
