"""A robot's command in a few words."""

from collections.abc import Sequence


def caption(command: Sequence[float], target: object) -> str:
    return " ".join(f"{joint:z.3f}" for joint in command)
