"""A robot's shield: shape, finite, joint_limit, joint_jump, workspace and cartesian_jump."""

import math
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
from google.protobuf.unknown_fields import UnknownFieldSet

from harness_rpc._bounds import Fault, JointBounds, box_distance, hand_distance
from harness_rpc.errors import WorkerError
from harness_rpc.kinds.reasons import Rejection, reason
from harness_rpc.kinds.robot.calls import hand_poses
from harness_rpc.kinds.robot.commands import unpack
from harness_rpc.kinds.robot.profile import joint_names, position_list
from harness_rpc.kinds.shields import CheckResult, WorkerAccess
from harness_rpc.kinds.values import not_finite, wrong_form
from harness_rpc.v1 import common_pb2, profile_pb2

MAX_BYTES = 1 << 16
MAX_REASONS = 32

Hands = dict[str, list[float]]


class RobotShield:
    """Checks joints with `JointBounds`, in Cython, then the hands through the worker's `fk`."""

    # A robot holds its last target, so there is nothing to release.
    idle_command = None

    def __init__(self, profile: profile_pb2.Profile, worker: WorkerAccess) -> None:
        self._robot = robot = profile.robot
        self._worker = worker
        self._names = joint_names(robot)
        self._is_arm = bool(robot.groups)
        self._has_hands = robot.HasField("max_cartesian_jump_m")
        grippers = {group.gripper for group in robot.groups}
        self._bounds = JointBounds(
            robot.action_low[:],
            robot.action_high[:],
            [math.inf if name in grippers else robot.max_joint_jump_rad for name in self._names],
            robot.joint_limit_tolerance_rad,
        )
        self._boxes = {
            box.group: (position_list(box.low), position_list(box.high)) for box in robot.workspaces
        }
        self._last_hands: Hands = {}
        self._checked_hands: Hands = {}

    def check(self, command: profile_pb2.Command, period: int) -> CheckResult:
        robot = command.robot
        targets, count = robot.targets, len(self._names)
        if (
            len(targets) != count
            or command.ByteSize() > MAX_BYTES
            or UnknownFieldSet(command)
            or UnknownFieldSet(robot)
        ):
            if wrong := wrong_form(command, "robot", "shape", MAX_BYTES):
                return None, [wrong]
            message = f"the command has {len(targets)} values; this robot takes {count}"
            return unpack(command), [reason("shape", len(targets), count, message)]
        target = np.array(targets[:])
        measured: Any = self._worker.state().get("joints")
        if measured is None and self._is_arm:
            raise WorkerError("a robot with groups must give its measured 'joints' in its state")
        try:
            faults = self._bounds.check(target, measured)
        except (TypeError, ValueError, KeyError) as error:
            raise WorkerError(f"the state's 'joints' are unusable: {error}") from None
        if faults:
            return target, list(islice(self._explain(faults, target, measured), MAX_REASONS))
        return target, self._check_hands(target, measured) if self._has_hands else ()

    def commit(self, period: int) -> None:
        self._bounds.commit()
        self._last_hands = self._checked_hands

    def save(self) -> object:
        return self._bounds.save(), self._last_hands

    def load(self, saved: Any) -> None:
        last, self._last_hands = saved
        self._bounds.load(last)

    def _explain(
        self, faults: int, target: np.ndarray, measured: Any
    ) -> Iterator[common_pb2.Reason]:
        """The first check that failed, once for each joint that failed it."""
        robot, last = self._robot, self._bounds.save()
        fault = next(f for f in (Fault.FINITE, Fault.JOINT_LIMIT, Fault.JOINT_JUMP) if faults & f)
        for index in self._bounds.joints_with(fault):
            name, goal = self._names[index], float(target[index])
            if fault == Fault.FINITE:
                yield not_finite(name, goal).reason
            elif fault == Fault.JOINT_LIMIT:
                low, high = robot.action_low[index], robot.action_high[index]
                message = f"{name} would be {goal:.6g}; its range is {low:.6g} to {high:.6g}"
                yield reason("joint_limit", goal, [low, high], message)
            else:
                gaps = abs(goal - last[index]), abs(goal - float(measured[index]))
                yield _jump("joint_jump", name, *gaps, robot.max_joint_jump_rad, "rad")

    def _hands(self, joints: Any) -> Hands:
        # A copy, so that no fk can alter the command.
        result = self._worker.call("fk", joints=np.array(joints, np.float64))
        try:
            hands = hand_poses(result)
        except Rejection as error:
            raise WorkerError(f"the result of fk is unusable: {error}") from None
        for group in (*self._boxes, *self._last_hands):
            if group not in hands:
                raise WorkerError(f"the result of fk lacks the pose of {group}")
        return hands

    def _check_hands(self, target: np.ndarray, measured: Any) -> list[common_pb2.Reason]:
        self._checked_hands = hands = self._hands(target)
        limit, last = self._robot.max_cartesian_jump_m, self._last_hands
        outside, far = {}, {}
        for group, box in self._boxes.items():
            if distance := box_distance(hands[group], *box):
                outside[group] = distance
        for group, hand in hands.items():
            gap = hand_distance(hand, last[group]) if group in last else math.nan
            if not gap <= limit:
                far[group] = gap
        if not (outside or far):
            return []
        # Either fault may still pass, judged from where the hands are now. That takes a second fk,
        # which most commands are spared.
        now = self._hands(measured)
        if now.keys() != hands.keys():
            raise WorkerError("fk must give the same hands for all joints")
        return [
            self._left_box(group, hands[group], distance)
            for group, distance in outside.items()
            if distance > box_distance(now[group], *self._boxes[group])
        ] or [
            _jump("cartesian_jump", f"the hand of {group}", gap, distance, limit, "m")
            for group, gap in far.items()
            if (distance := hand_distance(hands[group], now[group])) > limit
        ]

    def _left_box(self, group: str, hand: list[float], distance: float) -> common_pb2.Reason:
        low, high = self._boxes[group]
        message = (
            f"the hand of {group} would be at {[round(value, 4) for value in hand[:3]]}, "
            f"{distance:.4g} m outside its workspace of {low} to {high}"
        )
        return reason("workspace", hand[:3], {"low": low, "high": high}, message)


def _jump(
    check: str, what: str, from_last: float, from_now: float, limit: float, unit: str
) -> common_pb2.Reason:
    """`from_last` is NaN before the first command."""
    first = math.isnan(from_last)
    earlier = "" if first else f"{from_last:.6g} {unit} from its last target and "
    message = (
        f"{what} is {earlier}{from_now:.6g} {unit} from where it is; "
        f"the limit is {limit:g} (max_{check}_{unit})"
    )
    return reason(check, from_now if first else min(from_last, from_now), limit, message)


SHIELD = RobotShield
