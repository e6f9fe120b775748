"""Logs that a flood can't fill the disk with."""

from typing import BinaryIO

MAX_LOG_BYTES = 64 << 20
_TAIL_BYTES = 1 << 16


class BoundedLog:
    """Keeps a log's start and its end."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._room, self._tail = file, MAX_LOG_BYTES, b""

    def write(self, chunk: bytes) -> int:
        if self._room > 0:
            self._file.write(chunk)
            self._file.flush()
            self._room -= len(chunk)
        else:
            self._tail = (self._tail + chunk)[-_TAIL_BYTES:]
        return len(chunk)

    def finish(self) -> None:
        if self._tail:
            self._file.write(b"\n[cut: a log keeps its first %d MiB]\n" % (MAX_LOG_BYTES >> 20))
            self._file.write(self._tail)
