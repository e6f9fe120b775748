"""Child processes that live as long as their standard input, so that none outlasts a run."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from subprocess import PIPE

ROOT = Path(__file__).parents[1]


@contextlib.contextmanager
def child(
    module: str, *arguments: object, python: str | Path = sys.executable, **variables: str
) -> Iterator[subprocess.Popen]:
    command = [python, "-m", module, *map(str, arguments)]
    # Or gRPC logs a line for each connection that a server's exit closes.
    env = {"GRPC_VERBOSITY": "ERROR", **os.environ, **variables}
    with subprocess.Popen(
        command, stdin=PIPE, stdout=PIPE, text=True, cwd=ROOT, env=env
    ) as process:
        yield process


def read_line(process: subprocess.Popen) -> str:
    if line := process.stdout.readline():
        return line
    raise RuntimeError(f"{' '.join(process.args[2:])} ended with status {process.wait()}")


@contextlib.contextmanager
def server(module: str, *arguments: object) -> Iterator[int]:
    """Starts a module that calls `announce`, and gives its port."""
    with child(module, *arguments) as process:
        yield int(read_line(process))


def announce(port: int) -> None:
    """Tells the parent the port, then lets other threads serve until the parent is done."""
    print(port, flush=True)
    sys.stdin.read()
    os._exit(0)
