"""The calls `fk`, `ik` and `plan`. A pose is [x, y, z, qw, qx, qy, qz], or [x, y, z] as a goal."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from harness_rpc.errors import BadRequest
from harness_rpc.kinds.calls import KindCall
from harness_rpc.kinds.describing import scalars
from harness_rpc.kinds.reasons import Rejection, not_among, show
from harness_rpc.kinds.robot.profile import position_list
from harness_rpc.kinds.values import (
    as_flag,
    as_integer,
    as_number,
    as_numbers,
    as_table,
    as_text,
    not_finite,
)
from harness_rpc.v1 import profile_pb2, robot_pb2

MAX_PLAN_SECONDS = 600
# Leaves room for a quaternion written with two decimals.
UNIT_TOLERANCE = 0.02


def _finite(name: str, value: object) -> list[float]:
    numbers = as_numbers(name, value)
    if not all(map(math.isfinite, numbers)):
        raise not_finite(name, numbers)
    return numbers


def _pose(name: str, value: object, lengths: tuple[int, ...]) -> list[float]:
    pose = _finite(name, value)
    if len(pose) not in lengths:
        message = f"{name} has {len(pose)} numbers; a pose is [x, y, z, qw, qx, qy, qz]"
        raise Rejection("shape", len(pose), lengths, message)
    return pose


def hand_poses(result: object) -> dict[str, list[float]]:
    """The poses in a result of the worker's fk, by group. Raises Rejection."""
    table = as_table("it", result)
    poses = as_table("poses", table.get("poses", table))
    if not poses:
        raise Rejection("shape", 0, 1, "it holds no pose")
    return {group: _pose(f"the pose of {group}", pose, (7,)) for group, pose in poses.items()}


def _pose_messages(poses: Mapping[str, list[float]]) -> list[robot_pb2.HandPose]:
    return [
        robot_pb2.HandPose(
            group=as_text("a group's name", group),
            position=dict(zip("xyz", pose[:3], strict=True)),
            orientation=dict(zip("wxyz", pose[3:], strict=True)) if pose[3:] else None,
        )
        for group, pose in poses.items()
    ]


def _pose_list(pose: robot_pb2.HandPose) -> list[float]:
    q = pose.orientation
    rest = [q.w, q.x, q.y, q.z] if pose.HasField("orientation") else []
    return position_list(pose.position) + rest


def _pack_joints(given: dict[str, Any], key: str) -> list[float]:
    if key not in given:
        return []
    # On the wire an empty list means "the measured joints".
    if not (joints := as_numbers(key, given[key])):
        raise Rejection("shape", 0, 1, f"{key} is empty")
    return joints


def _pack_goals(given: dict[str, Any]) -> list[robot_pb2.HandPose]:
    if "poses" in given and given.keys() & {"pose", "group"}:
        raise Rejection("fields", None, None, "give either pose and group, or poses")
    one = {given.get("group", ""): given["pose"]} if "pose" in given else {}
    goals = as_table("poses", given.get("poses", one))
    return _pose_messages({group: _pose("pose", pose, (3, 7)) for group, pose in goals.items()})


def _joints(name: str, values: Sequence[float], profile: profile_pb2.Profile) -> np.ndarray | None:
    if not values:
        return None
    if len(values) != (count := len(profile.robot.action_low)):
        raise BadRequest(f"{name} has {len(values)} values; this robot has {count}")
    return np.array(_finite(name, values[:]))


def _goals(
    poses: Iterable[robot_pb2.HandPose], profile: profile_pb2.Profile
) -> dict[str, np.ndarray]:
    groups = [group.name for group in profile.robot.groups]
    goals: dict[str, np.ndarray] = {}
    for pose in poses:
        group = pose.group or (groups[0] if len(groups) == 1 else None)
        if group is None:
            raise BadRequest(f"name the group whose hand should move: {', '.join(groups)}")
        if group not in groups:
            raise not_among("group", "a group", group, groups)
        if group in goals or not pose.HasField("position"):
            raise BadRequest(f"{group} must have exactly one position")
        goal = goals[group] = np.array(_finite(f"the pose of {group}", _pose_list(pose)))
        if len(goal) == 7:
            if abs((length := math.hypot(*goal[3:])) - 1) > UNIT_TOLERANCE:
                raise BadRequest(f"the quaternion of {group} has length {length:.4g}, not 1")
            goal[3:] /= length
    return goals


def _fill_fk(result: object, reply: robot_pb2.FkResponse) -> None:
    reply.poses.extend(_pose_messages(hand_poses(result)))


def _ik_arguments(request: robot_pb2.IkRequest, profile: profile_pb2.Profile) -> dict[str, Any]:
    if not request.poses:
        raise BadRequest("give a pose")
    start = _joints("start", request.start, profile)
    return {"poses": _goals(request.poses, profile), "start": start}


