"""A robot's profile as agents read it: as a dict, and as lines of a model's prompt."""

from collections.abc import Iterator
from typing import Any

from harness_rpc.kinds.base import ProfileDict
from harness_rpc.kinds.describing import camera_dict, pace_sentence
from harness_rpc.v1 import profile_pb2, robot_pb2


def describe(profile: profile_pb2.Profile) -> dict[str, Any]:
    robot = profile.robot
    shield: dict[str, Any] = {
        "joint_limit_tolerance_rad": robot.joint_limit_tolerance_rad,
        "max_joint_jump_rad": robot.max_joint_jump_rad,
    }
    if robot.HasField("max_cartesian_jump_m"):
        shield["max_cartesian_jump_m"] = robot.max_cartesian_jump_m
        shield["workspace"] = {
            box.group: {"low": position_list(box.low), "high": position_list(box.high)}
            for box in robot.workspaces
        }
    return {
        "cameras": camera_dict(profile),
        "groups": [
            {"name": group.name, "joints": group.joints[:], "gripper": group.gripper or False}
            for group in robot.groups
        ],
        "joint_names": joint_names(robot),
        "action_low": robot.action_low[:],
        "action_high": robot.action_high[:],
        "shield": shield,
    }


def joint_names(robot: robot_pb2.RobotProfile) -> list[str]:
    """The name of each value of a command."""
    names = [name for group in robot.groups for name in (*group.joints, group.gripper) if name]
    return names or [f"action[{index}]" for index in range(len(robot.action_low))]


def position_list(position: robot_pb2.Position) -> list[float]:
    return [position.x, position.y, position.z]


def prompt(profile: ProfileDict) -> Iterator[str]:
    yield pace_sentence(profile)
    bounds = zip(profile["joint_names"], profile["action_low"], profile["action_high"], strict=True)
    ranges = {name: f"{name} {low:.4g} to {high:.4g}" for name, low, high in bounds}
    if not profile["groups"]:
        yield f"An action has these values: {', '.join(ranges.values())}."
        return
    yield "Lengths are in metres in the world's frame, and angles in radians."
    if "plan" in profile["calls"]:
        yield "A move that would hit something is refused. To push or press, set `touch`."
    for group in profile["groups"]:
        joints = ", ".join(ranges[name] for name in group["joints"])
        gripper = ", and a gripper" if group["gripper"] else ""
        yield f"The group {group['name']!r} has {joints}{gripper}."
    for name, box in profile["shield"].get("workspace", {}).items():
        yield f"The hand of {name!r} must stay between {box['low']} and {box['high']}."
