"""Holds an image to a policy with Podman or Docker."""

import csv
import functools
import io
import os
import shutil
import subprocess
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from harness_rpc.errors import ConfigError, LaunchError, MissingDependency
from harness_rpc.isolation import processes
from harness_rpc.isolation.policy import Policy, by_name
from harness_rpc.isolation.processes import follow
from harness_rpc.isolation.watchdog import WATCHDOG

ENGINE = "HARNESS_CONTAINER_ENGINE"
_ENGINE_STATUS = 125  # from here up, an exit status may be the engine's own
_PULL_SECONDS = 3600
_IS_ROOTLESS = {"podman": "rootless={{.Host.Security.Rootless}}", "docker": "{{.SecurityOptions}}"}


class NotStarted(LaunchError):
    """The engine could not start a container, so its program is not to blame."""


class Engine(NamedTuple):
    """Podman or Docker."""

    program: str
    rootless: bool

    def fetch(self, image: str, pull: bool, cancel: threading.Event) -> None:
        """Makes sure of an image, so that no download counts against an agent's time."""
        said = bytearray()
        if follow([self.program, "image", "inspect", image], len, 60, cancel) == 0:
            return
        if not pull:
            raise ConfigError(f"{self.program} has no image {image}; build it, or let it be pulled")
        if follow([self.program, "pull", image], said.extend, _PULL_SECONDS, cancel, grace=3) != 0:
            raise NotStarted(f"can't pull {image}: {said.decode(errors='replace')}")

    def run(
        self,
        image: str,
        entry: Sequence[str],
        arguments: Sequence[str],
        policy: Policy,
        write: Callable[[bytes], object],
        seconds: float,
        cancel: threading.Event,
    ) -> int | None:
        """As `processes.follow`, in a container. `entry` replaces the image's entry point.

        Raises:
            NotStarted: if the engine failed, and not the image's program.
        """
        name = f"harness-{os.urandom(8).hex()}"
        line = [self.program, "run", "--name", name, *self._options(policy)]
        line += [f"--entrypoint={program}" for program in entry[:1]]
        line += [image, *entry[1:], *arguments]
        # A container is no descendant of the engine's client, so it outlives a killed one.
        with WATCHDOG.cleanup([self.program, "rm", "--force", "--volumes", name]):
            status = follow(line, write, seconds, cancel, env={**os.environ, **policy.variables})
            if status is not None and status >= _ENGINE_STATUS and not self._started(name):
                raise NotStarted(f"{image} did not start")
        return status

    def _options(self, policy: Policy) -> list[str]:
        """The one place that turns a policy into an engine's command line."""
        readable = by_name(policy.readable)
        for folder in readable.values():
            for path in map(Path, policy.hidden):
                if path.is_relative_to(folder):
                    raise ConfigError(f"readable has {folder}, which would show the agent {path}")
        # Whoever the image would run as, what it writes must belong to this user.
        user = "0:0" if self.rootless else f"{os.getuid()}:{os.getgid()}"
        options = [f"--user={user}", "--security-opt=no-new-privileges", f"--workdir={policy.cwd}"]
        options += ["--pull=never", "--stop-timeout=0", "--log-driver=none"]
        options += [] if user.startswith("0:") else ["--env=HOME=/tmp"]
        options += [] if policy.network else ["--network=none"]
        options += [f"--env={name}" for name in policy.variables]  # values stay off the line
        options += [_mount(name, source, "readonly") for name, source in readable.items()]
        return options + [_mount(*each) for each in by_name(policy.writable).items()]

    def _started(self, name: str) -> bool:
        line = [self.program, "container", "inspect", "--format", "{{.State.StartedAt}}", name]
        started_at = processes.run(line, capture_output=True).stdout.strip()
        return bool(started_at) and not started_at.startswith(b"0001-")  # Go's zero time


def find_engine() -> Engine:
    """The first that answers. A client with no engine behind it does not count."""
    chosen = os.environ.get(ENGINE, "").lower()
    if chosen and chosen not in _IS_ROOTLESS:
        raise ConfigError(f"{ENGINE} is {chosen!r}; use podman or docker")
    problems = []
    for name in [chosen] if chosen else _IS_ROOTLESS:
        try:
            if program := shutil.which(name):
                return _ask(program, name)
            problems.append(f"{name} is not installed")
        except subprocess.CalledProcessError as error:
            problems.append(f"{name} fails ({' '.join(error.stderr.split()):.300})")
        except subprocess.TimeoutExpired:
            problems.append(f"{name} gives no answer")
    raise MissingDependency(
        f"an agent that is an image needs Podman or Docker, but {' and '.join(problems)}: "
        "run sudo apt-get install podman, or give the agent a command"
    )


@functools.cache
def _ask(program: str, name: str) -> Engine:
    def output(*arguments: str) -> str:
        options = {"capture_output": True, "errors": "replace", "timeout": 60, "check": True}
        return str(processes.run([program, *arguments], **options).stdout)

    if name == "docker":
        output("version")  # With no engine, `info` may still exit with 0.
    answer = output("info", "--format", _IS_ROOTLESS[name])
    return Engine(program, "name=rootless" in answer or "rootless=true" in answer)


def _mount(name: Path, source: Path, *more: str) -> str:
    """Both engines read this option as a row of CSV."""
    row = io.StringIO()
    csv.writer(row).writerow(["type=bind", f"source={source}", f"target={name}", *more])
    return f"--mount={row.getvalue().rstrip()}"