def _plain_ik(profile: profile_pb2.Profile) -> dict[str, Any]:
    # Any position will do: one out of reach gets an answer too.
    goals = {group.name: [0.3, 0.0, 0.3] for group in profile.robot.groups[:1]}
    return {"poses": _pose_messages(goals)}


def _fill_ik(result: object, reply: robot_pb2.IkResponse) -> None:
    found = as_table("it", result)
    reply.success = as_flag("success", found["success"])
    if reply.success or found.get("joints") is not None:
        reply.joints.extend(_finite("joints", found["joints"]))
    for key in ("position_error_m", "orientation_error_rad"):
        if found.get(key) is not None:
            setattr(reply, key, as_number(key, found[key]))
    reply.reason = as_text("reason", found.get("reason") or "")


def _ik(reply: robot_pb2.IkResponse) -> dict[str, Any]:
    errors = {
        key: getattr(reply, key) if reply.HasField(key) else None
        for key in ("position_error_m", "orientation_error_rad")
    }
    joints = reply.joints[:] or None
    return {"success": reply.success, "joints": joints, **errors, "reason": reply.reason}


def _pack_plan(given: dict[str, Any]) -> robot_pb2.PlanRequest:
    return robot_pb2.PlanRequest(
        joints=_pack_joints(given, "joints"),
        poses=_pack_goals(given),
        straight=as_flag("straight", given.get("straight", False)),
        seconds=as_number("seconds", given["seconds"]) if "seconds" in given else None,
    )


def _plan_arguments(request: robot_pb2.PlanRequest, profile: profile_pb2.Profile) -> dict[str, Any]:
    if bool(request.joints) == bool(request.poses):
        raise BadRequest("give the goal as either joints or a pose")
    seconds = request.seconds if request.HasField("seconds") else None
    if seconds is not None and not 0 < seconds <= MAX_PLAN_SECONDS:
        raise BadRequest(f"seconds is {show(seconds)}; it must be above 0, to {MAX_PLAN_SECONDS}")
    return {
        "joints": _joints("joints", request.joints, profile),
        "poses": _goals(request.poses, profile) or None,
        "straight": request.straight,
        "seconds": seconds,
    }


def _plain_plan(profile: profile_pb2.Profile) -> dict[str, Any]:
    return {"joints": np.clip(0, profile.robot.action_low, profile.robot.action_high).tolist()}


def _fill_plan(result: object, reply: robot_pb2.PlanResponse) -> None:
    found = as_table("it", result)
    for waypoint in found["waypoints"]:
        reply.waypoints.add(joints=_finite("a waypoint", waypoint))
    for hit in found.get("collisions", ()):
        index = as_integer("a collision's waypoint", as_table("a collision", hit)["waypoint"])
        reply.collisions.add(waypoint=index, first=hit["first"], second=hit["second"])
    reached = as_flag("success", found.get("success", len(reply.waypoints) > 0))
    reply.success = reached and not reply.collisions
    reply.reason = as_text("reason", found.get("reason") or "")
    if reply.collisions and not reply.reason:
        first = reply.collisions[0]
        reply.reason = f"{first.first} would hit {first.second} at waypoint {first.waypoint}"


def _plan(reply: robot_pb2.PlanResponse) -> dict[str, Any]:
    return {
        "success": reply.success,
        "waypoints": [waypoint.joints[:] for waypoint in reply.waypoints],
        "collisions": [scalars(hit) for hit in reply.collisions],
        "reason": reply.reason,
    }


FK = KindCall(
    "fk",
    robot_pb2.FkRequest,
    robot_pb2.FkResponse,
    ("joints",),
    lambda given: robot_pb2.FkRequest(joints=_pack_joints(given, "joints")),
    lambda request, profile: {"joints": _joints("joints", request.joints, profile)},
    _fill_fk,
    lambda reply: {"poses": {pose.group: _pose_list(pose) for pose in reply.poses}},
)
IK = KindCall(
    "ik",
    robot_pb2.IkRequest,
    robot_pb2.IkResponse,
    ("pose", "group", "start", "poses"),
    lambda given: robot_pb2.IkRequest(poses=_pack_goals(given), start=_pack_joints(given, "start")),
    _ik_arguments,
    _fill_ik,
    _ik,
    _plain_ik,
)
PLAN = KindCall(
    "plan",
    robot_pb2.PlanRequest,
    robot_pb2.PlanResponse,
    ("joints", "pose", "group", "poses", "straight", "seconds"),
    _pack_plan,
    _plan_arguments,
    _fill_plan,
    _plan,
    _plain_plan,
)
CALLS = (FK, IK, PLAN)
