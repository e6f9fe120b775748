"""Policies

Each figure of ours is one whole `harness run` command, with its start, sandboxes and records,
measured once.

- **torch:** a network of two hidden layers plays 40 episodes of Pendulum in two slots, as
  `--policy` and as `--agent`.
- **50 ms:** a policy that sleeps for 50 ms whatever the batch plays 16 episodes of Pendulum in 16
  slots. The direct loop is timed on one episode, without its imports, and counted 16 times.
- **Meta-World:** the experts play MT10's 500 episodes in two slots. The direct loop is one process
  that writes nothing, and it has our shortcut for drawing the goals. An expert's action costs next
  to nothing, so here our messages, checks and records outweigh the second core.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from unittest import mock

from benchmarks import whole_runs
from benchmarks.children import ROOT
from benchmarks.options import Options
from benchmarks.report import Comparison, Table, compared
from benchmarks.whole_runs import PENDULUM, play
from harness_rpc import packages, runner
from harness_rpc.latency.sampling import Timing

TORCH = ROOT / ".venv" / "torch"


def torch_policy(episodes: int) -> Comparison:
    if not TORCH.exists():  # by pip, which honours a machine's own CPU build
        install = [sys.executable, "-m", "pip", "install", "-q", "--target", TORCH, "torch==2.13.0"]
        subprocess.run(install, check=True)
    with mock.patch.dict(os.environ, PYTHONPATH=str(TORCH)):
        ours = play("policy", PENDULUM, episodes, "--policy", "users:torch_policy", "--slots", "2")
        agent = play("agent", PENDULUM, episodes, "--agent", "users:torch_agent", "--slots", "2")
    return Comparison("A torch policy, 40 episodes", ours, "`--agent`", agent, headline=True)


def slow_policy(slots: int) -> Comparison:
    ours = play("slow", PENDULUM, slots, "--policy", "users:slow_policy", "--slots", str(slots))
    direct = Timing([slots * float(whole_runs.timed(sys.executable, "users.py", "slow_loop")[1])])
    return Comparison("A policy of 50 ms, 16 slots", ours, "a direct loop", direct, headline=True)


def experts(goals: int) -> Comparison:
    ours = play("experts", 'bench = "metaworld"', goals, "--slots", "2")
    python = packages.prepare_environment(packages.find_bench("metaworld")).python
    seconds, successes = whole_runs.timed(python, "users.py", "metaworld_loop", str(goals))
    assert runner.report("experts").runs[0].total.passed == int(successes)
    what = "Meta-World's experts, MT10"
    return Comparison(what, ours, "a direct loop", Timing([seconds]), headline=True)


def run(options: Options) -> Iterator[Table]:
    count = options.count
    with whole_runs.project():
        yield compared([torch_policy(count(40)), slow_policy(count(16)), experts(count(50))])
