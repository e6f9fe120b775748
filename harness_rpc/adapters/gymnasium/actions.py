"""Gymnasium's actions as commands. Nothing is clipped: the shield rejects what is out of bounds."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from gymnasium import Space

from harness_rpc.adapters.gymnasium.spaces import build_space
from harness_rpc.errors import ConfigError
from harness_rpc.kinds import KINDS


class Actions(NamedTuple):
    space: Space[Any]
    command: Callable[[Any], object]
    """Raises BadRequest for an action that no command stands for."""


def actions_of(profile: Mapping[str, Any]) -> Actions:
    """The action space that the profile declares, or else the one that its kind derives."""
    kind = KINDS[profile["kind"]]
    if not kind.gymnasium:
        supported = " or ".join(f"a {each.name}" for each in KINDS.values() if each.gymnasium)
        raise ConfigError(f"{profile['name']} is a {kind.name}, not {supported}")
    declared = build_space(profile["action_space"]) if "action_space" in profile else None
    return Actions(*kind.actions(profile, declared))
