"""Commands to try a worker with. They are mild, as the screen or the robot may be a real one."""

import random
from collections.abc import Mapping
from typing import Any

import numpy as np

ROBOT_SWAY = 0.05  # The furthest that a joint gets from where it started, in radians.


def idle_command(profile: Mapping[str, Any], state: Mapping[str, Any]) -> Any:
    """The command that does nothing, at an episode's start."""
    if profile["kind"] == "robot":
        low, high = profile["action_low"], profile["action_high"]
        return np.clip(state.get("joints", np.zeros(len(low))), low, high).tolist()
    return {} if profile["kind"] == "game" else {"type": "noop"}


def probe_commands(profile: Mapping[str, Any], state: Mapping[str, Any], count: int) -> list[Any]:
    """The same commands whenever the profile and the first state are the same."""
    choice = random.Random(0)
    if profile["kind"] == "game":
        return _game(profile, count, choice)
    if profile["kind"] == "robot":
        start = np.array(idle_command(profile, state))
        pace = [choice.uniform(-0.2, 0.2) for _ in start]
        targets = start + ROBOT_SWAY * np.sin(np.outer(np.arange(1, count + 1), pace))
        return list(targets.clip(profile["action_low"], profile["action_high"]).tolist())
    width, height = profile["screen"]["width"], profile["screen"]["height"]
    return [
        {"type": "move", "x": choice.randrange(width), "y": choice.randrange(height)}
        for _ in range(count)
    ]


def _game(profile: Mapping[str, Any], count: int, choice: random.Random) -> list[Any]:
    """Holds one key after another, so that every key comes up before any comes twice."""
    keys, buttons = profile["controls"]["keys"], profile["controls"]["buttons"]
    keys = choice.sample(keys, len(keys))
    caps = profile["shield"]["fairness"]
    hold = max(2, round(2 * profile["control_hz"] / caps["max_presses_per_second"]))
    reach = int(min(caps["max_turn_px"] / 2, 10))
    return [
        {
            "keys": [keys[step // hold % len(keys)]] if keys else [],
            "buttons": [buttons[step // hold // 2 % len(buttons)]]
            if buttons and step // hold % 2
            else [],
            "dx": choice.randint(-reach, reach),
            "dy": choice.randint(-reach, reach),
        }
        for step in range(count)
    ]
