"""The reference agent: it shows that the task can be done with what an agent may read."""

from harness_rpc.skills import Desktop


def agent(env):
    Desktop(env).click(env.instruction.split('"')[1])
