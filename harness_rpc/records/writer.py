"""Turns an episode's events into a record's bytes. One thread uses it at a time."""

from typing import Any, NamedTuple

from mcap.records import Channel, Header, Metadata, Schema

from harness_rpc import __version__
from harness_rpc.frames import Frame, ImageEncoder
from harness_rpc.records import layout
from harness_rpc.records.container import Appender, ChunkBuilder, checksum, pack
from harness_rpc.records.finishing import finish_file
from harness_rpc.records.schemas import schema_of
from harness_rpc.records.states import StateEncoder
from harness_rpc.v1 import image_pb2, record_pb2

# The moments in a group. A seek decodes one group at most, and the key frames that it builds on.
KEY_INTERVAL = 20
# A moment gets a preview this long after the last one, or this many moments after it.
_PREVIEW_NANOSECONDS, _PREVIEW_INTERVAL = 200_000_000, 10
_CHUNK_BYTES = 1 << 20

# Claiming the slowest link makes the encoder compress hardest.
_LOSSLESS = image_pb2.ImageOptions(format=image_pb2.IMAGE_FORMAT_LOSSLESS, link_megabits=1)
_PREVIEW = image_pb2.ImageOptions(format=image_pb2.IMAGE_FORMAT_JPEG, quality=70, max_side=640)
_CHANNELS: dict[Any, int] = {
    record_pb2.RecordedStart: layout.START,
    record_pb2.RecordedCommand: layout.COMMANDS,
    record_pb2.RecordedMoment: layout.MOMENTS,
    record_pb2.RecordedEnd: layout.END,
}


class RecordedImage(NamedTuple):
    """One camera's pixels, waiting to be encoded."""

    frame: Frame  # in memory that nothing else writes to
    image: image_pb2.Image  # with its camera and calibration


class Event(NamedTuple):
    """One message to record, with its step and time."""

    step: int
    time: int  # nanoseconds since 1970
    message: Any  # a RecordedStart, RecordedCommand, RecordedMoment or RecordedEnd
    images: tuple[RecordedImage, ...] = ()  # only with a RecordedMoment


class RecordWriter:
    """Encodes events and appends them to a file, which opens as a record at any moment."""

    def __init__(self, fd: int) -> None:
        self._fd = fd
        self._sink = Appender(fd, 0)
        self._chunk = ChunkBuilder()
        self._schemas: dict[Any, int] = {}
        self._channels: dict[str, int] = {}
        self._encoder, self._preview_encoder = ImageEncoder(), ImageEncoder()
        self._states = StateEncoder()
        self._moments = 0
        self._key_moment, self._key_images = 0, tuple[RecordedImage, ...]()
        self._key_bytes = self._bytes_since_key = 0  # of encoded images
        self._last_jpegs: dict[str, bytes] = {}
        self._previewed = (-_PREVIEW_INTERVAL, 0)  # the moment's number and time
        self._unpreviewed: Event | None = None
        version = Metadata(layout.FORMAT_NAME, layout.FORMAT_METADATA)
        self._sink.write(layout.MAGIC + pack(Header("", f"harness-rpc {__version__}"), version))
        for message, channel in _CHANNELS.items():
            self._channel(layout.TOPICS[channel], message)

    def add(self, event: Event) -> None:
        channel = _CHANNELS[type(event.message)]
        if channel == layout.MOMENTS:
            self._add_images(event)
            self._states.encode(event.message)
        elif channel == layout.END and self._unpreviewed:
            self._add_previews(self._unpreviewed)
        self._add(channel, event, event.message)
        if self._chunk.size >= _CHUNK_BYTES:
            self.flush()

    def flush(self) -> None:
        chunk, self._chunk = self._chunk, ChunkBuilder()
        self._sink.write(chunk.packed())

    def finish(self) -> None:
        self.flush()
        finish_file(self._fd)

    def _add_images(self, event: Event) -> None:
        number, time = self._previewed
        due = self._moments - number >= _PREVIEW_INTERVAL
        if event.images:
            self._unpreviewed = event
            if due or event.time - time >= _PREVIEW_NANOSECONDS:
                self._add_previews(event)
        since_key = event.message.since_key = self._moments % KEY_INTERVAL
        if not since_key:
            self._start_group(event)
        event.message.key_before_group = self._moments - since_key - self._key_moment
        size = 0
        for frame, image in event.images:
            self._encoder.encode(image.camera, frame, _LOSSLESS, image)
            self._add(self._channel(layout.CAMERAS + image.camera, image_pb2.Image), event, image)
            size += image.ByteSize()
        if self._moments == self._key_moment:
            self._key_bytes, self._bytes_since_key = size, 0
        else:
            self._bytes_since_key += size
        self._moments += 1

    def _start_group(self, event: Event) -> None:
        """Starts on new key frames only once the changes since the last have outweighed those."""
        self._encoder = ImageEncoder()
        if self._bytes_since_key >= self._key_bytes or not event.images:
            self._key_moment, self._key_images = self._moments, event.images
        else:
            for frame, image in self._key_images:
                self._encoder.encode(image.camera, frame, _LOSSLESS, image_pb2.Image())

    def _add_previews(self, event: Event) -> None:
        self._previewed, self._unpreviewed = (self._moments, event.time), None
        for frame, image in event.images:
            if frame.pixel_type != image_pb2.PIXEL_TYPE_DEPTH:
                camera, small = image.camera, image_pb2.Image()
                self._preview_encoder.encode(camera, frame, _PREVIEW, small)
                if self._last_jpegs.get(camera) == small.jpeg:
                    continue
                self._last_jpegs[camera] = small.jpeg
                preview = record_pb2.RecordedPreview(
                    data=small.jpeg, format="jpeg", frame_id=camera
                )
                preview.timestamp.FromNanoseconds(event.time)
                channel = self._channel(layout.PREVIEWS + camera, type(preview))
                # No checksum is appended: previews must match other viewers' schema exactly.
                self._chunk.add(channel, event.step, event.time, preview.SerializeToString())

    def _add(self, channel: int, event: Event, message: Any) -> None:
        parts = channel, event.step, event.time, message.SerializeToString()
        self._chunk.add(*parts, checksum(*parts))

    def _channel(self, topic: str, message: Any) -> int:
        """The topic's channel id. A new channel is written at once, ahead of the open chunk."""
        if topic not in self._channels:
            if message not in self._schemas:
                schema = self._schemas[message] = len(self._schemas) + 1
                name, data = schema_of(message)
                self._sink.write(pack(Schema(schema, data, "protobuf", name)))
            number = self._channels[topic] = len(self._channels) + 1
            self._sink.write(pack(Channel(number, topic, "protobuf", {}, self._schemas[message])))
        return self._channels[topic]
