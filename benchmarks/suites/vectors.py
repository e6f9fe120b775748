"""Gymnasium vectors

Random play, with the shield on and resets included. The contenders take turns at the same block of
actions, and each figure is the median of 9 blocks. Ours first gives the same steps as the
in-process vector of its row, where there is one.

- **Bare** steps the same simulators in a process pinned to each core, with one message for a whole
  block. It moves no observation, and no core waits for another.
- **`AsyncVectorEnv`** has shared memory, and like ours it returns a new batch at each step.
- **EnvPool** runs its own C++ ports, with a thread for each core.
- **PufferLib** is 1.0.1, as later ones download sources while they build. It takes no `Box`
  actions. It busy-waits, so it runs alone, on all cores and on half, and the faster counts.
- **dm_env_rpc** and **OpenEnv** have a stream or a session for each environment, all in flight.
- **Large observations** are a `Dict` of four 84x84 images, 100,000 floats and three more.

Ant and Breakout were not used in tuning.
"""

import math
import os
import statistics
import sys
import time
from contextlib import ExitStack, closing, contextmanager
from functools import partial

import gymnasium
import numpy as np
import psutil
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv

from benchmarks.children import ROOT
from benchmarks.contenders import remote_vectors, simulators
from benchmarks.options import Options
from benchmarks.report import Table, Target, duration, figure, size, targets
from benchmarks.sampling import turns
from harness_rpc.adapters.gymnasium import WorkerEnv, WorkerVectorEnv

BLOCKS = 9
OURS, SYNC, ASYNC = "harness-rpc", "`SyncVectorEnv`", "`AsyncVectorEnv`"
CARTPOLE, PONG = "CartPole-v1", "ale_py:ALE/Pong-v5"
QUIET = {"log": os.devnull}


@contextmanager
def stepping(vector):
    def play(block):
        for actions in block:
            vector.step(actions)

    with closing(vector):
        vector.reset()
        yield play


def served(id, count, native=False, **settings):
    options = {"render": False, "shares_process": True, "native": native}
    return WorkerVectorEnv("gym", count, task=id, options=options, **QUIET, **settings)


def sync(id, count):
    return SyncVectorEnv([partial(simulators.make, id)] * count)


def in_processes(id, count):
    return stepping(AsyncVectorEnv([partial(simulators.make, id)] * count))


def envpool(id, count, **settings):
    import envpool

    return stepping(envpool.make_gymnasium(id, num_envs=count, **settings))


def pufferlib(id, count, processes):
    sys.path.append(str(ROOT / ".venv" / "pufferlib"))
    import pufferlib.emulation
    import pufferlib.vector

    def make():
        return pufferlib.emulation.GymnasiumPufferEnv(simulators.make(id))

    layout = {"num_envs": count, "num_workers": processes}
    return stepping(pufferlib.vector.make(make, backend=pufferlib.vector.Multiprocessing, **layout))


def agreed(ours, direct, seed=0):
    assert data_equivalence(ours.reset(seed=seed), direct.reset(seed=seed), exact=True)
    for _ in range(20):
        actions = np.array([ours.single_action_space.sample() for _ in range(ours.num_envs)])
        assert data_equivalence(ours.step(actions), direct.step(actions), exact=True)
    return ours, direct


def race(players, space, count, steps):
    """Seconds a step, by name. Each of `players` is a context that gives its `play(block)`."""
    space.seed(0)
    block = np.array([[space.sample() for _ in range(count)] for _ in range(min(steps, 20))])
    block = np.resize(block, (steps, *block.shape[1:]))
    times = {name: [] for name in players}
    with ExitStack() as stack:
        plays = {name: stack.enter_context(player) for name, player in players.items()}
        for name in turns(plays, BLOCKS + 1):
            time.sleep(0.005)  # until the contender before has stopped busy-waiting
            start = time.perf_counter()
            plays[name](block)
            times[name].append((time.perf_counter() - start) / steps)
    return {name: statistics.median(each[1:]) for name, each in times.items()}  # less the warm-up


