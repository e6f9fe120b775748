"""The commands with which `harness check` tries a screen: it only moves the pointer."""

import random
from collections.abc import Mapping
from typing import Any

from harness_rpc.kinds.base import ProfileDict


def idle_command(profile: ProfileDict, state: Mapping[str, Any]) -> object:
    return {"type": "noop"}


def probe_commands(profile: ProfileDict, state: Mapping[str, Any], count: int) -> list[Any]:
    rng, width, height = random.Random(0), profile["screen"]["width"], profile["screen"]["height"]
    return [
        {"type": "move", "x": rng.randrange(width), "y": rng.randrange(height)}
        for _ in range(count)
    ]
