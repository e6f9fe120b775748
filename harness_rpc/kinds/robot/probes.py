"""The commands with which `harness check` tries a robot."""

import random
from collections.abc import Mapping
from typing import Any

import numpy as np

from harness_rpc.kinds.base import ProfileDict

SWAY_RAD = 0.05  # the furthest that a joint gets from where it started


def idle_command(profile: ProfileDict, state: Mapping[str, Any]) -> list[float]:
    low, high = profile["action_low"], profile["action_high"]
    return list(np.clip(state.get("joints", np.zeros(len(low))), low, high).tolist())


def probe_commands(profile: ProfileDict, state: Mapping[str, Any], count: int) -> list[Any]:
    rng, start = random.Random(0), np.array(idle_command(profile, state))
    frequencies = [rng.uniform(-0.2, 0.2) for _ in start]
    targets = start + SWAY_RAD * np.sin(np.outer(np.arange(1, count + 1), frequencies))
    return list(targets.clip(profile["action_low"], profile["action_high"]).tolist())
