"""The runner

The worker is the least that can be one (8×8 pixels, no work), so what is timed is ours. A launch
runs from the call to the reply to the first tick. A short episode is ten ticks with images. Its
time is that of a whole `harness run` of 30 in one slot, start included, over their number; each has
a record, and a new sandbox for its agent. Beside it stands launching a worker and a new interpreter
for each episode, with no isolation and no files written. All bytecode is cached.
"""

import contextlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from time import perf_counter
from unittest import mock

import harness_rpc
from benchmarks.options import Options
from benchmarks.report import Comparison, Table, compared
from harness_rpc import runner
from harness_rpc.latency.sampling import in_rounds

EPISODES = 30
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


def episode_in_a_run(count: int) -> float:
    return python("-m", "harness_rpc", "run", "least", "--seeds", f"1-{count}") / count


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
        Path("least.py").write_text(CODE)
        python("-m", "harness_rpc", "run", "least")  # compiles all that is timed below
        assert runner.read_results("runs/least").summaries["", 0, 0].isolation == "bubblewrap"
        contenders = {
            "launch": lambda: [first_tick()],
            "imports": lambda: [python("-c", "import grpc, numpy")],
            "run": lambda: [episode_in_a_run(options.count(EPISODES))],
            "interpreters": lambda: [episode_in_new_interpreters()],
        }
        times = in_rounds(contenders, options.rounds())
    what, against = "A short episode of a run, isolated and recorded", "new interpreters"
    episode = Comparison(what, times["run"], against, times["interpreters"], headline=True)
    what, against = "`launch` to the first tick", "importing grpc and NumPy"
    yield compared(
        [episode, Comparison(what, times["launch"], against, times["imports"], floor=True)]
    )
