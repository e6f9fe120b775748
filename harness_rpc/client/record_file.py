"""The run's end of one episode's record."""

import fcntl
import os
import secrets
import threading
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from time import monotonic

from harness_rpc.client.blocking_waiter import WAITER, finish
from harness_rpc.client.connection import RECONNECT_SECONDS, Connection, Route
from harness_rpc.client.spawning import WorkerProcess
from harness_rpc.errors import ConfigError, DeadlineExceeded, HarnessError, RecordError, Unreachable
from harness_rpc.v1 import worker_pb2
from harness_rpc.wire.outcome import RECORD_FILE
from harness_rpc.wire.rpcs import RPCS

_PAST_THE_END = 2**64 - 1
_FOLLOW_SECONDS = 0.25
# While the episode goes on, the link is the agent's for this many times as long as a piece took.
_RESTS_PER_PIECE = 3
_LONGEST_REST_SECONDS = 5.0


class RecordFile:
    """A launched worker is handed the open file and writes to it. From any other it is fetched."""

    def __init__(
        self, path: str | os.PathLike[str], images: bool, process: WorkerProcess | None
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
        fcntl.flock(self._file, fcntl.LOCK_EX)  # nothing is added to it until it is closed
        self.episode_id = ""
        self.options = worker_pb2.RecordOptions(skip_images=not images)
        self._whole = False
        self._owner = os.getpid()
        self._unfollowed, self._appending = threading.Event(), threading.Lock()
        if process:
            self.options.file_id = secrets.token_hex(8)
            process.hand_over(self.options.file_id, self._file.fileno())

    def follow(self, route: Route, token: str) -> None:
        """Fetches the record while it grows, so that a worker that dies leaves most of it."""
        if not self.options.file_id:
            arguments = replace(route, waiter=WAITER), token
            threading.Thread(None, self._follow, "harness-record", arguments, daemon=True).start()

    def _follow(self, route: Route, token: str) -> None:
        if self._unfollowed.wait(_FOLLOW_SECONDS):
            return
        request, rest = worker_pb2.ReadRecordRequest(episode_id=self.episode_id), 0.0
        # Whatever goes wrong here, `collect` meets it too and reports it.
        with closing(Connection(route)) as connection, suppress(HarnessError, OSError):
            while not self._unfollowed.wait(rest):
                started, rest = monotonic(), _FOLLOW_SECONDS
                with suppress(DeadlineExceeded, Unreachable):
                    piece = finish(connection.call(RPCS["read_record"], request, token, None, 0))
                    with self._appending:
                        if not self._unfollowed.is_set():
                            request.offset += self._file.write(piece.data)
                    rest *= request.offset >= piece.size
                rest += min(_RESTS_PER_PIECE * (monotonic() - started), _LONGEST_REST_SECONDS)

    def _unfollow(self) -> None:
        with self._appending:
            self._unfollowed.set()

    async def collect(
        self,
        connection: Connection,
        token: str,
        timeout: float | None,
        patience: float = RECONNECT_SECONDS,
    ) -> None:
        """Ends the episode and waits until the file is whole. After a failure it can go on."""
        self._unfollow()
        request = worker_pb2.ReadRecordRequest(episode_id=self.episode_id, finish=True)
        while not self._whole:
            request.offset = _PAST_THE_END if self.options.file_id else self._file.tell()
            async with connection.turn:
                piece = await connection.call(
                    RPCS["read_record"], request, token, timeout, patience
                )
            try:
                self._file.write(data := piece.data)
            except OSError as error:
                message = f"can't write the record {self._path}: {error.strerror}"
                raise RecordError(message) from error
            if not data or self._file.tell() == piece.size:
                if piece.error:
                    raise RecordError(f"{self._path}: {piece.error}")
                self._whole = True

    def discard(self) -> None:
        """No episode began."""
        self._file.close()
        self._path.unlink(missing_ok=True)

    def close(self) -> None:
        """Call once the worker can write no more."""
        if self._owner != os.getpid():
            return
        self._unfollow()
        with self._file as file, suppress(OSError):  # a cut record still opens
            try:
                if not os.fstat(file.fileno()).st_size:
                    self._path.unlink()
                elif not self._whole:
                    from harness_rpc.records.sealing import mend

                    mend(file.fileno())
            finally:
                fcntl.flock(file, fcntl.LOCK_UN)  # the worker may still hold it open
