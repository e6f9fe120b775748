"""Gymnasium's actions as a game's commands."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from harness_rpc.errors import BadRequest
from harness_rpc.kinds.base import ProfileDict

Actions = tuple[Space[Any], Callable[[Any], object]]


def actions(profile: ProfileDict, declared: Space[Any] | None) -> Actions:
    keys = profile["controls"]["keys"]
    if isinstance(declared, spaces.Discrete):
        return _one_key(declared, keys)
    if isinstance(declared, spaces.MultiBinary):
        return declared, lambda action: {"keys": _held(declared, keys, action)}
    if isinstance(declared, spaces.MultiDiscrete):
        return _one_key_each(declared, keys)
    return _keyboard_and_mouse(profile)


def _one_key(space: "spaces.Discrete[Any]", keys: list[str]) -> Actions:
    commands = {int(space.start) + index: {"keys": [key]} for index, key in enumerate(keys)}

    def command(action: Any) -> object:
        try:
            return commands[action.item() if isinstance(action, np.ndarray) else action]
        except (KeyError, TypeError, ValueError):
            raise _not_in(space, action) from None

    return space, command


def _one_key_each(space: "spaces.MultiDiscrete[Any]", keys: list[str]) -> Actions:
    """The keys list the choices of the first number, then those of the second, and so on."""
    firsts = np.cumsum(space.nvec) - space.nvec.ravel()

    def command(action: Any) -> object:
        if not space.contains(action):
            raise _not_in(space, action)
        return {"keys": [keys[index] for index in firsts + np.ravel(action - space.start)]}

    return space, command


def _keyboard_and_mouse(profile: ProfileDict) -> Actions:
    controls = {field: names for field, names in profile["controls"].items() if names}
    parts: dict[str, Any] = {field: spaces.MultiBinary(len(n)) for field, n in controls.items()}
    # The largest square within the circle that the shield allows.
    if side := math.floor(profile["shield"]["fairness"]["max_turn_px"] / math.sqrt(2)):
        parts["mouse"] = spaces.Box(-side, side, (2,))
    space = spaces.Dict(parts)

    def command(action: Any) -> object:
        if not isinstance(action, Mapping) or action.keys() != parts.keys():
            raise _not_in(space, action)
        held = {field: _held(parts[field], controls[field], action[field]) for field in controls}
        if "mouse" not in parts:
            return held
        if np.shape(action["mouse"]) != (2,):
            raise _not_in(parts["mouse"], action["mouse"])
        return held | dict(zip(("dx", "dy"), np.asarray(action["mouse"]).tolist(), strict=True))

    return space, command


def _held(space: spaces.MultiBinary, names: list[str], action: Any) -> list[str]:
    if not space.contains(action):
        raise _not_in(space, action)
    return [names[index] for index in np.flatnonzero(action)]


def _not_in(space: Space[Any], action: Any) -> BadRequest:
    return BadRequest(f"the action {' '.join(repr(action).split()):.200} is not in {space}")
