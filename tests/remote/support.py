import os
import subprocess
from contextlib import contextmanager

from tests.protocol.support import HARNESS, PROBE, ROOT

TOKEN = "the-runs-token"


def command(*flags):
    return [
        *HARNESS,
        "serve",
        "--factory",
        PROBE,
        "--port=0",
        "--exit-with-stdin",
        *map(str, flags),
    ]


@contextmanager
def serving(*flags):
    """Gives the process and the line that it printed."""
    variables = os.environ | {"HARNESS_WORKER_TOKEN": TOKEN}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command(*flags), cwd=ROOT, env=variables, **pipes) as process:
        yield process, process.stdout.readline()
