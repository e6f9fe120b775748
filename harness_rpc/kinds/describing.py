"""A Profile message as the plain dict that agents read. It has the keys of an embodiment."""

import json
from typing import Any

from google.protobuf.message import Message

from harness_rpc.kinds.values import tidy
from harness_rpc.v1 import game_pb2, profile_pb2, robot_pb2


def profile_dict(profile: profile_pb2.Profile) -> dict[str, Any]:
    kind, pace_key = profile.WhichOneof("kind"), profile.WhichOneof("pace") or "step_seconds"
    pace = {pace_key: tidy(getattr(profile, pace_key))}
    facts: dict[str, Any] = {
        "kind": kind,
        "name": profile.name,
        "embodiment": profile.embodiment or None,
        "control_hz": tidy(profile.control_hz),
        "pace": pace,
        **pace,
        "step_limit": profile.step_limit or None,
        "calls": profile.calls[:],
    }
    if profile.HasField("screen"):
        facts["screen"] = _scalars(profile.screen)
    if profile.cameras or kind == "robot":
        facts["cameras"] = {
            camera.name: (_scalars(camera.size) if camera.HasField("size") else {})
            | {"depth": camera.depth}
            for camera in profile.cameras
        }
    if kind == "game":
        facts |= _game(profile.game)
    elif kind == "desktop":
        facts |= {"apps": profile.desktop.apps[:], "shield": _scalars(profile.desktop.limits)}
    elif kind == "browser":
        origins = profile.browser.allowed_origins[:]
        facts["shield"] = _scalars(profile.browser.limits) | {"allowed_origins": origins}
    elif kind == "robot":
        facts |= _robot(profile.robot)
    extra = json.loads(profile.extra_json or "{}")
    return facts | {key: value for key, value in extra.items() if key not in facts}


def _scalars(message: Message) -> dict[str, Any]:
    values = {name: getattr(message, name) for name in message.DESCRIPTOR.fields_by_name}
    return {name: tidy(v) if isinstance(v, float) else v for name, v in values.items()}


def _game(game: game_pb2.GameProfile) -> dict[str, Any]:
    return {
        "controls": {"keys": game.keys[:], "buttons": game.buttons[:]},
        "channels": {channel.name: channel.controls[:] for channel in game.channels},
        "shield": {"fairness": _scalars(game.fairness)},
    }


def _robot(robot: robot_pb2.RobotProfile) -> dict[str, Any]:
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
