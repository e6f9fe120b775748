"""Starts a worker's process, and stops it."""

import os
import secrets
import socket
import subprocess
from collections.abc import Mapping
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Literal

from harness_rpc import errors
from harness_rpc.addresses import join_address
from harness_rpc.errors import ConfigError, LaunchError
from harness_rpc.isolation import processes
from harness_rpc.packages.starting import prepare_start
from harness_rpc.wire import json_codec

if TYPE_CHECKING:
    from harness_rpc.packages import Bench

TransportChoice = Literal["auto", "grpc"]


@dataclass(frozen=True)
class Launch:
    """The arguments of `launch`."""

    bench: "str | Bench | None" = None
    factory: str | None = None
    options: Mapping[str, Any] | None = None
    embodiment: str | Path | None = None
    transport: TransportChoice = "auto"
    env: Mapping[str, str] | None = None
    log: Path | None = None
    start_timeout: float = 120
    timeout: float | None = None
    envs: int = 1  # not an argument: how many environments its batches may have


class WorkerProcess:
    """A worker's process, from the side that launches it."""

    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._process: processes.Process | None = None
        self._parent_pid = os.getpid()
        self.token = secrets.token_urlsafe(24)
        self._record_socket, self._worker_end = socket.socketpair(type=socket.SOCK_DGRAM)
        self._record_socket.setblocking(False)

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._process else None

    def start(self) -> tuple[str, str]:
        """Gives the worker's address and its lane's name."""
        launch = self._launch
        start = prepare_start(
            launch.bench,
            launch.factory,
            launch.options or {},
            launch.embodiment,
            token=self.token,
            envs=launch.envs,
            record_socket=self._worker_end.fileno(),
        )
        with self._worker_end, _open_log(launch.log) if launch.log else nullcontext() as log:
            process = self._process = processes.spawn(
                start.argv,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                pass_fds=[self._worker_end.fileno()],
                env={**start.variables, **(launch.env or {})},
            )
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError), process.stdin:
            process.stdin.write(start.settings)
        with process.stdout:
            try:
                line = processes.read_ready(process.stdout.fileno(), launch.start_timeout)
            except TimeoutError:
                cause = f"the worker did not start within {launch.start_timeout:g} s"
                raise LaunchError(self._with_log(cause)) from None
        if not line:
            process.wait()
            raise LaunchError(self.exit_reason())
        said = json_codec.loads(line)
        if "error" in said:
            raise getattr(errors, said["error"], ConfigError)(said["message"])
        return join_address(*said["address"]), said["lane"]

    def hand_over(self, name: str, fd: int) -> None:
        """Gives the worker an open file to record to."""
        with suppress(OSError):  # it is gone, as the call that follows will say
            socket.send_fds(self._record_socket, [name.encode()], [fd])

    def exit_reason(self) -> str | None:
        if self._parent_pid != os.getpid() or not self._process or self._process.poll() is None:
            return None
        return self._with_log(f"the worker {processes.describe_exit(self._process.returncode)}")

    def stop(self) -> None:
        self._record_socket.close()
        self._worker_end.close()
        if self._process and self._parent_pid == os.getpid():
            process, self._process = self._process, None
            processes.stop(process)

    def _with_log(self, cause: str) -> str:
        tail = processes.log_tail(self._launch.log) if self._launch.log else ""
        return f"{cause}\n{tail}".strip()


def _open_log(path: Path) -> BinaryIO:
    try:
        return Path(path).open("ab")
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise ConfigError(f"can't write the worker's log {path}: {error.strerror}") from None
