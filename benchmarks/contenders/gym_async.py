"""Gymnasium's AsyncVectorEnv of one environment, with observations in shared memory."""

import contextlib

import gymnasium
import numpy as np

from benchmarks.contenders.replay import Replay

NO_PICTURE = np.zeros(1, np.uint8)


class ReplayEnv(gymnasium.Env):
    def __init__(self, scene):
        self.replay = Replay(scene)
        # One number for the keys and one for dx: a Dict space would cost Gymnasium more.
        self.action_space = gymnasium.spaces.Box(-400, 400, (2,), np.int64)
        self.observation_space = gymnasium.spaces.Box(0, 255, self._observe().shape, np.uint8)

    def _observe(self):
        return self.replay.frame if self.replay.frames else NO_PICTURE

    def reset(self, *, seed=None, options=None):
        return self._observe(), {}

    def step(self, action):
        self.replay.advance()
        return self._observe(), 0.0, False, False, {}


@contextlib.asynccontextmanager
async def connect(route, copy):
    async def start(scene):
        # The shared memory is sized for one observation space, so each scene needs a new process.
        running.close()
        envs = gymnasium.vector.AsyncVectorEnv([lambda: ReplayEnv(scene)], copy=copy)
        running.callback(envs.close)
        envs.reset()

        async def step(command):
            observations = envs.step(np.array([[len(command["keys"]), command["dx"]]]))[0]
            return None if scene == "none" else observations[0]

        return step

    with contextlib.ExitStack() as running:
        yield start
