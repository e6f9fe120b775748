"""Locates a record's messages: by its stored index, or by a scan if it was never finished."""

import os
import struct
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path

from google.protobuf.message import DecodeError
from isal.isal_zlib import crc32
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.records import AttachmentIndex, Channel, Metadata, SummaryOffset

from harness_rpc.errors import CorruptFrame, RecordError
from harness_rpc.records import layout
from harness_rpc.records.container import McapFile, MessageSpan, RecordSpan
from harness_rpc.records.layout import CHUNK_HEAD, FOOTER, INDEX_HEAD, INDEX_ROW, MAGIC, RECORD_HEAD
from harness_rpc.wire.outcome import RECORD_FILE

# An attachment's name and media type fit in this.
_ATTACHMENT_HEAD_BYTES = 1024
MALFORMED = (ValueError, OverflowError, struct.error, DecodeError, McapError, CorruptFrame)


def record_file(path: str | os.PathLike[str]) -> Path:
    """The record that `path` names: the file itself, or the one in an episode's folder."""
    path = Path(path).expanduser()
    return path / RECORD_FILE if path.is_dir() else path


@contextmanager
def as_record_error(name: object) -> Iterator[None]:
    """Turns the errors that a damaged file or a failing disk causes into a RecordError."""
    try:
        yield
    except OSError as error:
        raise RecordError(f"{name}: {error.strerror}") from error
    except MALFORMED as error:
        raise RecordError(f"{name} can't be read: {str(error) or 'it is damaged'}") from error


class IndexTable:
    """Rows of (step, file offset), sorted by step. Each is read when it is needed."""

    def __init__(self, read: Callable[[int, int], bytes], start: int, count: int) -> None:
        self._read, self._start, self._count = read, start, count
        self._last_lookup = (0, 0)  # the step and the result of the last `first_of`

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, number: int) -> tuple[int, ...]:
        if not 0 <= number < self._count:
            raise ValueError(f"its index has no row {number}")
        start = self._start + number * INDEX_ROW.size
        return INDEX_ROW.unpack(self._read(start, start + INDEX_ROW.size))

    def first_of(self, step: int) -> int:
        """The number of the first row whose step is at least `step`. Quickest in step order."""
        known, number = self._last_lookup
        if step == known + 1:
            while number < self._count and self[number][0] < step:
                number += 1
        elif step != known:
            number = bisect_left(self, (step, 0))
        self._last_lookup = step, number
        return number


class RecordIndex:
    """Where a record has its start, its end, its commands, its moments and its attachments."""

    def __init__(self, source: McapFile) -> None:
        self.format_version = check_format(source)
        found = _listed_attachments(source)
        if layout.INDEX_NAME in found:
            read, (start, stop) = source.read, _data_range(found[layout.INDEX_NAME])
        else:
            scan = RecordScan(source)
            for _ in scan:
                pass
            found, packed = {each.name: each for each in scan.attachments}, scan.index()
            read, start, stop = lambda start, stop: packed[start:stop], 0, len(packed)
        found.pop(layout.INDEX_NAME, None)
        self.attachments = found
        rows = start + INDEX_HEAD.size
        self.start, self.end, commands, moments = INDEX_HEAD.unpack(read(start, rows))
        if rows + (commands + moments) * INDEX_ROW.size != stop:
            raise ValueError("its index is damaged")
        self.commands = IndexTable(read, rows, commands)
        self.moments = IndexTable(read, rows + commands * INDEX_ROW.size, moments)


