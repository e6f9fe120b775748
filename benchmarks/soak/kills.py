"""Runs in which a worker, an agent or the runner is killed at random moments."""

import contextlib
import json
import os
import random
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import psutil

import harness_rpc
from benchmarks.children import ROOT
from benchmarks.soak import Finding
from benchmarks.soak.tally import FACTORY

TICKS = 20
BENCH = f"""
name = "tally"
summary = "Count commands"
kind = "game"
factory = "{FACTORY}"
reference_agent = "player:agent"
"""
AGENT = f"""
import time

def agent(env):
    for step in range({TICKS}):
        env.tick({{"dx": step}}, observe=True)
        time.sleep(0.01)
"""
MARKS = {"worker": "harness_rpc.server", "agent": "harness_rpc.runner.agents.host"}


class Run:
    """One folder, started again and again until it is complete."""

    def __init__(self, folder: Path, seeds: int) -> None:
        self.folder, self.seeds = folder, seeds
        self.results: dict[int, dict] = {}
        self.changed, self.bad_exits = 0, []
        self.start()

    def start(self) -> None:
        flags = ["--resume", "--slots=2", f"--seeds=1-{self.seeds}", f"--output={self.folder}"]
        with Path("errors").open("w") as errors:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "harness_rpc", "run", "tally", *flags],
                env=os.environ | {"PYTHONPATH": str(ROOT)},
                stdout=subprocess.DEVNULL,
                stderr=errors,
            )

    def is_complete(self) -> bool:
        """Resumes a run that has stopped short."""
        if (status := self.process.poll()) is None:
            return False
        for file in self.folder.glob("default/seed-*/summary.json"):
            summary = json.loads(file.read_text())
            self.changed += self.results.setdefault(summary["seed"], summary) != summary
        if status in (0, 3):
            return True
        said = Path("errors").read_text()
        # A kill during the agent's trial import stops the run, with one line, before it begins.
        if status != -9 and (status != 2 or "Traceback" in said):
            self.bad_exits.append(said[-2000:])
        self.start()
        return False

    def await_a_result(self) -> None:
        def count() -> int:
            return len(list(self.folder.glob("default/seed-*/summary.json")))

        before, deadline = count(), time.monotonic() + 90
        while count() == before and self.process.poll() is None:
            if time.monotonic() > deadline:
                raise TimeoutError(f"the run in {self.folder} hangs")
            time.sleep(0.05)

    def kill(self, whom: str, rng: random.Random) -> bool:
        with contextlib.suppress(psutil.Error):
            victims = [runner := psutil.Process(self.process.pid)]
            if whom != "runner":
                victims = [p for p in runner.children(True) if MARKS[whom] in p.cmdline()]
            if victims and runner.status() != psutil.STATUS_ZOMBIE:
                rng.choice(victims).kill()
                return True
        return False

    def faults(self) -> Iterator[str]:
        ledger = map(json.loads, (self.folder / "results.jsonl").read_text().splitlines())
        if sorted(ledger, key=lambda each: each["seed"]) != [
            self.results.get(seed) for seed in range(1, self.seeds + 1)
        ]:
            yield "the ledger and the summaries do not have each episode once"
        if self.changed:
            yield "a result changed"
        for seed, summary in self.results.items():
            if summary["status"] == "scored" and summary["reward"] != TICKS:
                yield f"seed {seed} was scored after {summary['reward']} ticks"
        yield from self.bad_exits


def run(rng: random.Random, short: bool) -> Iterator[Finding]:
    count, seeds = (6, 8) if short else (100, 40)
    (project := Path.home() / "project").joinpath("benches/tally").mkdir(parents=True)
    os.chdir(project)
    Path("benches/tally/bench.toml").write_text(BENCH)
    Path("player.py").write_text(AGENT)
    targets = [("worker", "agent", "runner")[number % 3] for number in range(count)]
    rng.shuffle(targets)
    runs, killed = [Run(Path("runs/0"), seeds)], Counter[str]()
    for _ in range(100 * count):
        # In real time alone, a slow machine would see every kill during a start.
        if not targets or rng.random() < 0.7:
            runs[-1].await_a_result()
        time.sleep(rng.uniform(0, 0.5))
        if runs[-1].is_complete():
            if not targets:
                break
            runs.append(Run(Path(f"runs/{len(runs)}"), seeds))
        elif targets and runs[-1].kill(targets[-1], rng):
            killed[targets.pop()] += 1
    whom = ", ".join(f"{number} of the {name}" for name, number in sorted(killed.items()))
    yield Finding("SIGKILLs", whom, str(count), killed.total() == count)
    statuses = Counter(summary["status"] for each in runs for summary in each.results.values())
    faults = [fault for each in runs for fault in each.faults()]
    told = [", ".join(f"{number} {status}" for status, number in statuses.most_common()), *faults]
    yield Finding("Results", "; ".join(told), f"one each for {len(runs) * seeds}", not faults)
    yield records(statuses["scored"])
    left = leftovers()
    yield Finding(
        "Processes, sockets, shared memory and files left", ", ".join(left) or "0", "0", not left
    )


def records(scored: int) -> Finding:
    files, opened, whole = list(Path("runs").glob("**/episode.mcap")), 0, 0
    for file in files:
        with contextlib.suppress(harness_rpc.RecordError):
            record = harness_rpc.open_record(file)
            opened += all(moment.images["screen"].ndim == 3 for moment in record.moments)
            status = json.loads(file.with_name("summary.json").read_text())["status"]
            whole += status == "scored" and record.complete and len(record.steps) == TICKS
    measured = f"{opened} of {len(files)} open and decode; {whole} scored ones are whole"
    return Finding("Records", measured, "all", opened == len(files) and whole == scored)


def leftovers() -> list[str]:
    """The namespace holds nothing but this process, its shell and what the runs have left."""
    deadline = time.monotonic() + 5
    while (others := set(psutil.pids()) - {1, os.getpid()}) and time.monotonic() < deadline:
        time.sleep(0.05)
    sockets = [each for each in psutil.net_connections("all") if each.status in ("LISTEN", "NONE")]
    files = [*Path("/dev/shm").iterdir(), *Path(os.environ["TMPDIR"]).iterdir()]
    files += [file for file in Path("runs").glob("*/.*") if file.name != ".lock"]
    return [
        *(" ".join(psutil.Process(pid).cmdline()) for pid in others),
        *(f"the socket {each.laddr}" for each in sockets),
        *map(str, files),
    ]
