"""Reads and writes MCAP's low-level records at given offsets of a file.

The library's writer can't add to a finished file, and its reader loads the whole index, so only
its record classes are used here. Chunks are not compressed: images are already, and so every
message can be read where it lies, also in a chunk that was cut.
"""

import io
import os
import struct
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from isal.isal_zlib import crc32
from mcap.data_stream import ReadDataStream, RecordBuilder
from mcap.opcode import Opcode
from mcap.records import McapRecord, MessageIndex

from harness_rpc.records.layout import CHECKSUM_TAG, CHUNK_HEAD, MESSAGE_HEAD, RECORD_HEAD

_CHECKSUM_PREFIX = struct.Struct("<HIQ")
_CHECKSUM_BYTES = len(CHECKSUM_TAG) + 4


def checksum(channel: int, step: int, time: int, data: bytes | memoryview) -> bytes:
    """The bytes appended to a message, so that it can be verified without reading its chunk."""
    crc: int = crc32(data, crc32(_CHECKSUM_PREFIX.pack(channel, step, time)))
    return CHECKSUM_TAG + crc.to_bytes(4, "little")


class RecordSpan(NamedTuple):
    """The byte range of an MCAP record. In a file that was cut, `stop` may be past the end."""

    opcode: int
    start: int
    stop: int


class MessageSpan(NamedTuple):
    """The byte range of a message, and the fields of its header."""

    channel: int
    step: int
    time: int
    start: int
    stop: int


class McapFile:
    """An open MCAP file. It reads by offset, so threads may share it. Damage raises ValueError."""

    def __init__(self, fd: int) -> None:
        self.fd = fd
        self.size = os.fstat(fd).st_size

    def read(self, start: int, stop: int) -> bytes:
        data = os.pread(self.fd, stop - start, start) if start <= stop <= self.size else b""
        if len(data) != stop - start:
            raise ValueError(f"it points to bytes {start} to {stop}, and has {self.size}")
        return data

    def spans(self, start: int, stop: int) -> Iterator[RecordSpan]:
        while start + RECORD_HEAD.size <= stop:
            opcode, length = RECORD_HEAD.unpack(self.read(start, start + RECORD_HEAD.size))
            if not opcode:  # zeros, which a power cut can leave at a file's end
                return
            yield RecordSpan(opcode, start, start := start + RECORD_HEAD.size + length)

    def entries(self, start: int, stop: int) -> Iterator[MessageSpan]:
        """The whole messages that follow each other from `start`."""
        while start + MESSAGE_HEAD.size <= stop:
            head = MESSAGE_HEAD.unpack(self.read(start, start + MESSAGE_HEAD.size))
            opcode, length, channel, step, time, _ = head
            end = start + RECORD_HEAD.size + length
            if opcode != Opcode.MESSAGE or not start + MESSAGE_HEAD.size <= end <= stop:
                return
            yield MessageSpan(channel, step, time, start, start := end)

    def entry(self, start: int) -> MessageSpan:
        for entry in self.entries(start, self.size):
            return entry
        raise ValueError(f"there is no message at byte {start}")

    def data(self, entry: MessageSpan) -> bytes:
        return self.read(entry.start + MESSAGE_HEAD.size, entry.stop)

    def message(self, entry: MessageSpan, message_type: Any) -> Any:
        """Verifies a message's checksum and decodes it."""
        data = self.data(entry)
        if not data.endswith(checksum(*entry[:3], memoryview(data)[:-_CHECKSUM_BYTES])):
            raise ValueError(f"the message at byte {entry.start} is damaged")
        return message_type.FromString(data)

    def fields(self, start: int, stop: int) -> ReadDataStream:
        """The fields of the record at `start`, as far as `stop`."""
        return ReadDataStream(io.BytesIO(self.read(start + RECORD_HEAD.size, stop)))

    def parse(self, span: RecordSpan, record: Any) -> Any:
        return record.read(self.fields(span.start, span.stop))


class Appender:
    """Truncates a file to `size` and appends by offset, as another process may share `fd`."""

    def __init__(self, fd: int, size: int) -> None:
        self._fd = fd
        self.size = size
        os.ftruncate(fd, size)

    def write(self, data: bytes | bytearray) -> None:
        rest = memoryview(data)
        while rest:
            written = os.pwrite(self._fd, rest, self.size)
            self.size += written
            rest = rest[written:]


class ChunkBuilder:
    """The messages of one MCAP chunk, collected in memory."""

    def __init__(self) -> None:
        self._parts: list[bytes] = []
        self._offsets: dict[int, list[tuple[int, int]]] = defaultdict(list)
        self.size = 0

    def add(self, channel: int, step: int, time: int, *data: bytes) -> None:
        size = MESSAGE_HEAD.size + sum(map(len, data))
        head = MESSAGE_HEAD.pack(Opcode.MESSAGE, size - RECORD_HEAD.size, channel, step, time, time)
        self._parts += head, *data
        self._offsets[channel].append((time, self.size))
        self.size += size

    def packed(self) -> bytes:
        """The chunk and its message indexes, or nothing if it is empty."""
        if not self._parts:
            return b""
        times = [time for pairs in self._offsets.values() for time, _ in pairs]
        crc = 0
        for part in self._parts:
            crc = crc32(part, crc)
        length = CHUNK_HEAD.size - RECORD_HEAD.size + self.size
        head = CHUNK_HEAD.pack(
            Opcode.CHUNK, length, min(times), max(times), self.size, crc, 0, self.size
        )
        indexes = pack(*(MessageIndex(*each) for each in self._offsets.items()))
        return b"".join([head, *self._parts, indexes])


def pack(*records: McapRecord) -> bytes:
    builder = RecordBuilder()
    for record in records:
        record.write(builder)
    return bytes(builder.end())
