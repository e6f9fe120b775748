"""Gymnasium vectors

Random play, with the shield on and resets included. The contenders take turns at the same block of
actions, which is a round, after one to warm up. Ours first gives the same steps as the
in-process vector of its row, where there is one.

- **Bare** steps the same simulators in a process pinned to each core, with one message for a whole
  block. It moves no observation, and no core waits for another.
- **`AsyncVectorEnv`** has shared memory, and like ours it returns a new batch at each step.
- **EnvPool** runs its own C++ ports, with a thread for each core.
- **PufferLib** is 1.0.1, as later ones download sources while they build. It takes no `Box`
  actions. It busy-waits, so it runs alone, on all cores and on half.
- **dm_env_rpc** and **OpenEnv** have a stream or a session for each environment, all in flight.
- **Large observations** are a `Dict` of four 84x84 images, 100,000 floats and three more.

Ant and Breakout were not used in tuning. All but the servers of dm_env_rpc and OpenEnv, whose
messages here are small, have our tuning of malloc.
"""

import math
import os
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
from benchmarks.report import Comparison, Table, compared, figure, size, with_spread
from harness_rpc.adapters.gymnasium import WorkerEnv, WorkerVectorEnv
from harness_rpc.latency.sampling import in_rounds, time_calls
from harness_rpc.wire.memory import keep_freed_pages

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


def race(options, players, space, count, steps):
    """The time of a step, by name. Each of `players` is a context that gives its `play(block)`."""
    space.seed(0)
    steps = options.count(steps)
    block = np.array([[space.sample() for _ in range(count)] for _ in range(min(steps, 20))])
    block = np.resize(block, (steps, *block.shape[1:]))

    def one_round(play):
        time.sleep(0.005)  # until the contender before has stopped busy-waiting
        return [time_calls(partial(play, block), 1)[0] / steps]

    with ExitStack() as stack:
        rounds = {n: partial(one_round, stack.enter_context(p)) for n, p in players.items()}
        in_rounds(rounds, 1)
        return in_rounds(rounds, options.rounds())


