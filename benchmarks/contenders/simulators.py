"""The environments of the vectors' benchmarks, and the bare simulators that bound their speed."""

import multiprocessing
import os
from contextlib import contextmanager

import gymnasium
import numpy as np
from gymnasium import spaces


class Bulky(gymnasium.Env):
    """Does nothing but return a large observation."""

    action_space = spaces.Discrete(2)
    observation_space = spaces.Dict(
        stack=spaces.Box(0, 255, (4, 84, 84), np.uint8),
        cloud=spaces.Box(-1, 1, (100_000,)),
        goal=spaces.Box(-1, 1, (3,)),
    )
    observation_space.seed(0)
    observation = observation_space.sample()

    def reset(self, seed=None, options=None):
        return self.observation, {}

    def step(self, action):
        return self.observation, 0.0, False, False, {}


gymnasium.register("Bulky-v0", Bulky, disable_env_checker=True)
BULKY = f"{__name__}:Bulky-v0"


def make(id, core=None):
    """In a child process it gets what ours get: a session and, if one is given, a core."""
    if multiprocessing.parent_process():
        if os.getsid(0) != os.getpid():
            os.setsid()  # Linux shares a busy CPU out by session
        if core is not None:
            os.sched_setaffinity(0, [core])
    if "ALE/" in id:
        import ale_py

        ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
    elif id.endswith("-v5"):
        import mujoco

        mujoco.set_mju_user_warning(lambda _: None)  # or it writes a log into the current folder
    return gymnasium.make(id)


def envpool_pong(num_envs):
    import envpool

    return envpool.make_gymnasium("Pong-v5", num_envs=num_envs)


def ale_pong(num_envs):
    return gymnasium.make_vec("ale_py:ALE/Pong-v5", num_envs, "vector_entry_point")


def _step_bare(pipe, id, rows, core):
    envs = [make(id, core) for _ in rows]
    for env, seed in zip(envs, rows, strict=True):
        env.reset(seed=seed)
    over = [False] * len(envs)
    while (block := pipe.recv()) is not None:
        for actions in block[:, rows]:
            for index, (env, action) in enumerate(zip(envs, actions, strict=True)):
                if over[index]:
                    env.reset()
                over[index] = not over[index] and any(env.step(action)[2:4])
        pipe.send(None)


@contextmanager
def bare(id, count):
    """Gives a function that plays a block of steps on all cores, with one message to each."""
    context, pipes = multiprocessing.get_context("spawn"), []
    cores = sorted(os.sched_getaffinity(0))[:count]
    for index, core in enumerate(cores):
        ours, theirs = context.Pipe()
        rows = list(range(index, count, len(cores)))
        context.Process(target=_step_bare, args=(theirs, id, rows, core), daemon=True).start()
        pipes.append(ours)

    def play(block):
        for pipe in pipes:
            pipe.send(np.asarray(block))
        for pipe in pipes:
            pipe.recv()

    try:
        yield play
    finally:
        for pipe in pipes:
            pipe.send(None)
