"""Gymnasium vectors

**Atari.** Random play of `ALE/Pong-v5`, with whole RGB frames. Each contender gets
the same seeds and actions, and their frames and rewards must first agree. "Bare" steps the same
simulators in one process per core, with no messages and no frame moved: a contender's cost is its
time a step above that. `AsyncVectorEnv` has shared memory, and is timed with and without its copy
of the batch; the faster counts. Ours always returns a new batch, and has a process for each core.

**Large observations.** Four environments that do nothing but return a `Dict` of a stack of four
84x84 images, 100,000 floats and three more.
"""

import multiprocessing
import os
import statistics
import time
from contextlib import ExitStack, closing
from functools import partial

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AsyncVectorEnv

from benchmarks.options import Options
from benchmarks.report import Table, Target, duration, figure, tables_then_targets
from benchmarks.sampling import interleave, turns

GAME = "ale_py:ALE/Pong-v5"
STEPS_A_BLOCK = {2: 100, 16: 15}


def make_game():
    import ale_py

    # Linux shares a busy CPU out by session, and each of our workers has its own. So must all.
    if multiprocessing.parent_process() and os.getsid(0) != os.getpid():
        os.setsid()
    ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
    return gymnasium.make(GAME)


def step_bare(pipe, seeds):
    games = [make_game() for _ in seeds]
    for game, seed in zip(games, seeds, strict=True):
        game.reset(seed=seed)
    over = [False] * len(games)
    while (block := pipe.recv()) is not None:
        for actions in block:
            for index, (game, seed) in enumerate(zip(games, seeds, strict=True)):
                if over[index]:
                    game.reset()
                over[index] = not over[index] and any(game.step(actions[seed])[2:4])
        pipe.send(None)


def bare_simulators(count, stack):
    """Gives a function that plays a block of actions, with one message to each core."""
    context, pipes = multiprocessing.get_context("spawn"), []
    cores = min(len(os.sched_getaffinity(0)), count)
    for core in range(cores):
        ours, theirs = context.Pipe()
        seeds = list(range(core, count, cores))
        context.Process(target=step_bare, args=(theirs, seeds), daemon=True).start()
        stack.callback(ours.send, None)
        pipes.append(ours)

    def play(block):
        for pipe in pipes:
            pipe.send(block.tolist())
        for pipe in pipes:
            pipe.recv()

    return play


def vectors(count, seconds):
    from harness_rpc.adapters.gymnasium import WorkerVectorEnv

    rng, steps = np.random.default_rng(0), STEPS_A_BLOCK[count]
    with ExitStack() as stack:
        peer = stack.enter_context(closing(AsyncVectorEnv([make_game] * count)))
        ours = stack.enter_context(closing(WorkerVectorEnv("gym", count, task=GAME)))
        bare = bare_simulators(count, stack)
        assert np.array_equal(ours.reset(seed=0)[0], peer.reset(seed=0)[0])
        block = rng.integers(6, size=(60, count))
        for actions in block:
            assert all(map(np.array_equal, ours.step(actions)[:4], peer.step(actions)[:4]))
        bare(block)

        def stepping(vector, copy=True):
            def play(block):
                vector.copy = copy
                for actions in block:
                    vector.step(actions)

            return play

        players = {
            "Bare": bare,
            "harness-rpc": stepping(ours),
            "AsyncVectorEnv": stepping(peer),
            "AsyncVectorEnv, no copy": stepping(peer, copy=False),
        }
        times = {name: [] for name in players}
        end = time.perf_counter() + seconds
        while time.perf_counter() < end:
            for name in turns(players, len(players)):
                block = rng.integers(6, size=(steps, count))
                start = time.perf_counter()
                players[name](block)
                times[name].append((time.perf_counter() - start) / steps)
    medians = {name: statistics.median(each) for name, each in times.items()}
    costs = {name: median - medians["Bare"] for name, median in medians.items()}
    rows = [
        [
            name,
            duration(median),
            duration(costs[name]) if costs[name] else "",
            figure(count / median),
        ]
        for name, median in medians.items()
    ]
    best_peer = min(cost for name, cost in costs.items() if name.startswith("Async"))
    ratio = costs["harness-rpc"] / best_peer
    return (
        Table([f"{count} Atari games", "A step", "Cost", "Frames a second"], rows),
        Target(f"Vector's cost, {count} games", "AsyncVectorEnv", ratio, at_most=0.5),
    )


class Bulky(gymnasium.Env):
    action_space = spaces.Discrete(2)
    observation_space = spaces.Dict(
        stack=spaces.Box(0, 255, (4, 84, 84), np.uint8),
        cloud=spaces.Box(-1, 1, (100_000,)),
        goal=spaces.Box(-1, 1, (3,)),
    )
    observation = observation_space.sample()

    def reset(self, seed=None, options=None):
        return self.observation, {}

    def step(self, action):
        return self.observation, 0.0, False, False, {}


gymnasium.register("Bulky-v0", Bulky, disable_env_checker=True)


def large_observations(seconds):
    from harness_rpc.adapters.gymnasium import WorkerVectorEnv

    settings = {"task": f"{__name__}:Bulky-v0", "options": {"shares_process": True}}
    with (
        closing(AsyncVectorEnv([Bulky] * 4)) as peer,
        closing(WorkerVectorEnv("gym", 4, **settings)) as ours,
    ):
        vectors, actions = {"harness-rpc": ours, "AsyncVectorEnv": peer}, np.zeros(4, int)
        for vector in vectors.values():
            vector.reset()
        steps = {name: partial(vector.step, actions) for name, vector in vectors.items()}
        timings = interleave(steps, seconds, 15)
    rows = [[name, duration(each.p50), duration(each.p99)] for name, each in timings.items()]
    ratio = timings["harness-rpc"].p50 / timings["AsyncVectorEnv"].p50
    return (
        Table(["A step with large observations", "p50", "p99"], rows),
        Target("Step with large observations", "AsyncVectorEnv", ratio, at_most=1),
    )


def run(options: Options):
    parts = {
        "atari-2": lambda: vectors(2, options.seconds(4)),
        "atari-16": lambda: vectors(16, options.seconds(5)),
        "large": lambda: large_observations(options.seconds(1)),
    }
    yield from tables_then_targets(parts[name]() for name in options.contenders(parts))
