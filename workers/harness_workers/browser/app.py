"""A web app that is started anew for each episode, on a copy of its SQLite database."""

import os
import shlex
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Self

from harness_rpc import ConfigError, LaunchError, processes
from harness_rpc.tasks import changes_between, check_ignored, copy_database

START_SECONDS = 60


class App:
    """`make_database(path, seed)` writes the database with which an episode starts."""

    def __init__(
        self,
        command: str | Sequence[str],
        make_database: Callable[[Path, int], None] | None = None,
        ignore: Sequence[str] = (),
        folder: str | Path = ".",
        variables: Mapping[str, str] | None = None,
    ) -> None:
        try:
            self._command = shlex.split(command) if isinstance(command, str) else list(command)
        except ValueError as error:
            raise ConfigError(f"command can't be read: {error}") from None
        self._make_database, self._ignore = make_database, ignore
        self._folder, self._variables = Path(folder), dict(variables or {})
        self._process: subprocess.Popen[bytes] | None = None
        given = " ".join([*self._command, *self._variables.values()])
        for mark, meaning in (("{port}", "listen on"), ("{database}", "use its copy at")):
            if mark not in given and (mark == "{port}" or make_database):
                raise ConfigError(f"command or variables must tell the app to {meaning} {mark}")
        if ignore and not make_database:
            raise ConfigError("ignore needs a database")
        self._scratch = tempfile.TemporaryDirectory(prefix="harness-app-")

    @classmethod
    def on_copy_of(cls, database: str | Path, command: str | Sequence[str], **options: Any) -> Self:
        if not Path(database).is_file():
            raise ConfigError(f"the database {Path(database).absolute()} does not exist")
        return cls(command, partial(_copy, Path(database).absolute()), **options)

    def start(self, seed: int) -> str:
        """Gives the app's address. `wait` returns once it listens there."""
        self.stop()
        self._episode = tempfile.TemporaryDirectory(dir=self._scratch.name)
        self._database = Path(self._episode.name, "app.sqlite")
        if self._make_database:
            self._make_database(self._database, seed)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port: int = free.getsockname()[1]

        def filled(text: str) -> str:
            return text.replace("{port}", str(self._port)).replace(
                "{database}", str(self._database)
            )

        variables = {name: filled(value) for name, value in self._variables.items()}
        try:
            self._process = processes.spawn(
                [filled(word) for word in self._command],
                cwd=self._folder,
                env={**os.environ, "HARNESS_SEED": str(seed), **variables},
                stdin=subprocess.DEVNULL,
            )
        except OSError as error:
            raise LaunchError(
                f"the app did not start: {error.filename}: {error.strerror}"
            ) from None
        return f"http://127.0.0.1:{self._port}/"

    def wait(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        while time.monotonic() < deadline:
            self.check_alive()
            with suppress(OSError), socket.create_connection(("127.0.0.1", self._port), 1):
                return
            time.sleep(0.005)
        raise LaunchError(f"the app did not listen on its {{port}} within {START_SECONDS} s")

    def mark(self) -> None:
        """Changes count from here, so what the app writes as it starts is none."""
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
            raise LaunchError(f"the app {processes.describe_exit(status)}; see the worker's log")

    def stop(self) -> None:
        if self._process:
            processes.stop(self._process, grace=0.5)
            self._process = None
            self._episode.cleanup()

    def close(self) -> None:
        self.stop()
        self._scratch.cleanup()


def _copy(original: Path, copy: Path, seed: int) -> None:
    copy_database(original, copy)
