"""What a model is told about a robot."""

from collections.abc import Iterator

from harness_rpc.kinds.base import ProfileDict
from harness_rpc.kinds.describing import pace_sentence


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
