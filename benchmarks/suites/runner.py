"""The runner

The worker is the least that can be one (8×8 pixels, no work), so what is timed is ours. A launch
runs from the call to the reply to the first tick. A short episode is ten ticks with images; the
rate is that of the whole `harness run` command in one slot, with a new sandbox for each episode's
agent, set against launching a worker and starting a new interpreter for the agent each time, with
no isolation and no files written. Tasks of one seed each are played with and without the bench's
`reuse_worker`. The three commands on large runs are timed in this process, as Python's start would
flatter their ratio. Every new interpreter finds its bytecode cached.
"""

import contextlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from time import perf_counter
from unittest import mock

from msgspec.structs import replace

import harness_rpc
from benchmarks.options import Options
from benchmarks.report import Table, Target, duration, figure, targets
from benchmarks.sampling import interleave, turns
from harness_rpc import runner
from harness_rpc.runner.dry_run import dry_run
from harness_rpc.runner.planning.plan import choose_experiment
from harness_rpc.runner.results.folder import open_folder

EPISODES = 200
SEEDS = 10
TASKS = 20
BENCH = """
name = "least"
summary = "Nothing happens"
kind = "game"
factory = "least:Least"
reference_agent = "least:agent"
"""
CODE = """
import numpy

class Least:
    def profile(self):
        return {"kind": "game", "name": "least", "control_hz": 20, "screen": [8, 8]}
    def reset(self, task="play", seed=0): pass
    def tick(self, command): pass
    def state(self): return {"ended": False}
    def observe(self): return {"images": {"screen": numpy.zeros((8, 8, 3), numpy.uint8)}}
    def outcome(self): return {"success": True, "reward": 1.0}

def agent(env):
    for _ in range(10):
        env.tick({}, observe=True)
"""


def python(*arguments: str, **variables: str) -> float:
    start = perf_counter()
    command = [sys.executable, *arguments]
    subprocess.run(command, env=os.environ | variables, check=True, capture_output=True)
    return perf_counter() - start


def first_tick() -> float:
    start = perf_counter()
    with harness_rpc.launch("least") as worker:
        assert worker.reset().tick({}).executed
        return perf_counter() - start


def episode_in_new_interpreters() -> float:
    start = perf_counter()
    with harness_rpc.launch("least") as worker:
        agent = "import harness_rpc, least; least.agent(harness_rpc.attach())"
        python("-c", agent, **worker.reset().attachment())
        assert worker.outcome().steps == 10
    return perf_counter() - start


def episode_in_a_run() -> float:
    return python("-m", "harness_rpc", "run", "least", "--seeds", f"1-{EPISODES}") / EPISODES


def task_rate(bench: str) -> str:
    tasks = ",".join(f"task-{n}" for n in range(TASKS))
    seconds = python("-m", "harness_rpc", "run", bench, "--tasks", tasks)
    return f"{figure(TASKS / seconds)} a second"


def medians(contenders: dict[str, Callable[[], float]], rounds: int) -> list[float]:
    samples: dict[str, list[float]] = {name: [] for name in contenders}
    for name in turns(contenders, rounds):
        samples[name].append(contenders[name]())
    return [median(each) for each in samples.values()]


def commands_on_a_run(episodes: int) -> dict[str, Callable[[], object]]:
    """Fills a run's folder with copies of a real result, through the runner's own writer."""
    real = runner.read_results("runs/least")
    tasks, seeds = tuple(f"task-{n}" for n in range(episodes // SEEDS)), tuple(range(SEEDS))
    settings = replace(real.manifest.settings, tasks=tasks, seeds=seeds)
    path = Path(f"run-{episodes}")
    summary = next(iter(real.summaries.values()))
    manifest = replace(real.manifest, settings=settings)
    with contextlib.closing(open_folder(manifest, path, resume=False)) as folder:
        for task, seed, _ in settings.episodes():
            folder.finish(replace(summary, task=task, seed=seed))
    assert runner.report(path).runs[0].total.passed == episodes
    return {
        "dry run": lambda: dry_run(choose_experiment("least", None, tasks, seeds)),
        "resume": lambda: runner.run("least", tasks=tasks, seeds=seeds, output=path, resume=True),
        "report": lambda: runner.render(runner.report(path)),
    }


def cached_bytecode(folder: str) -> contextlib.AbstractContextManager[object]:
    """As after a pip install, whether or not this checkout and its libraries were compiled."""
    return mock.patch.dict(os.environ, PYTHONPYCACHEPREFIX=folder, PYTHONDONTWRITEBYTECODE="")


def run(options: Options) -> Iterator[Table]:
    with (
        tempfile.TemporaryDirectory() as scratch,
        contextlib.chdir(scratch),
        cached_bytecode(scratch),
    ):
        Path("benches/least").mkdir(parents=True)
        Path("benches/least/bench.toml").write_text(BENCH)
        Path("benches/kept").mkdir()
        kept = BENCH.replace('"least"', '"kept"') + "reuse_worker = true"
        Path("benches/kept/bench.toml").write_text(kept)
        Path("least.py").write_text(CODE)
        python("-m", "harness_rpc", "run", "least")  # compiles all that is timed below
        assert runner.read_results("runs/least").summaries["", 0, 0].isolation == "bubblewrap"
        bare, launch = medians(
            {"bare": lambda: python("-c", "import grpc, numpy"), "ours": first_tick},
            rounds=round(options.seconds(14)) + 1,
        )
        naive, ours = medians(
            {
                "naive": lambda: median(episode_in_new_interpreters() for _ in range(3)),
                "ours": episode_in_a_run,
            },
            rounds=round(options.seconds(1)) + 1,
        )
        rows = [
            ["`launch` to the first tick", duration(launch)],
            ['`python -c "import grpc, numpy"`', duration(bare)],
            [f"{EPISODES} short episodes", f"{figure(1 / ours)} a second"],
            ["the same in new interpreters", f"{figure(1 / naive)} a second"],
            [f"{TASKS} tasks, a worker for each", task_rate("least")],
            ["the same with `reuse_worker`", task_rate("kept")],
        ]
        ratios = [
            Target("time from launch to first tick", "the two imports", launch / bare, at_most=1.5),
            Target("rate of short episodes", "new interpreters", naive / ours, at_least=5),
        ]
        small, large = commands_on_a_run(1000), commands_on_a_run(10_000)
        for name in small:
            timings = interleave({"small": small[name], "large": large[name]}, options.seconds(1))
            few, many = timings["small"].p50, timings["large"].p50
            rows.append([f"{name} of 1,000 and 10,000", f"{duration(few)}, {duration(many)}"])
            ratios.append(Target(f"{name} of 10,000 episodes", "1,000", many / few, at_most=12))
    yield Table(["What", "Median"], rows)
    yield targets(ratios)
