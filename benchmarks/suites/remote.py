"""Another host, and Ray

- **Stream.** A worker served with TLS replays Doom at 720p in real time, at the game's 35 Hz. An
  agent reads `env.frames()` through a relay on loopback that has the link's speed and a round trip
  of 20 ms. A frame's age runs from the moment that the worker showed it until the agent holds its
  pixels. Worker, relay and agent share the cores. JPEG's default quality of 90 makes frames too
  large for 20 Hz at 20 Mbit/s, so the target is held at 70.
- **Ray.** The same run of `fakegame`, with records and isolation, in as many slots as there are
  cores: in the local runner, and on a one-node cluster in a network namespace. Each is timed from
  its tenth result to its last, which leaves out the start of Ray and of the slots. Memory is
  that of one process, with its share of the libraries.
"""

import contextlib
import json
import os
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import psutil

from benchmarks import meters, scenes
from benchmarks.children import server
from benchmarks.cluster import ADDRESS, Node
from benchmarks.contenders.replay_worker import ReplayWorker
from benchmarks.enclosure import run_enclosed
from benchmarks.options import Options
from benchmarks.report import Table, Target, duration, figure, size, targets, verdict
from benchmarks.served import served
from harness_rpc import runner
from harness_rpc.runner.progress import ProgressReporter

# Megabits, JPEG quality (None is lossless), and whether the row is held to the target.
STREAMS = ((100, None, True), (20, 70, True), (20, 90, False), (20, None, False))
ROUND_TRIP_MS, GAME_HZ, WANTED_HZ = 20, 35, 20
# More than this from the first third to the last is a queue that grows.
MOST_GROWTH = 0.02
EPISODES, STARTING = 200, 10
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


def stream(megabits: int, quality: int | None, judged: bool, seconds: float) -> list[str]:
    options = {"format": "jpeg", "quality": quality} if quality else {}
    with (
        served("--factory", f"{__name__}:StampedReplay") as place,
        server("benchmarks.relay", place.port, megabits, ROUND_TRIP_MS) as port,
        place.connect(port) as worker,
    ):
        arrivals, ages, sent = [], [], []
        for view in worker.reset(task="doom").frames(**options):
            image = view.images["screen"]
            assert (image.array() if quality else image).shape == (720, 1280, 3)
            arrivals.append(now := time.monotonic())
            ages.append(now - view.state["shown_at"])
            if len(arrivals) == 10 or (len(arrivals) > 20 and now - arrivals[9] > seconds):
                sent.append((meters.tcp_bytes(), meters.cpu_seconds(place.pid)))
                if len(sent) == 2:
                    break
    count, elapsed, ages = len(arrivals) - 10, arrivals[-1] - arrivals[9], ages[10:]
    early, late = median(ages[: count // 3]), median(ages[-count // 3 :])
    carried, cpu = (last - first for first, last in zip(*sent, strict=True))
    return [
        f"{megabits} Mbit/s, {f'JPEG {quality}' if quality else 'lossless'}",
        f"{figure(count / elapsed)} Hz",
        size(carried / count),
        f"{duration(early)}, {duration(late)}",
        duration(cpu / count),
        f"≥ {WANTED_HZ} Hz, no growth" * judged,
        verdict(count / elapsed >= WANTED_HZ and late - early < MOST_GROWTH) * judged,
    ]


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

    def finished(self, summary: runner.Summary) -> None:
        assert summary.status == "scored" and summary.isolation == "bubblewrap", summary
        if len(self.times) == STARTING - 1:
            self.memory = {name: largest_share(mark) for name, mark in PROCESSES.items()}
        self.times.append(time.perf_counter())


def race_ray() -> dict[str, tuple[float, dict[str, int]]]:
    os.chdir(Path.home())
    Path("short.toml").write_text('bench = "fakegame"\n[budget]\nmax_steps = 10')
    cores = len(os.sched_getaffinity(0))
    Node("head", f"--num-cpus={cores}").wait()
    results = {}
    for name, place in ("local", False), ("ray", ADDRESS):
        watch, seeds = Stopwatch(), range(STARTING + EPISODES)
        runner.run("short.toml", seeds=seeds, slots=cores, ray=place, progress=watch)
        results[name] = watch.times[-1] - watch.times[STARTING - 1], watch.memory
    return results


def run(options: Options) -> Iterator[Table]:
    if options.contenders(["stream"]):
        scenes.load("doom")  # Or the first capture would run inside the worker's reset.
        columns = ["Link", "Rate", "A frame", "Age, first and last third", "Worker's CPU a frame"]
        rows = [stream(*each, options.seconds(3)) for each in STREAMS]
        yield Table([*columns, "Target", "Result"], rows)
    if options.contenders(["ray"]):
        results = json.loads(run_enclosed(__name__, seconds=600))
        rows = [
            [name, duration(seconds), *(size(each) if each else "" for each in memory.values())]
            for name, (seconds, memory) in results.items()
        ]
        yield Table(["Runner", f"{EPISODES} episodes of ten steps", *PROCESSES], rows)
        ratio = results["ray"][0] / results["local"][0]
        yield targets([Target("time on Ray", "the local runner", ratio, at_most=1.25)])


if __name__ == "__main__":
    print(json.dumps(race_ray()))
