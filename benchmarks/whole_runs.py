"""Times whole `harness run` commands, in a project that holds `contenders/policies.py`."""

import contextlib
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from time import perf_counter

from benchmarks.children import ROOT
from harness_rpc.latency.sampling import Timing

PENDULUM = 'bench = "gym"\ntasks = "Pendulum-v1"'


@contextlib.contextmanager
def project() -> Iterator[None]:
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        shutil.copy(ROOT / "benchmarks/contenders/policies.py", "users.py")
        yield


def timed(*command: str) -> tuple[float, str]:
    """The command's seconds, and what it printed."""
    began = perf_counter()
    done = subprocess.run(command, check=True, capture_output=True, text=True)
    return perf_counter() - began, done.stdout


def play(name: str, experiment: str, seeds: int, *flags: str) -> Timing:
    """An untimed run of one seed first builds any environment, and caches bytecode."""
    Path(f"{name}.toml").write_text(experiment)
    command = [sys.executable, "-m", "harness_rpc", "run", f"{name}.toml", *flags]
    subprocess.run([*command, "--output", f"{name}-0"], check=True, capture_output=True)
    return Timing([timed(*command, "--seeds", f"0-{seeds - 1}", "--output", name)[0]])
