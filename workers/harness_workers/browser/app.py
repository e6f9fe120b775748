"""A web app that is started anew for each episode, on a copy of its SQLite database."""

import errno
import os
import shlex
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

from harness_rpc import ConfigError, LaunchError
from harness_rpc.isolation import processes, sandbox
from harness_rpc.isolation.network import NetworkNamespace
from harness_rpc.isolation.policy import Policy, scratch_folders
from harness_rpc.tasks import changes_between, check_ignored, copy_database

START_SECONDS = 60
_GRACE_SECONDS = 0.5


class App:
    """A user's web app. `make_database(path, seed)` writes an episode's first database."""

    def __init__(
        self,
        command: str | Sequence[str],
        make_database: Callable[[Path, int], None] | None = None,
        ignore: Sequence[str] = (),
        folder: str | Path = ".",
        variables: Mapping[str, str] | None = None,
        share_network: bool = False,
    ) -> None:
        try:
            self._command = shlex.split(command) if isinstance(command, str) else list(command)
        except ValueError as error:
            raise ConfigError(f"command can't be read: {error}") from None
        self._make_database, self._ignore = make_database, ignore
        self._folder, self._variables = Path(folder), dict(variables or {})
        self._process: processes.Process | None = None
        given = " ".join([*self._command, *self._variables.values()])
        for mark, meaning in (("{port}", "listen on"), ("{database}", "use its copy at")):
            if mark not in given and (mark == "{port}" or make_database):
                raise ConfigError(f"command or variables must tell the app to {meaning} {mark}")
        if ignore and not make_database:
            raise ConfigError("ignore needs a database")
        # Where bubblewrap fails, no agent is isolated either.
        self._confined = not (share_network or sandbox.problem())
        self.network: NetworkNamespace | None = None
        self._cleanup = ExitStack()

    @classmethod
    def on_copy_of(cls, database: str | Path, command: str | Sequence[str], **options: Any) -> Self:
        if not (original := Path(database).absolute()).is_file():
            raise ConfigError(f"the database {original} does not exist")
        return cls(command, lambda copy, seed: copy_database(original, copy), **options)

    def start(self, seed: int) -> str:
        """Gives the app's address. `wait` returns once it listens there."""
        self.close()
        self._failed_probes = 0
        scratch = self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="harness-app-"))
        self._database = Path(scratch, "app.sqlite")
        if self._make_database:
            self._make_database(self._database, seed)
        port_holder = self._cleanup.enter_context(socket.socket())
        port_holder.bind(("127.0.0.1", 0))
        self._port: int = port_holder.getsockname()[1]
        # Beside a private network it stays taken, so that nothing can answer in the app's place.
        if not self._confined:
            port_holder.close()

        def filled(text: str) -> str:
            text = text.replace("{port}", str(self._port))
            return text.replace("{database}", str(self._database))

        variables = {name: filled(value) for name, value in self._variables.items()}
        variables = {**os.environ, "HARNESS_SEED": str(seed), **variables}
        try:
            self._spawn([filled(word) for word in self._command], variables)
        except OSError as error:
            cause = f"{error.filename}: {error.strerror}"
            raise LaunchError(f"the app did not start: {cause}") from None
        return f"http://127.0.0.1:{self._port}/"

    def _spawn(self, argv: list[str], variables: dict[str, str]) -> None:
        """In a network of its own: on the host's loopback, an agent could change its database."""
        options = {"cwd": self._folder, "stdin": subprocess.DEVNULL}
        if not self._confined:
            self._process = processes.spawn(argv, env=variables, **options)
            self._cleanup.callback(processes.stop, self._process, _GRACE_SECONDS)
            return
        program = self._folder.absolute() / argv[0] if "/" in argv[0] else argv[0]
        if not shutil.which(program, path=variables.get("PATH")):
            number = errno.EACCES if "/" in argv[0] and Path(program).exists() else errno.ENOENT
            raise OSError(number, os.strerror(number), argv[0])
        policy = Policy(
            readable=(),
            writable=["/", *scratch_folders()],
            hide_private=False,
            variables=variables,
            cwd=self._folder.resolve(),
            gpus=True,
        )
        box = sandbox.Sandbox(argv, policy, **options)
        self._cleanup.callback(box.stop, _GRACE_SECONDS)
        self._process, self.network = box.process, NetworkNamespace(box.pid)
        self._cleanup.callback(self.network.close)

    def wait(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        new_socket = self.network.new_socket if self.network else socket.socket
        while time.monotonic() < deadline:
            self.check_alive()
            with suppress(OSError), new_socket() as probe:
                probe.settimeout(1)
                probe.connect(("127.0.0.1", self._port))
                return
            self._failed_probes += 1
            time.sleep(0.005)
        raise self._failure(f"did not listen on its {{port}} within {START_SECONDS} s")

    def save_baseline(self) -> None:
        """`mutations` counts from here, which leaves out what the app wrote as it started."""
        if self._make_database:
            self._before = self._database.with_name("before.sqlite")
            copy_database(self._database, self._before)
            check_ignored(self._before, self._ignore)

    def mutations(self) -> list[dict[str, Any]] | None:
        if not self._make_database:
            return None
        return changes_between(self._before, self._database, self._ignore)

    def check_alive(self) -> None:
        if self._process and (status := self._process.poll()) is not None:
            raise self._failure(processes.describe_exit(status))

    def check_not_cut_off(self) -> None:
        """Call after a server error, which is then no fault of the agent's."""
        if self.network and self.network.failed_calls() > self._failed_probes:
            raise self._failure("called a server that it can't reach, and answered with an error")

    def close(self) -> None:
        """Stops the app and removes its database. It can be started again."""
        self._cleanup.close()
        self._process = None

    def _failure(self, what: str) -> LaunchError:
        hint = ". If it needs a server that it does not start, set share_network"
        return LaunchError(f"the app {what}; see the worker's log{hint if self.network else ''}")
