"""Gymnasium's actions as a robot's commands."""

from typing import Any

import numpy as np
from gymnasium import Space, spaces

from harness_rpc.kinds.base import ProfileDict


def actions(profile: ProfileDict, declared: Space[Any] | None) -> tuple[Space[Any], Any]:
    low, high = np.array(profile["action_low"]), np.array(profile["action_high"])
    return spaces.Box(low, high, dtype=np.float64) if declared is None else declared, np.ravel
