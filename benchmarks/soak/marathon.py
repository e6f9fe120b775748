"""Episode after episode on one worker, with every frame checked."""

import os
import random
from collections.abc import Iterator

import psutil

from benchmarks.served import served
from benchmarks.soak import Finding
from benchmarks.soak.tally import FACTORY, Mirror

EPISODES, SETTLING = 200, 20
LINKS = {"the lane": ("auto", 1_000_000), "gRPC with TLS": ("grpc", 100_000)}


def run(rng: random.Random, short: bool) -> Iterator[Finding]:
    for name, (transport, ticks) in LINKS.items():
        ticks //= 100 if short else 1
        samples, wrong = [], 0
        with served("--factory", FACTORY) as place, place.connect(transport=transport) as worker:
            ends = [psutil.Process(pid) for pid in (place.pid, os.getpid())]
            for _ in range(SETTLING + EPISODES):
                env, mirror = worker.reset(), Mirror(rng)
                wrong += sum(not mirror.plays(env) for _ in range(ticks // EPISODES))
                samples.append(usage(ends))
        yield Finding(f"Over {name}", f"{wrong} wrong of {ticks:,} ticks", "0", not wrong)
        early, late = samples[SETTLING : 2 * SETTLING], samples[-SETTLING:]
        bounds = {"MiB": 4, "threads": 2, "descriptors": 0}  # gRPC's pools breathe a little
        for column, (unit, bound) in enumerate(bounds.items()):
            first, last = (min(each[column] for each in window) for window in (early, late))
            measured = f"{first:.4g} at first, {last:.4g} at last"
            what = f"{unit} of both ends, over {name}"
            yield Finding(what, measured, f"at most {bound} more", last - first <= bound)


def usage(ends: list[psutil.Process]) -> tuple[float, int, int]:
    return (
        sum(end.memory_info().rss for end in ends) / 2**20,
        sum(end.num_threads() for end in ends),
        sum(end.num_fds() for end in ends),
    )
