"""The file on the run's machine that receives one episode's record."""

import fcntl
import os
import secrets
import threading
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from time import monotonic
from typing import Literal

from harness_rpc.client.blocking_io import BLOCKING_IO, run_sync
from harness_rpc.client.connection import Connection, ConnectionSettings
from harness_rpc.client.spawning import WorkerProcess
from harness_rpc.errors import ConfigError, DeadlineExceeded, HarnessError, RecordError, Unreachable
from harness_rpc.v1 import worker_pb2
from harness_rpc.wire.outcome import RECORD_FILE
from harness_rpc.wire.rpcs import READ_RECORD

RecordImages = bool | Literal["auto"]

_END_OFFSET = 2**64 - 1
_POLL_SECONDS = 0.25
# After each chunk, leave the network to the agent for this many times as long as the chunk took.
_PAUSE_FACTOR = 3
_MAX_PAUSE_SECONDS = 5.0


class RecordFile:
    """A new record file. A launched worker writes to it directly; from others it is downloaded."""

    def __init__(
        self, path: str | os.PathLike[str], images: RecordImages, process: WorkerProcess | None
    ) -> None:
        if not isinstance(path, str | os.PathLike):
            raise ConfigError(f'record is {path!r}; it takes a path, such as "{RECORD_FILE}"')
        self._path = path = Path(path).expanduser().absolute()
        try:
            if path.is_dir():
                self._path = path = path / RECORD_FILE
            elif not path.parent.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
            self._file = path.open("x+b", buffering=0)
        except FileExistsError:
            raise ConfigError(f"{path} exists; a record never overwrites a file") from None
        except OSError as error:
            raise RecordError(f"can't write the record {path}: {error.strerror}") from error
        fcntl.flock(self._file, fcntl.LOCK_EX)  # makes `add_to_record` wait until we close it
        self.episode_id = ""
        self.options = worker_pb2.RecordOptions(
            skip_images=not images, sample_images=images == "auto"
        )
        self._complete = False
        self._pid = os.getpid()
        self._stopped, self._write_lock = threading.Event(), threading.Lock()
        if process:
            self.options.file_id = secrets.token_hex(8)
            process.hand_over(self.options.file_id, self._file.fileno())

    def start_download(self, settings: ConnectionSettings, token: str) -> None:
        """Downloads the record as it grows, so that most of it survives if the worker dies."""
        if not self.options.file_id:
            arguments = replace(settings, io=BLOCKING_IO), token
            threading.Thread(None, self._download, "harness-record", arguments, daemon=True).start()

    def _download(self, settings: ConnectionSettings, token: str) -> None:
        if self._stopped.wait(_POLL_SECONDS):
            return
        request, pause = worker_pb2.ReadRecordRequest(episode_id=self.episode_id), 0.0
        # Errors can be ignored here: `finish` runs into the same ones and reports them.
        with closing(Connection(settings)) as connection, suppress(HarnessError, OSError):
            while not self._stopped.wait(pause):
                started, pause = monotonic(), _POLL_SECONDS
                with suppress(DeadlineExceeded, Unreachable):
                    chunk = run_sync(connection.call(READ_RECORD, request, token, None, 0))
                    with self._write_lock:
                        if not self._stopped.is_set():
                            request.offset += self._file.write(chunk.data)
                    if request.offset < chunk.size:  # more is waiting
                        pause = 0.0
                pause += min(_PAUSE_FACTOR * (monotonic() - started), _MAX_PAUSE_SECONDS)

    def _stop_download(self) -> None:
        with self._write_lock:
            self._stopped.set()

    async def finish(
        self, connection: Connection, token: str, timeout: float | None, retry_timeout: float
    ) -> None:
        """Ends the episode and completes the file. After a failure, another call resumes."""
        self._stop_download()
        request = worker_pb2.ReadRecordRequest(episode_id=self.episode_id, finish=True)
        while not self._complete:
            request.offset = _END_OFFSET if self.options.file_id else self._file.tell()
            async with connection.lock:
                chunk = await connection.call(READ_RECORD, request, token, timeout, retry_timeout)
            try:
                self._file.write(data := chunk.data)
            except OSError as error:
                message = f"can't write the record {self._path}: {error.strerror}"
                raise RecordError(message) from error
            if not data or self._file.tell() == chunk.size:
                if chunk.error:
                    raise RecordError(f"{self._path}: {chunk.error}")
                self._complete = True

    def discard(self) -> None:
        """Deletes the file, for an episode that did not start."""
        self._file.close()
        self._path.unlink(missing_ok=True)

    def close(self) -> None:
        """Call once the worker can write no more."""
        if self._pid != os.getpid():
            return
        self._stop_download()
        with self._file as file, suppress(OSError):  # a truncated record still opens
            try:
                if not os.fstat(file.fileno()).st_size:
                    self._path.unlink()
                elif not self._complete:
                    from harness_rpc.records.finishing import finish_file

                    finish_file(file.fileno())
            finally:
                fcntl.flock(file, fcntl.LOCK_UN)  # the worker may still hold it open
