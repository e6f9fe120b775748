"""Many workers of the built-in `fakegame` at once, each with an agent that ticks and looks."""

import contextlib
import random
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import psutil

import harness_rpc
from benchmarks import meters
from benchmarks.report import duration, figure
from benchmarks.soak import Finding

TICKS = 30


def run(rng: random.Random, short: bool) -> Iterator[Finding]:
    count = 4 if short else 64
    with contextlib.ExitStack() as stack, ThreadPoolExecutor(count) as pool:
        with ThreadPoolExecutor(2) as starters:
            launched = starters.map(harness_rpc.launch, ["fakegame"] * count)
            workers = [stack.enter_context(worker) for worker in launched]
        envs = [worker.reset(seed=rng.randrange(1000)) for worker in workers]
        list(pool.map(play, envs))
        before = cpu(workers)
        steps = list(pool.map(play, envs))
        busy = cpu(workers) - before
        time.sleep(seconds := 0.5 if short else 5)
        idle = (cpu(workers) - before - busy) / seconds / count
        memory = [psutil.Process(worker.pid).memory_full_info() for worker in workers]
        threads = max(psutil.Process(worker.pid).num_threads() for worker in workers)
        scored = [worker.outcome().steps for worker in workers]
    right = sum(a == b == 2 * TICKS for a, b in zip(steps, scored, strict=True))
    yield Finding("Workers that played side by side", str(right), str(count), right == count)
    own, shared, resident = (
        [getattr(each, key) / 2**20 for each in memory] for key in ("uss", "pss", "rss")
    )
    measured = (
        f"{figure(statistics.mean(shared))} MiB with its share of the libraries (at most "
        f"{figure(max(shared))}); {figure(max(own))} its own, {figure(max(resident))} resident"
    )
    yield Finding("Memory of each", measured, "< 200 MiB", max(shared) < 200)
    measured = f"{duration(busy / count / TICKS)} a tick; {idle:.2%} of a core when idle"
    yield Finding("CPU of each", f"{measured}; {threads} threads", "idle < 1%", idle < 0.01)


def play(env: harness_rpc.Env) -> int:
    for _ in range(TICKS):
        env.tick({}, observe=True)
    return env.step


def cpu(workers: list[harness_rpc.Worker]) -> float:
    return sum(meters.cpu_seconds(worker.pid) for worker in workers)