class RecordScan:
    """One pass over a file's data section. Iterating yields its whole MCAP records.

    Afterwards, `index()` and the attributes describe what was found.
    """

    def __init__(self, source: McapFile) -> None:
        self._source = source
        self.attachments: list[AttachmentIndex] = []
        self.counts = Counter[int]()  # of messages, by channel
        # If the file ends inside a chunk, the messages of that chunk that are complete.
        self.cut_chunk_messages: list[MessageSpan] = []
        self._ends = {layout.START: 0, layout.END: 0}
        self._rows = {layout.COMMANDS: bytearray(), layout.MOMENTS: bytearray()}
        self._cameras: set[int] = set()

    def __iter__(self) -> Iterator[RecordSpan]:
        source = self._source
        for span in source.spans(len(MAGIC), source.size):
            if span.opcode == Opcode.CHUNK:
                stop = min(span.stop, source.size)
                entries = list(source.entries(span.start + CHUNK_HEAD.size, stop))
                whole = self._index_chunk(entries)
                if span.stop > source.size:
                    self.cut_chunk_messages = entries[:whole]
            if span.opcode == Opcode.DATA_END or span.stop > source.size:
                return
            if span.opcode == Opcode.ATTACHMENT:
                self.attachments.append(_describe_attachment(source, span))
            elif span.opcode == Opcode.CHANNEL:
                channel = source.parse(span, Channel)
                if channel.topic.startswith(layout.CAMERAS):
                    self._cameras.add(channel.id)
            yield span

    def index(self) -> bytes:
        counts = (len(rows) // INDEX_ROW.size for rows in self._rows.values())
        return b"".join([INDEX_HEAD.pack(*self._ends.values(), *counts), *self._rows.values()])

    def _index_chunk(self, entries: list[MessageSpan]) -> int:
        """Indexes a chunk's messages. Returns their count, less images whose moment was cut off."""
        whole = 0
        for number, entry in enumerate(entries):
            if entry.channel in self._cameras:
                continue
            if entry.channel in self._rows:
                self._rows[entry.channel] += INDEX_ROW.pack(entry.step, entries[whole].start)
            elif entry.channel in self._ends:
                self._ends[entry.channel] = entry.start
            whole = number + 1
        self.counts.update(entry.channel for entry in entries[:whole])
        return whole


def check_format(source: McapFile) -> int | None:
    """The file's version, or None if it was cut before that."""
    if not MAGIC.startswith(source.read(0, min(source.size, len(MAGIC)))):
        raise ValueError("it is not an MCAP file")
    for span in source.spans(len(MAGIC), source.size):
        if span.opcode not in (Opcode.HEADER, Opcode.METADATA):
            raise ValueError("it is an MCAP file, but not an episode's record")
        if span.opcode == Opcode.METADATA and span.stop <= source.size:
            metadata = source.parse(span, Metadata)
            if metadata.name != layout.FORMAT_NAME:
                continue
            version = metadata.metadata.get("format_version", "")
            if version not in layout.READABLE_VERSIONS:
                raise ValueError(
                    f"its format_version is {version[:20]!r}, and this release reads "
                    f"up to {layout.FORMAT_VERSION}; upgrade harness-rpc"
                )
            return int(version)
    return None


def read_attachment(source: McapFile, attachment: AttachmentIndex) -> bytes:
    start, stop = _data_range(attachment)
    data = source.read(start, stop)
    crc = crc32(data, crc32(source.read(attachment.offset + RECORD_HEAD.size, start)))
    if source.read(stop, stop + 4) != crc.to_bytes(4, "little"):
        raise ValueError(f"its attachment {attachment.name!r} is damaged")
    return data


def _data_range(attachment: AttachmentIndex) -> tuple[int, int]:
    stop = attachment.offset + attachment.length - 4  # a CRC follows
    return stop - attachment.data_size, stop


def summary_groups(source: McapFile) -> dict[int, tuple[int, int]]:
    """Where the summary has its records, by opcode. A file that was not finished has none."""
    footer = source.size - FOOTER.size
    if footer < len(MAGIC):
        return {}
    opcode, _, _, offsets, _, magic = FOOTER.unpack(source.read(footer, source.size))
    if opcode != Opcode.FOOTER or magic != MAGIC or not offsets:
        return {}
    groups = (source.parse(span, SummaryOffset) for span in source.spans(offsets, footer))
    return {g.group_opcode: (g.group_start, g.group_start + g.group_length) for g in groups}


def _listed_attachments(source: McapFile) -> dict[str, AttachmentIndex]:
    """The attachments that the summary lists, checked against the attachments themselves.

    That is cheaper than the summary's CRC, which covers an entry for every chunk.
    """
    group = summary_groups(source).get(Opcode.ATTACHMENT_INDEX, (0, 0))
    if listed := [source.parse(span, AttachmentIndex) for span in source.spans(*group)]:
        spans = source.spans(listed[0].offset, source.size)
        there = takewhile(lambda span: span.opcode == Opcode.ATTACHMENT, spans)
        if listed != [_describe_attachment(source, span) for span in there]:
            raise ValueError("its list of attachments is damaged")
    return {each.name: each for each in listed}


def _describe_attachment(source: McapFile, span: RecordSpan) -> AttachmentIndex:
    fields = source.fields(span.start, min(span.stop, span.start + _ATTACHMENT_HEAD_BYTES))
    return AttachmentIndex(
        offset=span.start,
        length=span.stop - span.start,
        log_time=fields.read8(),
        create_time=fields.read8(),
        name=fields.read_prefixed_string(),
        media_type=fields.read_prefixed_string(),
        data_size=fields.read8(),
    )
