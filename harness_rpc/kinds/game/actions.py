"""Gymnasium's actions as a game's commands. Each must be an element of its space."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from harness_rpc.kinds.base import ProfileDict
from harness_rpc.wire.spaces import Description, box

Actions = tuple[Description, Callable[[Any], object]]


def actions(profile: ProfileDict, declared: Description | None) -> Actions:
    keys = profile["controls"]["keys"]
    if declared is None:
        return _keyboard_and_mouse(profile)
    match declared:
        case {"type": "Discrete", "start": start}:
            return declared, lambda action: {"keys": [keys[int(action) - start]]}
        case {"type": "MultiBinary"}:
            return declared, lambda action: {"keys": _held(keys, action)}
        case {"type": "MultiDiscrete", "nvec": counts, "start": start}:
            # The keys list the choices of the first number, then those of the second, and so on.
            offsets = np.cumsum(counts) - np.ravel(counts) - np.ravel(start)
            return declared, lambda action: {"keys": [keys[i] for i in offsets + np.ravel(action)]}
    return _keyboard_and_mouse(profile)


def _keyboard_and_mouse(profile: ProfileDict) -> Actions:
    controls = {field: names for field, names in sorted(profile["controls"].items()) if names}
    parts = {field: {"type": "MultiBinary", "n": len(names)} for field, names in controls.items()}
    # The largest square within the circle that the shield allows.
    if side := math.floor(profile["shield"]["fairness"]["max_turn_px"] / math.sqrt(2)):
        parts["mouse"] = box(-side, side, (2,), np.float32)

    def command(action: Any) -> object:
        held: dict[str, Any] = {field: _held(controls[field], action[field]) for field in controls}
        if side:
            held["dx"], held["dy"] = map(float, action["mouse"])
        return held

    return {"type": "Dict", "parts": parts}, command


def _held(names: list[str], action: Any) -> list[str]:
    return [names[index] for index in np.flatnonzero(action)]
