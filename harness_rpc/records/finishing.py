"""Gives a record its index and summary: when it ends, after a crash, and after an addition."""

import fcntl
import io
import os
import re
import time
from contextlib import suppress

from isal.isal_zlib import crc32
from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode

from harness_rpc.errors import RecordError
from harness_rpc.records import index
from harness_rpc.records.container import Appender, ChunkBuilder, McapFile, RecordSpan, pack
from harness_rpc.records.layout import CHUNK_HEAD, FOOTER, INDEX_NAME, MAGIC, RECORD_HEAD
from harness_rpc.wire import json_codec

_NAME = re.compile(r"\w[\w.-]{0,99}")
_DATA_END = pack(records.DataEnd(0))
_CRC_AND_MAGIC = 4 + len(MAGIC)  # which end the file

Groups = dict[int, bytes]  # a summary's records, by opcode


def add_to_record(path: str | os.PathLike[str], name: str, content: object) -> None:
    """Attaches a transcript, an evaluation or a file to the record of a finished episode.

    Args:
        path: The record, or the episode's folder.
        name: Up to 100 letters, digits, `.`, `_` and `-`. Reusing a name replaces its content.
        content: Bytes, text or a JSON value. `Record.attachment(name)` returns it as such.

    Raises:
        RecordError: The name or the content is invalid, the episode is still being recorded, or
            the file is damaged or can't be written.
    """
    if not _NAME.fullmatch(name) or name == INDEX_NAME:
        raise RecordError(f"{name[:120]!r} can't name an attachment: use letters, digits, . _ -")
    try:
        if isinstance(content, bytes | bytearray):
            media_type, data = "application/octet-stream", bytes(content)
        elif isinstance(content, str):
            media_type, data = "text/plain", content.encode(errors="backslashreplace")
        else:
            media_type, data = "application/json", json_codec.dumps(content).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise RecordError(f"the attachment {name} can't be written as JSON: {error}") from None
    now = time.time_ns()
    with index.as_record_error(file := index.record_file(path)), file.open("r+b") as stream:
        try:
            fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise RecordError(f"{file} is still being written; read the outcome first") from None
        if index.check_format(McapFile(fd := stream.fileno())) is None:
            raise RecordError(f"{file} was cut before its episode began")
        if not index.summary_groups(McapFile(fd)):
            _write_summary(fd)
        attachment = records.Attachment(now, now, name, media_type, data)
        _attach(fd, *_read_summary(McapFile(fd)), attachment)


def finish_file(fd: int) -> None:
    """Appends the index and the summary if the file has none. A damaged file is left as it is."""
    with suppress(*index.MALFORMED):
        source = McapFile(fd)
        if index.check_format(source) and not index.summary_groups(source):
            _write_summary(fd)


def _write_summary(fd: int) -> None:
    source = McapFile(fd)
    scan, summary = index.RecordScan(source), _SummaryBuilder(source)
    for span in scan:
        summary.add(span)
    if scan.cut_chunk_messages:
        chunk = ChunkBuilder()
        for entry in scan.cut_chunk_messages:
            chunk.add(entry.channel, entry.step, entry.time, source.data(entry))
        # Drop the partial message and correct the chunk's header. No message moves.
        sink, packed = Appender(fd, scan.cut_chunk_messages[-1].stop), chunk.packed()
        os.pwrite(fd, packed[: CHUNK_HEAD.size], summary.data_end)
        sink.write(packed[CHUNK_HEAD.size + chunk.size :])
        _write_summary(fd)
    elif any(each.name == INDEX_NAME for each in scan.attachments):
        _write_tail(Appender(fd, summary.data_end), summary.groups(scan))
    else:
        table = records.Attachment(0, 0, INDEX_NAME, "application/octet-stream", scan.index())
        _attach(fd, summary.data_end, summary.groups(scan), table)


def _read_summary(source: McapFile) -> tuple[int, Groups]:
    """Where the data section ends, and the summary's records. The data itself is not read."""
    footer = source.read(source.size - FOOTER.size, source.size)
    _, _, start, _, crc, _ = FOOTER.unpack(footer)
    if crc32(source.read(start, source.size - _CRC_AND_MAGIC)) != crc:
        raise ValueError("its summary is damaged")
    groups = {opcode: source.read(*place) for opcode, place in index.summary_groups(source).items()}
    return start - len(_DATA_END), groups


