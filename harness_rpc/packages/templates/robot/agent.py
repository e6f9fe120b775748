"""The reference agent: it shows that the task can be done within the shield's limits."""

import re

import numpy as np

from .worker import LINK_M

STRIDE_RAD = 0.15


def agent(env):
    x, y = map(float, re.findall(r"=(\S+)", env.instruction))
    elbow = 2 * np.arccos(np.hypot(x, y) / (2 * LINK_M))
    goal = np.array([np.arctan2(y, x) - elbow / 2, elbow])
    joints = env.state()["joints"]
    while not env.ended:
        result = env.tick(joints + np.clip(goal - joints, -STRIDE_RAD, STRIDE_RAD))
        if not result.executed:
            raise RuntimeError(result.reasons[0].message)
        joints = result.state["joints"]
