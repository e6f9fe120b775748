"""The Python that a bench's worker runs in."""

import sys
from typing import NamedTuple

from harness_rpc.errors import ConfigError
from harness_rpc.packages.bench import Bench


class Interpreter(NamedTuple):
    """An executable, and the variables to lay over `os.environ` when starting it."""

    python: str
    env: dict[str, str]


def prepare_environment(bench: Bench) -> Interpreter:
    """This Python, if the bench asks for no other and for no requirements."""
    if bench.environment.needs_build:
        raise ConfigError(f"{bench.file}: can't build an [environment]")
    return Interpreter(sys.executable, dict(bench.environment.env))