def _attach(fd: int, data_end: int, groups: Groups, new: records.Attachment) -> None:
    """Appends an attachment. Only the summary is overwritten, so it is safe to interrupt."""
    sink, packed = Appender(fd, data_end), pack(new)
    sink.write(packed)
    facts = new.log_time, new.create_time, len(new.data), new.name, new.media_type
    listed = pack(records.AttachmentIndex(data_end, len(packed), *facts))
    groups[Opcode.ATTACHMENT_INDEX] = groups.get(Opcode.ATTACHMENT_INDEX, b"") + listed
    stored = io.BytesIO(groups.get(Opcode.STATISTICS, b"")[RECORD_HEAD.size :])
    statistics = records.Statistics.read(ReadDataStream(stored))
    statistics.attachment_count += 1
    groups[Opcode.STATISTICS] = pack(statistics)
    _write_tail(sink, groups)


def _write_tail(sink: Appender, groups: Groups) -> None:
    start, packed, offsets = sink.size + len(_DATA_END), bytearray(), []
    for opcode, group in groups.items():
        if group:
            offsets.append(records.SummaryOffset(opcode, start + len(packed), len(group)))
            packed += group
    footer = FOOTER.pack(Opcode.FOOTER, 20, start, start + len(packed), 0, MAGIC)
    packed += pack(*offsets) + footer[:-_CRC_AND_MAGIC]
    sink.write(_DATA_END + packed + crc32(packed).to_bytes(4, "little") + MAGIC)


class _SummaryBuilder:
    """Collects the entries of MCAP's summary section from a scan of the data section."""

    def __init__(self, source: McapFile) -> None:
        self._source = source
        self.data_end = len(MAGIC)
        self._copied: dict[int, list[bytes]] = {Opcode.SCHEMA: [], Opcode.CHANNEL: []}
        self._metadata: list[records.MetadataIndex] = []
        self._chunk: records.ChunkIndex | None = None  # the latest; its message indexes follow it
        self._chunks = bytearray()
        self._chunk_count = 0
        self._times: list[int] = []

    def add(self, span: RecordSpan) -> None:
        source, length = self._source, span.stop - span.start
        self.data_end = span.stop
        if span.opcode == Opcode.MESSAGE_INDEX and self._chunk:
            channel = source.fields(span.start, span.start + RECORD_HEAD.size + 2).read2()
            self._chunk.message_index_offsets[channel] = span.start
            self._chunk.message_index_length += length
        elif span.opcode == Opcode.CHUNK:
            self._close_chunk()
            head = source.read(span.start, span.start + CHUNK_HEAD.size)
            first, last, size = CHUNK_HEAD.unpack(head)[2:5]
            self._chunk = records.ChunkIndex(length, span.start, "", size, last, 0, {}, first, size)
            self._times = [min([first, *self._times]), max([last, *self._times])]
        elif span.opcode in self._copied:
            self._copied[span.opcode].append(source.read(span.start, span.stop))
        elif span.opcode == Opcode.METADATA:
            name = source.fields(span.start, span.stop).read_prefixed_string()
            self._metadata.append(records.MetadataIndex(span.start, length, name))

    def groups(self, scan: index.RecordScan) -> Groups:
        self._close_chunk()
        first, last = self._times or (0, 0)
        statistics = records.Statistics(
            attachment_count=len(scan.attachments),
            channel_count=len(self._copied[Opcode.CHANNEL]),
            channel_message_counts=scan.counts,
            chunk_count=self._chunk_count,
            message_count=scan.counts.total(),
            message_start_time=first,
            message_end_time=last,
            metadata_count=len(self._metadata),
            schema_count=len(self._copied[Opcode.SCHEMA]),
        )
        return {
            **{opcode: b"".join(copies) for opcode, copies in self._copied.items()},
            Opcode.STATISTICS: pack(statistics),
            Opcode.CHUNK_INDEX: bytes(self._chunks),
            Opcode.ATTACHMENT_INDEX: pack(*scan.attachments),
            Opcode.METADATA_INDEX: pack(*self._metadata),
        }

    def _close_chunk(self) -> None:
        if self._chunk:
            self._chunks += pack(self._chunk)
            self._chunk_count += 1
            self._chunk = None