def ordinary(options, id, count, steps, peers, puffer=False):
    others = {name: make() for name, make in peers.items()}  # first, as some of them fork
    ours, direct = agreed(served(id, count), sync(id, count))
    players = {OURS: stepping(ours), SYNC: stepping(direct), **others}
    times = race(options, players, ours.single_action_space, count, steps)
    if puffer:
        cores, space = len(os.sched_getaffinity(0)), ours.single_action_space
        for processes in {math.gcd(cores, count), math.gcd(max(cores // 2, 1), count)}:
            player = {f"PufferLib on {processes} of the cores": pufferlib(id, count, processes)}
            times |= race(options, player, space, count, steps)
    return times


def simulated(options, id, count, steps, peers=None, puffer=False):
    bare = {"Bare": partial(simulators.bare, id, count)}
    return ordinary(options, id, count, steps, bare | (peers or {}), puffer)


def cartpoles(options):
    peers = {
        ASYNC: partial(in_processes, CARTPOLE, 64),
        "EnvPool": partial(envpool, CARTPOLE, 64),
    }
    return simulated(options, CARTPOLE, 64, 60, peers, puffer=True)


def remote(options):
    ours, direct = agreed(served(CARTPOLE, 64, transport="grpc"), sync(CARTPOLE, 64))
    players = {OURS: stepping(ours), SYNC: stepping(direct)}
    players |= {"dm_env_rpc": remote_vectors.dm_env_rpc(64), "OpenEnv": remote_vectors.openenv(64)}
    return race(options, players, ours.single_action_space, 64, 40)


def cheetahs(options):
    peers = {"EnvPool": partial(envpool, "HalfCheetah-v5", 16)}
    return simulated(options, "HalfCheetah-v5", 16, 100, peers)


def pongs(options):
    whole = {"img_height": 210, "img_width": 160, "gray_scale": False, "stack_num": 1}
    return simulated(
        options, PONG, 16, 15, {"EnvPool": partial(envpool, "Pong-v5", 16, **whole)}, True
    )


def numpy_cartpoles(options):
    ours, direct = agreed(served(CARTPOLE, 4096, native=True), gymnasium.make_vec(CARTPOLE, 4096))
    players = {OURS: stepping(ours), "In process": stepping(direct)}
    return race(
        options, players | {"EnvPool": envpool(CARTPOLE, 4096)}, ours.single_action_space, 4096, 60
    )


def native_atari(options, make, seed):
    factory = f"{make.__module__}:{make.__name__}"
    ours, direct = agreed(WorkerVectorEnv(factory=factory, num_envs=16, **QUIET), make(16), seed)
    players = {OURS: stepping(ours), "In process": stepping(direct)}
    return race(options, players, ours.single_action_space, 16, 15)


@contextmanager
def one_env():
    def play(block):
        for (action,) in block:
            if any(env.step(action)[2:4]):
                env.reset()

    with WorkerEnv("gym", task=CARTPOLE, options={"render": False}) as env:
        env.reset()
        yield play


def one(options):
    players = {ASYNC: in_processes(CARTPOLE, 1), OURS: one_env()}
    return race(options, players, gymnasium.spaces.Discrete(2), 1, 500)


def large(options):
    return ordinary(
        options, simulators.BULKY, 4, 100, {ASYNC: partial(in_processes, simulators.BULKY, 4)}
    )


def ants(options):
    return simulated(options, "Ant-v5", 16, 30)


def breakouts(options):
    return simulated(options, "ale_py:ALE/Breakout-v5", 16, 15)


def ale_vector(options):
    return native_atari(options, simulators.ale_pong, 0)


def envpool_vector(options):
    return native_atari(options, simulators.envpool_pong, None)


# By name: the title, the count, the measurement, and the peer that the docs show in any case.
PARTS = {
    "cartpole": ("64 CartPole-v1", 64, cartpoles, ASYNC),
    "cheetah": ("16 HalfCheetah-v5", 16, cheetahs, SYNC),
    "pong": ("16 ALE/Pong-v5, whole frames", 16, pongs, "EnvPool"),
    "ant": ("16 Ant-v5", 16, ants, None),
    "breakout": ("16 ALE/Breakout-v5", 16, breakouts, None),
    "numpy": ("4,096 NumPy CartPoles, `native`", 4096, numpy_cartpoles, None),
    "ale": ("ALE's vector of 16", 16, ale_vector, None),
    "envpool": ("EnvPool's vector of 16", 16, envpool_vector, None),
    "grpc": ("64 CartPole-v1 over gRPC", 64, remote, "dm_env_rpc"),
    "large": ("4 large observations", 4, large, None),
    "one": ("one `WorkerEnv` of CartPole-v1", 1, one, None),
}
FLOORS = ("Bare", "In process")


def growth(options):
    """The memory of CartPoles in all their processes, and the time of their step."""
    for count in 102, 1024:
        vector = served(CARTPOLE, count)
        worker = psutil.Process(vector._driver.pid)
        memory = sum(each.memory_info().rss for each in (worker, *worker.children(recursive=True)))
        times = race(options, {OURS: stepping(vector)}, vector.single_action_space, count, 20)
        yield f"{count:,}", with_spread(times[OURS]), size(memory)


def run(options: Options):
    keep_freed_pages()
    rows, comparisons = [], []
    for part in options.contenders(PARTS):
        title, count, measure, shown = PARTS[part]
        times = measure(options)
        for index, (name, each) in enumerate(times.items()):
            rows.append(["" if index else title, name, with_spread(each), figure(count / each.p50)])
        ours, what = times.pop(OURS), f"A step of {title}"
        comparisons += [
            Comparison(what, ours, name, each, name == shown, name in FLOORS)
            for name, each in times.items()
        ]
    yield Table(["Work", "Contender", "A step of all", "Steps a second"], rows)
    yield compared(comparisons)
    if options.contenders(["growth"]):
        yield Table(["CartPoles", "A step of all", "Memory"], list(growth(options)))
