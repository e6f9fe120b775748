"""Runs the experiments `pusht`, `fetch` and `minigrid`, with a direct loop as the oracle.

Each episode's success, return and length must be equal. The loop runs in the bench's own Python.
"""

import json
import shutil
import subprocess
import tempfile
from contextlib import chdir
from pathlib import Path

from msgspec.structs import replace

from harness_rpc import packages, runner

REQUIREMENTS = ()

LOOPS = Path(__file__).with_name("_gym_loops.py").absolute()


def check(name: str) -> None:
    experiment = packages.find_experiment(name)
    experiment = replace(experiment, policy=replace(experiment.policy, options={"name": name}))
    runner.run(experiment, policy="loops:load", seeds=experiment.seeds[:3], slots=2, output=name)
    summaries = runner.read_results(name).summaries
    python = packages.prepare_environment(packages.find_bench(name)).python
    episodes = json.dumps([(each.task, each.seed) for each in summaries.values()])
    output = subprocess.check_output([python, "loops.py", name, episodes])
    direct = json.loads(output.splitlines()[-1])
    for summary, expected in zip(summaries.values(), direct, strict=True):
        assert [summary.success, summary.reward, summary.steps] == expected, (summary, expected)
    wins = sum(success for success, _, _ in direct)
    print(f"{name}: {len(direct)} episodes are equal, with {wins} successes", flush=True)
    reference = runner.run(name, seeds=[0], output=f"{name}-reference").runs[0].total
    assert not reference.errors and not reference.agent_errors


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        shutil.copy(LOOPS, "loops.py")
        for each in ("pusht", "fetch", "minigrid"):
            check(each)
