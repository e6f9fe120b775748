"""Another host, and Ray

- **Stream.** A worker served with TLS replays Doom at 720p in real time, at the game's 35 Hz. An
  agent reads `env.frames()` through a relay on loopback that has the link's speed and a round trip
  of 20 ms. A frame's age runs from the moment that the worker showed it until the agent holds its
  pixels. Worker, relay and agent share the cores. There are 3 rounds of 30 frames.
  A queue that grew would show in the oldest frame's age.
- **Ray.** The same run of `fakegame`, with records and isolation, in as many slots as there are
  cores: in the local runner, and on a one-node cluster in a network namespace. Each is timed from
  its fourth result to its last, 24 later, which leaves out the start of Ray and of the slots.
  Memory is
  that of one process, with its share of the libraries.
"""

import contextlib
import json
import os
import sys
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import psutil

from benchmarks import meters, scenes
from benchmarks.children import server
from benchmarks.cluster import ADDRESS, Node
from benchmarks.contenders.replay_worker import ReplayWorker
from benchmarks.enclosure import run_enclosed
from benchmarks.options import Options
from benchmarks.report import Comparison, Table, compared, duration, figure, size, with_spread
from benchmarks.served import served
from harness_rpc import runner
from harness_rpc.episodes.summary import Summary
from harness_rpc.latency.sampling import Timing, turns
from harness_rpc.runner.progress import ProgressReporter

# Megabits, and JPEG's quality or None for lossless.
STREAMS = ((100, None), (20, None), (20, 70))
ROUND_TRIP_MS, GAME_HZ = 20, 35
ROUNDS, FRAMES, EPISODES, STARTING = 3, 30, 24, 4
PROCESSES = {
    "Worker, recording": "harness_rpc.server",
    "Agent's parent": "harness_rpc.runner.agents.host",
    "Ray actor": "ray::NodeSlot",
}


class StampedReplay(ReplayWorker):
    def __init__(self):
        super().__init__(max_hz=GAME_HZ)

    def state(self):
        return {"shown_at": time.monotonic()}


def stream(megabits: int, quality: int | None, options: Options) -> list[str]:
    format = {"format": "jpeg", "quality": quality} if quality else {}
    with (
        served("--factory", f"{__name__}:StampedReplay") as place,
        server("benchmarks.relay", place.port, megabits, ROUND_TRIP_MS) as port,
        place.connect(port) as worker,
    ):
        views = worker.reset(task="doom").frames(**format)

        def ages_of_next(count: int) -> Iterator[float]:
            for view in islice(views, count):
                image = view.images["screen"]
                assert (image.array() if quality else image).shape == (720, 1280, 3)
                yield time.monotonic() - view.state["shown_at"]

        def used() -> tuple[float, float, float]:
            return time.monotonic(), meters.tcp_bytes(), meters.cpu_seconds(place.pid)

        list(ages_of_next(10))
        ages, before = Timing(), used()
        for _ in range(options.rounds(ROUNDS)):
            ages.add_round(ages_of_next(options.count(FRAMES)))
        period, sent, cpu = (
            (b - a) / len(ages.samples) for a, b in zip(before, used(), strict=True)
        )
    link = f"{megabits} Mbit/s, {f'JPEG {quality}' if quality else 'lossless'}"
    oldest = duration(max(ages.samples))
    return [link, f"{figure(1 / period)} Hz", size(sent), with_spread(ages), oldest, duration(cpu)]


def largest_share(mark: str) -> int:
    """The memory of the largest process of a sort, with its share of the libraries."""
    sizes = [0]
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if mark in " ".join(process.cmdline()):
                sizes.append(process.memory_full_info().pss)
    return max(sizes)


class Stopwatch(ProgressReporter):
    def __init__(self) -> None:
        self.times: list[float] = []

    def finished(self, summary: Summary) -> None:
        assert summary.status == "scored" and summary.isolation == "bubblewrap", summary
        if len(self.times) == STARTING - 1:
            self.memory = {name: largest_share(mark) for name, mark in PROCESSES.items()}
        self.times.append(time.perf_counter())


def race_ray(rounds: int, episodes: int) -> dict[str, dict]:
    os.chdir(Path.home())
    Path("short.toml").write_text('bench = "fakegame"\n[budget]\nmax_steps = 10')
    cores = len(os.sched_getaffinity(0))
    Node("head", f"--num-cpus={cores}").wait()
    places = {"local": False, "Ray": ADDRESS}
    results = {name: {"rounds": []} for name in places}
    for name in turns(places, rounds):
        watch, seeds = Stopwatch(), range(STARTING + episodes)
        runner.run("short.toml", seeds=seeds, slots=cores, ray=places[name], progress=watch)
        results[name]["rounds"].append((watch.times[-1] - watch.times[STARTING - 1]) / episodes)
        results[name]["memory"] = watch.memory
    return results


def run(options: Options) -> Iterator[Table]:
    if options.contenders(["stream"]):
        scenes.load("doom")  # Or the first capture would run inside the worker's reset.
        columns = ["Link", "Rate", "A frame", "Its age", "The oldest", "Worker's CPU a frame"]
        yield Table(columns, [stream(*each, options) for each in STREAMS])
    if options.contenders(["ray"]):
        counts = options.rounds(ROUNDS), options.count(EPISODES)
        results = json.loads(run_enclosed(__name__, *counts, seconds=200))
        local, ray = (Timing(round_medians=each["rounds"]) for each in results.values())
        what = "An episode of ten steps on Ray"
        yield compared([Comparison(what, ray, "the local runner", local, floor=True)])
        rows = [
            [name, *(size(memory) if memory else "" for memory in each["memory"].values())]
            for name, each in results.items()
        ]
        yield Table(["Memory", *PROCESSES], rows)


if __name__ == "__main__":
    print(json.dumps(race_ray(*map(int, sys.argv[1:]))))
