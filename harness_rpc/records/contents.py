"""Finds what a record holds: from its index if it has one, else by walking to the cut."""

import struct
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import takewhile
from typing import NamedTuple

from google.protobuf.message import DecodeError
from isal.isal_zlib import crc32
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.records import AttachmentIndex, Channel, Metadata, SummaryOffset

from harness_rpc.errors import CorruptFrame, RecordError
from harness_rpc.records import layout
from harness_rpc.records.container import Entry, Source, Span
from harness_rpc.records.layout import CHUNK_HEAD, FOOTER, INDEX_HEAD, INDEX_ROW, MAGIC, RECORD_HEAD

# An attachment's name and media type fit in this.
_ATTACHMENT_HEAD_BYTES = 1024
MALFORMED = (ValueError, OverflowError, struct.error, DecodeError, McapError, CorruptFrame)


@contextmanager
def explaining(name: object) -> Iterator[None]:
    """Turns whatever a bad file or disk causes into one line."""
    try:
        yield
    except OSError as error:
        raise RecordError(f"{name}: {error.strerror}") from error
    except MALFORMED as error:
        raise RecordError(f"{name} can't be read: {str(error) or 'it is damaged'}") from error


class Row(NamedTuple):
    step: int
    offset: int


class Table:
    """Rows in the order of their steps, each read when it is needed."""

    def __init__(self, read: Callable[[int, int], bytes], start: int, count: int) -> None:
        self._read, self._start, self._count = read, start, count
        self._found = (0, 0)  # the last answer of `first_of`, with its step

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, number: int) -> Row:
        if not 0 <= number < self._count:
            raise ValueError(f"its index has no row {number}")
        start = self._start + number * INDEX_ROW.size
        return Row(*INDEX_ROW.unpack(self._read(start, start + INDEX_ROW.size)))

    def first_of(self, step: int) -> int:
        """The number of the first row of this step or a later one. Going in order, it is near."""
        known, number = self._found
        if step == known + 1:
            while number < self._count and self[number].step < step:
                number += 1
        elif step != known:
            number = bisect_left(self, (step, 0))
        self._found = step, number
        return number


class Contents:
    def __init__(self, source: Source) -> None:
        self.format_version = check_format(source)
        found = _from_summary(source)
        if layout.INDEX_NAME in found:
            read, (start, stop) = source.read, _data_of(found[layout.INDEX_NAME])
        else:
            walk = Walk(source)
            for _ in walk:
                pass
            found, packed = {each.name: each for each in walk.attachments}, walk.index()
            read, start, stop = lambda start, stop: packed[start:stop], 0, len(packed)
        found.pop(layout.INDEX_NAME, None)
        self.attachments = found
        rows = start + INDEX_HEAD.size
        self.start, self.end, commands, moments = INDEX_HEAD.unpack(read(start, rows))
        if rows + (commands + moments) * INDEX_ROW.size != stop:
            raise ValueError("its index is damaged")
        self.commands = Table(read, rows, commands)
        self.moments = Table(read, rows + commands * INDEX_ROW.size, moments)


class Walk:
    """Iterating it gives each whole record of the data section, and notes what they hold."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self.attachments: list[AttachmentIndex] = []
        self.counts = Counter[int]()  # of messages, by channel
        # The whole messages of a last chunk that is not whole.
        self.stranded: list[Entry] = []
        self._ends = {layout.START: 0, layout.END: 0}
        self._rows = {layout.COMMANDS: bytearray(), layout.MOMENTS: bytearray()}
        self._cameras: set[int] = set()

    def __iter__(self) -> Iterator[Span]:
        source = self._source
        for span in source.spans(len(MAGIC), source.size):
            if span.opcode == Opcode.CHUNK:
                entries = list(
                    source.entries(span.start + CHUNK_HEAD.size, min(span.stop, source.size))
                )
                whole = self._note(entries)
                if span.stop > source.size:
                    self.stranded = entries[:whole]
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

    def _note(self, entries: list[Entry]) -> int:
        """Gives how many of them count: images whose moment is missing do not."""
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


def check_format(source: Source) -> int | None:
    """The file's version, or None if it was cut before that. Tells `source` of checksums."""
    if not MAGIC.startswith(source.read(0, min(source.size, len(MAGIC)))):
        raise ValueError("it is not an MCAP file")
    for span in source.spans(len(MAGIC), source.size):
        if span.opcode not in (Opcode.HEADER, Opcode.METADATA):
            raise ValueError("it is an MCAP file, but not an episode's record")
        if span.opcode == Opcode.METADATA and span.stop <= source.size:
            stated = source.parse(span, Metadata)
            if stated.name != layout.FORMAT_NAME:
                continue
            if (version := stated.metadata.get("format_version", "")) != str(layout.FORMAT_VERSION):
                raise ValueError(
                    f"its format_version is {version[:20]!r}, and this release reads "
                    f"{layout.FORMAT_VERSION}; upgrade harness-rpc"
                )
            source.has_checksums = layout.CHECKSUMS in stated.metadata
            return layout.FORMAT_VERSION
    return None


def read_attachment(source: Source, attachment: AttachmentIndex) -> bytes:
    start, stop = _data_of(attachment)
    data = source.read(start, stop)
    crc = crc32(data, crc32(source.read(attachment.offset + RECORD_HEAD.size, start)))
    if source.read(stop, stop + 4) != crc.to_bytes(4, "little"):
        raise ValueError(f"its attachment {attachment.name!r} is damaged")
    return data


def _data_of(attachment: AttachmentIndex) -> tuple[int, int]:
    stop = attachment.offset + attachment.length - 4  # a CRC follows
    return stop - attachment.data_size, stop


def summary_groups(source: Source) -> dict[int, tuple[int, int]]:
    """Where the summary has its records, by opcode. A file that was not finished has none."""
    footer = source.size - FOOTER.size
    if footer < len(MAGIC):
        return {}
    opcode, _, _, offsets, _, magic = FOOTER.unpack(source.read(footer, source.size))
    if opcode != Opcode.FOOTER or magic != MAGIC or not offsets:
        return {}
    groups = (source.parse(span, SummaryOffset) for span in source.spans(offsets, footer))
    return {g.group_opcode: (g.group_start, g.group_start + g.group_length) for g in groups}


def _from_summary(source: Source) -> dict[str, AttachmentIndex]:
    """The summary's CRC would cost reading all of it, so this part is held against the data."""
    group = summary_groups(source).get(Opcode.ATTACHMENT_INDEX, (0, 0))
    if listed := [source.parse(span, AttachmentIndex) for span in source.spans(*group)]:
        spans = source.spans(listed[0].offset, source.size)
        there = takewhile(lambda span: span.opcode == Opcode.ATTACHMENT, spans)
        if listed != [_describe_attachment(source, span) for span in there]:
            raise ValueError("its list of attachments is damaged")
    return {each.name: each for each in listed}


def _describe_attachment(source: Source, span: Span) -> AttachmentIndex:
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
