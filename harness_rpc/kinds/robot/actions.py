"""Gymnasium's actions as a robot's commands."""

from typing import Any

import numpy as np

from harness_rpc.kinds.base import ProfileDict
from harness_rpc.wire.spaces import Description, box, leaves


def actions(profile: ProfileDict, declared: Description | None) -> tuple[Description, Any]:
    if declared is None:
        low, high = profile["action_low"], profile["action_high"]
        return box(low, high, (len(low),), np.float64), np.ravel
    parts = list(leaves(declared))

    def command(action: Any) -> np.ndarray:
        return np.concatenate([leaf.flatten(leaf.of(action)) for leaf in parts], dtype=np.float64)

    return declared, command
