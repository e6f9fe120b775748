"""The code world

A repository of 5,000 Python files (about 1.5 kB each, in 100 folders, with 20 later commits) is
cloned through git's own transport from this disk. The tests fail, an agent fixes one file, and
the tests run again.

- By hand: `git clone`, the tests, the agent and the tests, in one folder, with no isolation.
  Removing that folder is not timed.
- The world: all of `await world.run(config)`. It also works out the patch, makes a clean copy for
  each program, runs it under bubblewrap, and removes its folders.

The second job is the worst case: its agent is one `sed`, and its tests are one import. In the other
the agent searches the repository first, and the tests import a quarter of its modules.
"""

import asyncio
import os
import random
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from time import perf_counter

from benchmarks.options import Options
from benchmarks.report import Comparison, Table, compared
from harness_rpc.latency.sampling import in_rounds
from harness_rpc.worlds import get_world

FOLDERS, FILES_IN_EACH = 100, 50
FIX = "sed -i 's/a - b/a + b/' calc.py"
CHECK = "import calc; assert calc.add(2, 3) == 5"
IMPORT = f"[__import__(f'p{{p}}.m{{m}}') for p in range(25) for m in range({FILES_IN_EACH})]"
JOBS = {
    "search, fix, import 1,250 modules": (
        f"grep -rl 'def add' --include='*.py' . && {FIX}",
        f"{CHECK}; {IMPORT}",
    ),
    "one `sed`, one import": (FIX, CHECK),
}


def make_repository(folder: Path) -> None:
    chance = random.Random(0)

    def module(name: str) -> str:
        text = "".join(
            f"def f{chance.getrandbits(40):x}(x):\n    return x * {chance.random()} + {n}\n\n\n"
            for n in range(25)
        )
        return f"M 644 inline {name}\ndata {len(text)}\n{text}\n"

    names = [f"p{p}/m{m}.py" for p in range(FOLDERS) for m in range(FILES_IN_EACH)]
    header = "commit refs/heads/main\ncommitter A <a@localhost> 0 +0000\ndata 0\n"
    bug = "M 644 inline calc.py\ndata <<END\ndef add(a, b):\n    return a - b\nEND\n"
    stream = [header, bug, *map(module, names)]
    for _ in range(20):
        stream += [header, *map(module, chance.sample(names, 20))]
    subprocess.run(["git", "init", "-q", "--bare", "-b", "main", folder], check=True)
    git = ["git", "-C", str(folder)]
    subprocess.run([*git, "fast-import", "--quiet"], input="".join(stream).encode(), check=True)
    subprocess.run([*git, "repack", "-adq"], check=True)


def by_hand(origin: Path, agent: list[str], tests: list[str]) -> float:
    clone, started = origin.with_name("clone"), perf_counter()
    subprocess.run(["git", "clone", "-q", origin.as_uri(), clone], check=True)
    assert subprocess.run(tests, cwd=clone, stderr=subprocess.DEVNULL).returncode
    for command in (agent, tests):
        subprocess.run(command, cwd=clone, check=True, stdout=subprocess.DEVNULL)
    seconds = perf_counter() - started
    shutil.rmtree(clone)
    return seconds


def by_the_world(origin: Path, agent: list[str], tests: list[str]) -> float:
    config = {"repository_url": origin.as_uri(), "prompt": "Fix add", "test_command": tests}
    world, started = get_world("code")(), perf_counter()
    result = asyncio.run(world.run(config | {"coder": {"command": agent}}))
    seconds = perf_counter() - started
    assert result.info["success"] and result.info["changed"] == ["calc.py"]
    shutil.rmtree(world.output_dir)
    return seconds


def run(options: Options) -> Iterator[Table]:
    def one_round(contender, agent: str, tests: str) -> list[float]:
        os.sync()  # so that neither pays for what the other wrote
        return [contender(origin, ["sh", "-c", agent], [sys.executable, "-B", "-c", tests])]

    comparisons = []
    with tempfile.TemporaryDirectory() as scratch:
        make_repository(origin := Path(scratch, "origin.git"))
        for job, code in JOBS.items():
            rounds = {each: partial(one_round, each, *code) for each in (by_the_world, by_hand)}
            world, hand = in_rounds(rounds, options.rounds(3)).values()
            what, against = f"The code world: {job}", "the same by hand, with no sandbox"
            comparisons.append(Comparison(what, world, against, hand, not comparisons, floor=True))
    yield compared(comparisons)
