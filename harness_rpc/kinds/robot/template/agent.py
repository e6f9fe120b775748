"""The reference agent: it shows that the task can be done within the shield's limits."""

import re

from harness_rpc.skills import Robot


def agent(env):
    x, y = map(float, re.findall(r"=(\S+)", env.instruction))
    Robot(env).move_to([x, y, 0])
