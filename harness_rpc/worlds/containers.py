"""Runs an image under Podman or Docker."""

import csv
import functools
import io
import os
import shutil
import subprocess
import threading
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from harness_rpc.errors import ConfigError, MissingDependency
from harness_rpc.packages.credentials import one_line
from harness_rpc.worlds.errors import WorldError
from harness_rpc.worlds.programs import follow

ENGINE = "HARNESS_CONTAINER_ENGINE"
REMOVAL_SECONDS = 30
_PULL_SECONDS = 3600
_IS_ROOTLESS = {"podman": "rootless={{.Host.Security.Rootless}}", "docker": "{{.SecurityOptions}}"}

# A container is no descendant of its client, so killing that would leave it running. This shell
# removes it instead, also when it is the watchdog of a killed run that sends the SIGTERM.
_KEEPER = """
engine=$1 name=$2 unstarted=$3; shift 3
remove() { "$engine" rm --force --volumes "$name" >/dev/null 2>&1; }
trap 'while kill $! 2>/dev/null; do remove; done; remove; exit 143' TERM
"$engine" run --name "$name" "$@" &
wait $!; status=$?
if [ $status -ge 125 ]; then
    case $("$engine" container inspect --format '{{.State.StartedAt}}' "$name" 2>/dev/null) in
        ''|0001-*) : >"$unstarted";;
    esac
fi
remove; exit $status
"""


class Engine(NamedTuple):
    program: str
    rootless: bool

    def fetch(self, image: str, pull: bool, stop: threading.Event) -> None:
        """Makes sure of an image, so that no download counts against an agent's time."""
        said = bytearray()
        if follow([self.program, "image", "inspect", image], len, 60, stop) == 0:
            return
        if not pull:
            raise ConfigError(f"{self.program} has no image {image}; build it, or let it be pulled")
        if follow([self.program, "pull", image], said.extend, _PULL_SECONDS, stop, grace=3) != 0:
            raise WorldError(f"can't pull {image}: {one_line(said.decode(errors='replace'))}")

    def command(
        self,
        image: str,
        entry: Sequence[str],
        arguments: Sequence[str],
        *,
        readable: Mapping[str, Path],
        writable: Mapping[str, Path],
        variables: Iterable[str],
        network: bool,
        unstarted: Path,
    ) -> list[str]:
        """`variables` take their values from the command's environment.

        The file `unstarted` appears if the engine failed, as opposed to the image's program.
        """
        # Whoever the image would run as, what it writes must belong to this user.
        user = "0:0" if self.rootless else f"{os.getuid()}:{os.getgid()}"
        options = [f"--user={user}", "--security-opt=no-new-privileges", "--workdir=/workspace"]
        options += ["--pull=never", "--stop-timeout=0", "--log-driver=none"]
        options += [] if user.startswith("0:") else ["--env=HOME=/tmp"]
        options += [] if network else ["--network=none"]
        options += [f"--env={name}" for name in variables]
        options += [_mount(name, source, "readonly") for name, source in readable.items()]
        options += [_mount(name, source) for name, source in writable.items()]
        options += [f"--entrypoint={program}" for program in entry[:1]]
        keeper = ["/bin/sh", "-c", _KEEPER, "keeper", self.program]
        name = f"harness-{os.urandom(8).hex()}"
        return [*keeper, name, str(unstarted), *options, image, *entry[1:], *arguments]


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
            problems.append(f"{name} fails ({one_line(error.stderr)})")
        except subprocess.TimeoutExpired:
            problems.append(f"{name} gives no answer")
    raise MissingDependency(
        f"an agent that is an image needs Podman or Docker, but {' and '.join(problems)}: "
        "run sudo apt-get install podman, or give the agent a command"
    )


@functools.cache
def _ask(program: str, name: str) -> Engine:
    def output(*arguments: str) -> str:
        return subprocess.run(
            [program, *arguments], capture_output=True, errors="replace", timeout=60, check=True
        ).stdout

    if name == "docker":
        output("version")  # With no engine, `info` may still exit with 0.
    answer = output("info", "--format", _IS_ROOTLESS[name])
    return Engine(program, "name=rootless" in answer or "rootless=true" in answer)


def _mount(name: str, source: Path, *more: str) -> str:
    """Both engines read this option as a row of CSV."""
    row = io.StringIO()
    csv.writer(row).writerow(["type=bind", f"source={source}", f"target={name}", *more])
    return f"--mount={row.getvalue().rstrip()}"
