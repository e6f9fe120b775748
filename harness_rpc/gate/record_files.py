"""Where a worker's records go. No caller ever names a path.

The process that launched the worker hands it open files through a socket that only they hold.
Any other run gets a file with no name, and reads it back by RPC.
"""

import os
import socket
from contextlib import suppress

from harness_rpc.errors import BadRequest, RecordError
from harness_rpc.v1 import worker_pb2

# Below the 4 MB that a gRPC client takes by default.
PIECE_BYTES = 2 << 20


class RecordFiles:
    """Holds one file at a time."""

    def __init__(self, launcher: int | None) -> None:
        self._launcher = None if launcher is None else socket.socket(fileno=launcher)
        if self._launcher:
            self._launcher.set_inheritable(False)
            self._launcher.setblocking(False)
        self._fd: int | None = None
        self._file_id = ""

    def open(self, options: worker_pb2.RecordOptions) -> int:
        if not options.file_id:
            self._hold(_nameless_file(), "")
        if self._fd is None or options.file_id != self._file_id:
            raise BadRequest("the launcher handed over no such file; leave file_id empty")
        return self._fd

    def receive(self) -> None:
        """Takes the newest file that was handed over, and lets go of all before it."""
        if not self._file_id:  # one that was handed over stays, for a reset that is sent again
            self._hold(None, "")
        while self._launcher:
            try:
                file_id, fds, *_ = socket.recv_fds(self._launcher, 256, 1)
            except BlockingIOError:
                return
            if not fds:
                return
            os.set_inheritable(fds[0], False)
            self._hold(fds[0], file_id.decode())

    def read(self, offset: int, reply: worker_pb2.ReadRecordResponse) -> None:
        assert self._fd is not None
        reply.size = os.fstat(self._fd).st_size
        if offset < reply.size:
            reply.data = os.pread(self._fd, min(PIECE_BYTES, reply.size - offset), offset)

    def _hold(self, fd: int | None, file_id: str) -> None:
        if self._fd is not None:
            with suppress(OSError):
                os.close(self._fd)
        self._fd, self._file_id = fd, file_id


def _nameless_file() -> int:
    import tempfile

    try:
        with tempfile.TemporaryFile(prefix="harness-record-") as file:
            return os.dup(file.fileno())
    except OSError as error:
        raise RecordError(f"the worker has no place for a record: {error.strerror}") from error
