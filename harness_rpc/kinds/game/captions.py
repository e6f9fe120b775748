"""A game's command in a few words."""

from collections.abc import Mapping
from typing import Any


def caption(command: Mapping[str, Any], target: object) -> str:
    held = [*command.get("keys", ()), *(f"{name} button" for name in command.get("buttons", ()))]
    moves = [f"{axis} {command[axis]:+.4g}" for axis in ("dx", "dy") if command.get(axis)]
    return "  ".join(filter(None, [" + ".join(held), *moves])) or "nothing held"
