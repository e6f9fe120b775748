"""Makes the Profile message, from which shields are built, of an environment's merged facts."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec.structs import asdict

from harness_rpc import embodiment as schema
from harness_rpc.errors import ConfigError
from harness_rpc.kinds.game import channel_control
from harness_rpc.kinds.keys import BUTTONS, GAME_KEYS
from harness_rpc.kinds.merging import Merged
from harness_rpc.kinds.origins import origin_pattern
from harness_rpc.suggestions import suggest
from harness_rpc.v1 import desktop_pb2, game_pb2, profile_pb2, robot_pb2

SCREEN_HZ = 10
"""The control rate of a desktop or browser that names none."""


def make_profile(merged: Merged, calls: Sequence[str]) -> profile_pb2.Profile:
    facts = merged.facts
    profile = profile_pb2.Profile(
        embodiment=merged.embodiment,
        calls=calls,
        extra_json=json.dumps(merged.extra) if merged.extra else "",
    )
    try:
        _common(facts, profile)
        match facts:
            case schema.GameFacts():
                _game(facts, profile.game)
            case schema.DesktopFacts():
                _limits(facts.shield, profile.desktop.limits)
                profile.desktop.apps.extend(_distinct("apps", facts.apps))
            case schema.BrowserFacts():
                _limits(facts.shield, profile.browser.limits)
                origins = map(origin_pattern, facts.shield.allowed_origins)
                profile.browser.allowed_origins.extend(map(str, origins))
            case schema.RobotFacts():
                _robot(facts, profile.robot)
                _hands(facts, merged.given.get("shield", {}), calls, profile.robot)
    except ValueError as error:
        raise ConfigError(f"{merged.source}: {error}") from None
    return profile


def _common(facts: schema.Facts, profile: profile_pb2.Profile) -> None:
    pointed_at = isinstance(facts, schema.DesktopFacts | schema.BrowserFacts)
    paced = facts.max_hz or (facts.step_seconds and 1 / facts.step_seconds)
    control_hz = facts.control_hz or paced or (SCREEN_HZ if pointed_at else None)
    if facts.name is None:
        raise ValueError("missing key 'name'")
    if control_hz is None:
        raise ValueError("missing key 'control_hz'")
    if pointed_at and facts.screen is None:
        raise ValueError("missing key 'screen'")
    profile.name, profile.control_hz = facts.name, control_hz
    profile.step_limit = facts.step_limit or 0
    if facts.max_hz:
        profile.max_hz = facts.max_hz
    else:
        profile.step_seconds = facts.step_seconds or 1 / control_hz
    if facts.screen:
        profile.screen.width, profile.screen.height = facts.screen.width, facts.screen.height
    for name, camera in facts.cameras.items():
        added = profile.cameras.add(name=name, depth=camera.depth)
        if camera.width and camera.height:
            added.size.width, added.size.height = camera.width, camera.height


def _distinct(key: str, names: Iterable[str]) -> list[str]:
    counts = Counter(names)
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise ValueError(f"{repeated[0]!r} stands twice in '{key}'")
    return list(counts)


def _game(facts: schema.GameFacts, game: game_pb2.GameProfile) -> None:
    controls = facts.controls or schema.Controls(list(GAME_KEYS), list(BUTTONS))
    game.keys.extend(_distinct("controls.keys", controls.keys))
    game.buttons.extend(_distinct("controls.buttons", controls.buttons))
    game.fairness.CopyFrom(game_pb2.Fairness(**asdict(facts.shield.fairness)))
    for channel, names in facts.channels.items():
        for name in names:
            field, control = channel_control(name, controls.keys)
            if field == "buttons" and control not in controls.buttons:
                remedy = suggest(name, [*controls.keys, *controls.buttons, "dx", "dy"])
                raise ValueError(f"{name!r} in 'channels.{channel}' is not a control; {remedy}")
        game.channels.add(name=channel, controls=_distinct(f"channels.{channel}", names))


def _limits(limits: schema.InputLimits, into: desktop_pb2.InputLimits) -> None:
    for name in schema.InputLimits.__struct_fields__:
        setattr(into, name, getattr(limits, name))


def _robot(facts: schema.RobotFacts, robot: robot_pb2.RobotProfile) -> None:
    low, high = facts.action_low, facts.action_high
    if low is None or high is None:
        raise ValueError(f"missing key '{'action_low' if low is None else 'action_high'}'")
    if len(low) != len(high):
        raise ValueError(f"'action_low' has {len(low)} values and 'action_high' {len(high)}")
    for index, (bottom, top) in enumerate(zip(low, high, strict=True)):
        if bottom > top:
            raise ValueError(f"'action_low[{index}]' is {bottom}, above its 'action_high' of {top}")
    robot.action_low.extend(low)
    robot.action_high.extend(high)
    robot.joint_limit_tolerance_rad = facts.shield.joint_limit_tolerance_rad
    robot.max_joint_jump_rad = facts.shield.max_joint_jump_rad

    _distinct("groups", (group.name for group in facts.groups))
    names: list[str] = []
    for group in facts.groups:
        joints, gripper = group.joints, group.gripper
        if isinstance(joints, int):
            joints = [f"{group.name}_{index}" for index in range(joints)]
        if gripper is True:
            gripper = f"{group.name}_gripper"
        robot.groups.add(name=group.name, joints=joints, gripper=gripper or None)
        names += [*joints, gripper] if gripper else joints
    if facts.groups and len(_distinct("groups", names)) != len(low):
        raise ValueError(
            f"'groups' make {len(names)} values (each group's joints, then one for its gripper), "
            f"but 'action_low' has {len(low)}"
        )


def _hands(
    facts: schema.RobotFacts,
    given: dict[str, object],
    calls: Sequence[str],
    robot: robot_pb2.RobotProfile,
) -> None:
    """Refuses each combination in which a check that someone counts on could not be made."""
    groups = [group.name for group in facts.groups]
    kinematics = [name for name in ("fk", "ik", "plan") if name in calls]
    if kinematics and not groups:
        raise ValueError(
            f"missing key 'groups', which a worker with {kinematics[0]} needs; if its call() has "
            "no such answer, list those that it has under 'calls' in its profile()"
        )
    if "fk" not in calls:
        limits = [key for key in ("workspace", "max_cartesian_jump_m") if given.get(key)]
        if needs := [f"'shield.{key}'" for key in limits] + kinematics:
            raise ValueError(f"{needs[0]} needs a worker with fk, by which the shield finds hands")
        return
    robot.max_cartesian_jump_m = facts.shield.max_cartesian_jump_m
    for group, box in facts.shield.workspace.items():
        if group not in groups:
            raise ValueError(f"unknown key 'shield.workspace.{group}'; {suggest(group, groups)}")
        low, high = (dict(zip("xyz", corner, strict=True)) for corner in (box.low, box.high))
        robot.workspaces.add(group=group, low=low, high=high)