def ordinary(id, count, steps, peers, puffer=False):
    others = {name: make() for name, make in peers.items()}  # first, as some of them fork
    ours, direct = agreed(served(id, count), sync(id, count))
    players = {OURS: stepping(ours), SYNC: stepping(direct), **others}
    times = race(players, ours.single_action_space, count, steps)
    if puffer:
        cores, space = len(os.sched_getaffinity(0)), ours.single_action_space
        times["PufferLib"] = min(
            race({"": pufferlib(id, count, math.gcd(processes, count))}, space, count, steps)[""]
            for processes in {cores, max(cores // 2, 1)}
        )
    return times


def simulated(id, count, steps, peers=None, puffer=False):
    bare = {"Bare": partial(simulators.bare, id, count)}
    return ordinary(id, count, steps, bare | (peers or {}), puffer)


def cartpoles():
    peers = {
        ASYNC: partial(in_processes, CARTPOLE, 64),
        "EnvPool": partial(envpool, CARTPOLE, 64),
    }
    return simulated(CARTPOLE, 64, 60, peers, puffer=True)


def remote():
    ours, direct = agreed(served(CARTPOLE, 64, transport="grpc"), sync(CARTPOLE, 64))
    players = {OURS: stepping(ours), SYNC: stepping(direct)}
    players |= {"dm_env_rpc": remote_vectors.dm_env_rpc(64), "OpenEnv": remote_vectors.openenv(64)}
    return race(players, ours.single_action_space, 64, 40)


def cheetahs():
    peers = {"EnvPool": partial(envpool, "HalfCheetah-v5", 16)}
    return simulated("HalfCheetah-v5", 16, 100, peers)


def pongs():
    whole = {"img_height": 210, "img_width": 160, "gray_scale": False, "stack_num": 1}
    return simulated(PONG, 16, 15, {"EnvPool": partial(envpool, "Pong-v5", 16, **whole)}, True)


def numpy_cartpoles():
    ours, direct = agreed(served(CARTPOLE, 4096, native=True), gymnasium.make_vec(CARTPOLE, 4096))
    players = {OURS: stepping(ours), "In process": stepping(direct)}
    return race(players | {"EnvPool": envpool(CARTPOLE, 4096)}, ours.single_action_space, 4096, 60)


def native_atari(make, seed):
    factory = f"{make.__module__}:{make.__name__}"
    ours, direct = agreed(WorkerVectorEnv(factory=factory, num_envs=16, **QUIET), make(16), seed)
    players = {OURS: stepping(ours), "In process": stepping(direct)}
    return race(players, ours.single_action_space, 16, 15)


@contextmanager
def one_env():
    def play(block):
        for (action,) in block:
            if any(env.step(action)[2:4]):
                env.reset()

    with WorkerEnv("gym", task=CARTPOLE, options={"render": False}) as env:
        env.reset()
        yield play


def one():
    players = {ASYNC: in_processes(CARTPOLE, 1), OURS: one_env()}
    return race(players, gymnasium.spaces.Discrete(2), 1, 500)


def large():
    return ordinary(simulators.BULKY, 4, 100, {ASYNC: partial(in_processes, simulators.BULKY, 4)})


# By name: the title, the count, the measurement, and the least ratio to each peer.
PARTS = {
    "cartpole": ("64 CartPole-v1", 64, cartpoles, {SYNC: 1.4, ASYNC: 15}),
    "cheetah": ("16 HalfCheetah-v5", 16, cheetahs, {SYNC: 1.5, "Bare": 0.8}),
    "pong": ("16 ALE/Pong-v5, whole frames", 16, pongs, {"EnvPool": 1, "Bare": 0.8}),
    "ant": ("16 Ant-v5", 16, partial(simulated, "Ant-v5", 16, 30), {"Bare": 0.8}),
    "breakout": (
        "16 ALE/Breakout-v5",
        16,
        partial(simulated, "ale_py:ALE/Breakout-v5", 16, 15),
        {"Bare": 0.8},
    ),
    "numpy": ("4,096 NumPy CartPoles, `native`", 4096, numpy_cartpoles, {"In process": 0.5}),
    "ale": (
        "ALE's vector of 16",
        16,
        partial(native_atari, simulators.ale_pong, 0),
        {"In process": 0.85},
    ),
    "envpool": (
        "EnvPool's vector of 16",
        16,
        partial(native_atari, simulators.envpool_pong, None),
        {"In process": 0.85},
    ),
    "grpc": ("64 CartPole-v1 over gRPC", 64, remote, {SYNC: 0.7, "dm_env_rpc": 10, "OpenEnv": 10}),
    "large": ("4 large observations", 4, large, {ASYNC: 2}),
    "one": ("One `WorkerEnv` of CartPole-v1", 1, one, {ASYNC: 2}),
}


def growth():
    """The memory of 1,024 CartPoles in all processes, and their time against a tenth as many."""
    vectors = {count: served(CARTPOLE, count) for count in (102, 1024)}
    worker = psutil.Process(vectors[1024]._driver.pid)
    memory = sum(each.memory_info().rss for each in (worker, *worker.children(recursive=True)))
    seconds = [
        race({OURS: stepping(vector)}, vector.single_action_space, count, 20)[OURS]
        for count, vector in vectors.items()
    ]
    return [
        Target(f"Memory of 1,024 CartPoles: {size(memory)}", "500 MB", memory / 5e8, at_most=1),
        Target("Time of 1,024 CartPoles", "102 of them", seconds[1] / seconds[0], at_most=12),
    ]


def run(options: Options):
    rows, results = [], []
    for part in options.contenders(PARTS):
        title, count, measure, least = PARTS[part]
        times = measure()
        for index, (name, seconds) in enumerate(times.items()):
            rows.append(["" if index else title, name, duration(seconds), figure(count / seconds)])
        results += [Target(title, peer, times[peer] / times[OURS], least[peer]) for peer in least]
    yield Table(["Work", "Contender", "A step of all", "Steps a second"], rows)
    yield targets([*results, *(growth() if options.contenders(["growth"]) else [])])
