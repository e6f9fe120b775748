"""MiniGrid, and ALE's and EnvPool's own vectors, give through a worker what they give directly."""

from contextlib import closing

import gymnasium
import numpy as np
from gymnasium.utils.env_checker import data_equivalence

from benchmarks.contenders import simulators
from harness_rpc.adapters.gymnasium import WorkerVectorEnv

REQUIREMENTS = (".[gym]", "envpool", "minigrid")


def compare(name, ours, direct, seed):
    with closing(ours), closing(direct):
        assert data_equivalence(ours.reset(seed=seed), direct.reset(seed=seed), exact=True)
        for actions in np.random.default_rng(0).integers(3, size=(200, ours.num_envs)):
            assert data_equivalence(ours.step(actions), direct.step(actions), exact=True)
    print(f"{name}: the same 200 steps")


if __name__ == "__main__":
    grid = "minigrid:MiniGrid-Fetch-5x5-N2-v0"
    each = [lambda: gymnasium.make(grid)] * 2
    compare(grid, WorkerVectorEnv("gym", 2, task=grid), gymnasium.vector.SyncVectorEnv(each), 0)
    for make, seed in ((simulators.ale_pong, 0), (simulators.envpool_pong, None)):
        served = WorkerVectorEnv(factory=f"{make.__module__}:{make.__name__}", num_envs=4)
        compare(make.__name__, served, make(4), seed)
