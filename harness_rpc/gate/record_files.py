"""Where a worker's records go. No caller ever names a path.

The process that launched the worker passes it open files over a private socket. For any other
client the record goes to an anonymous temporary file, which it fetches with `ReadRecord`.
"""

import os
import socket
from contextlib import suppress

from harness_rpc.errors import BadRequest, RecordError
from harness_rpc.v1 import worker_pb2

# Below the 4 MB that a gRPC client takes by default.
CHUNK_BYTES = 2 << 20


class RecordFiles:
    """The open file of the current episode's record."""

    def __init__(self, launcher: int | None) -> None:
        self._launcher = None if launcher is None else socket.socket(fileno=launcher)
        if self._launcher:
            self._launcher.set_inheritable(False)
            self._launcher.setblocking(False)
        self._fd: int | None = None
        self._file_id = ""

    def open(self, options: worker_pb2.RecordOptions) -> int:
        if not options.file_id:
            self._replace(_anonymous_file(), "")
        if self._fd is None or options.file_id != self._file_id:
            raise BadRequest("the launcher handed over no such file; leave file_id empty")
        return self._fd

    def receive(self) -> None:
        """Takes the newest file that the launcher has passed, and closes all earlier ones."""
        if not self._file_id:  # the launcher's file stays open, in case its reset is retried
            self._replace(None, "")
        while self._launcher:
            try:
                file_id, fds, *_ = socket.recv_fds(self._launcher, 256, 1)
            except BlockingIOError:
                return
            if not fds:
                return
            os.set_inheritable(fds[0], False)
            self._replace(fds[0], file_id.decode())

    def read(self, offset: int, reply: worker_pb2.ReadRecordResponse) -> None:
        assert self._fd is not None
        reply.size = os.fstat(self._fd).st_size
        if offset < reply.size:
            reply.data = os.pread(self._fd, min(CHUNK_BYTES, reply.size - offset), offset)

    def _replace(self, fd: int | None, file_id: str) -> None:
        if self._fd is not None:
            with suppress(OSError):
                os.close(self._fd)
        self._fd, self._file_id = fd, file_id


def _anonymous_file() -> int:
    import tempfile

    try:
        with tempfile.TemporaryFile(prefix="harness-record-") as file:
            return os.dup(file.fileno())
    except OSError as error:
        raise RecordError(f"the worker has no place for a record: {error.strerror}") from error
