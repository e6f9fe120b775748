"""Gymnasium's actions as commands. Nothing here clips: what is out of bounds meets the shield."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space, spaces

from harness_rpc.adapters.gymnasium.spaces import build_space
from harness_rpc.errors import BadRequest, ConfigError


class Actions(NamedTuple):
    space: Space[Any]
    command: Callable[[Any], Any]
    """Raises BadRequest for an action that no command stands for."""


def actions_of(profile: Mapping[str, Any]) -> Actions:
    """A worker may name its own space, as the bench `gym` does. Else its controls give one."""
    own = build_space(profile["action_space"]) if "action_space" in profile else None
    if profile["kind"] == "robot":
        low, high = np.array(profile["action_low"]), np.array(profile["action_high"])
        return Actions(spaces.Box(low, high, dtype=np.float64) if own is None else own, np.ravel)
    if profile["kind"] != "game":
        raise ConfigError(f"{profile['name']} is a {profile['kind']}, not a game or a robot")
    keys = profile["controls"]["keys"]
    if isinstance(own, spaces.Discrete):
        return _one_key(own, keys)
    if isinstance(own, spaces.MultiBinary):
        return Actions(own, lambda action: {"keys": _held(own, keys, action)})
    if isinstance(own, spaces.MultiDiscrete):
        return _one_key_each(own, keys)
    return _keyboard_and_mouse(profile)


def _one_key(space: "spaces.Discrete[Any]", keys: list[str]) -> Actions:
    commands = {int(space.start) + index: {"keys": [key]} for index, key in enumerate(keys)}

    def command(action: Any) -> Any:
        try:
            return commands[action.item() if isinstance(action, np.ndarray) else action]
        except (KeyError, TypeError, ValueError):
            raise _not_in(space, action) from None

    return Actions(space, command)


def _one_key_each(space: "spaces.MultiDiscrete[Any]", keys: list[str]) -> Actions:
    """The keys list the choices of the first number, then those of the second, and so on."""
    firsts = np.cumsum(space.nvec) - space.nvec.ravel()

    def command(action: Any) -> Any:
        if not space.contains(action):
            raise _not_in(space, action)
        return {"keys": [keys[index] for index in firsts + np.ravel(action - space.start)]}

    return Actions(space, command)


def _keyboard_and_mouse(profile: Mapping[str, Any]) -> Actions:
    controls = {field: names for field, names in profile["controls"].items() if names}
    parts: dict[str, Any] = {field: spaces.MultiBinary(len(n)) for field, n in controls.items()}
    # The largest square within the circle that the shield allows.
    if side := math.floor(profile["shield"]["fairness"]["max_turn_px"] / math.sqrt(2)):
        parts["mouse"] = spaces.Box(-side, side, (2,))
    space = spaces.Dict(parts)

    def command(action: Any) -> Any:
        if not isinstance(action, Mapping) or action.keys() != parts.keys():
            raise _not_in(space, action)
        held = {field: _held(parts[field], controls[field], action[field]) for field in controls}
        if "mouse" not in parts:
            return held
        if np.shape(action["mouse"]) != (2,):
            raise _not_in(parts["mouse"], action["mouse"])
        return held | dict(zip(("dx", "dy"), np.asarray(action["mouse"]).tolist(), strict=True))

    return Actions(space, command)


def _held(space: spaces.MultiBinary, names: list[str], action: Any) -> list[str]:
    if not space.contains(action):
        raise _not_in(space, action)
    return [names[index] for index in np.flatnonzero(action)]


def _not_in(space: Space[Any], action: Any) -> BadRequest:
    return BadRequest(f"the action {' '.join(repr(action).split()):.200} is not in {space}")
