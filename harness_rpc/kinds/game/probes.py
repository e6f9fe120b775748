"""The commands with which `harness check` tries a game."""

import random
from collections.abc import Mapping
from typing import Any

from harness_rpc.kinds.base import ProfileDict


def idle_command(profile: ProfileDict, state: Mapping[str, Any]) -> object:
    return {}


def probe_commands(profile: ProfileDict, state: Mapping[str, Any], count: int) -> list[Any]:
    """Holds one key after another, so that every key comes up before any comes twice."""
    rng = random.Random(0)
    keys, buttons = profile["controls"]["keys"], profile["controls"]["buttons"]
    keys = rng.sample(keys, len(keys))
    caps = profile["shield"]["fairness"]
    hold = max(2, round(2 * profile["control_hz"] / caps["max_presses_per_second"]))
    reach = int(min(caps["max_turn_px"] / 2, 10))
    return [
        {
            "keys": [keys[step // hold % len(keys)]] if keys else [],
            "buttons": [buttons[step // hold // 2 % len(buttons)]]
            if buttons and step // hold % 2
            else [],
            "dx": rng.randint(-reach, reach),
            "dy": rng.randint(-reach, reach),
        }
        for step in range(count)
    ]
