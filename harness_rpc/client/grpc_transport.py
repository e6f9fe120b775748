"""Calls over gRPC. Those that `ControlRequest` can hold share its stream; the rest are unary."""

import math
from collections.abc import Awaitable, Callable
from time import monotonic, perf_counter
from typing import Any

from google.protobuf.message import Message
from hpack import NeverIndexedHeaderTuple

from harness_rpc.addresses import Target
from harness_rpc.client.channel import Channel
from harness_rpc.client.grpc_status import error_of
from harness_rpc.client.http2 import Stream
from harness_rpc.client.link_speed import LinkSpeed
from harness_rpc.client.prefetch import Prefetcher
from harness_rpc.client.tls import open_socket
from harness_rpc.client.waiting import Waiter
from harness_rpc.frames import EncodedImage, ImageDecoder, Pixels
from harness_rpc.v1 import image_pb2
from harness_rpc.v1 import worker_pb2 as pb
from harness_rpc.wire.failures import ErrorReply
from harness_rpc.wire.grpc_settings import keepalive_seconds
from harness_rpc.wire.memory import keep_freed_pages
from harness_rpc.wire.rpcs import RPCS, Request, Response, Rpc, check_request_size

_STREAMED = {field.name for field in pb.ControlRequest.DESCRIPTOR.oneofs_by_name["call"].fields}
_WITH_IMAGES = {
    name for name in _STREAMED if "images" in RPCS[name].request.DESCRIPTOR.fields_by_name
}
_MIN_CONNECT_SECONDS = 2


class GrpcTransport:
    """One gRPC connection to a worker. `waiter` and `to_thread` decide whether it blocks."""

    def __init__(
        self,
        address: str,
        waiter: Callable[[int], Waiter],
        to_thread: Callable[[Callable[[], Any]], Awaitable[Any]],
    ) -> None:
        self._target, self._waiter, self._to_thread = Target.parse(address), waiter, to_thread
        self._channel: Channel | None = None
        self._times_closed = 0
        self._stream: Stream | None = None
        self._stream_token = ""
        self._decoder = ImageDecoder()
        self._speed: LinkSpeed | None = None
        self._prefetcher = Prefetcher()

    async def call(
        self, rpc: Rpc[Request, Response], request: Request, token: str, timeout: float | None
    ) -> Response:
        deadline = math.inf if timeout is None else monotonic() + timeout
        channel = self._channel
        if channel is None or not channel.usable:
            channel = await self._connect(deadline)
        if rpc.name in _STREAMED:
            message = await self._call_on_stream(channel, rpc, request, token, deadline)
            reply: Response = getattr(message, rpc.name)
            return reply
        data, stream = _serialise(request), self._open(channel, rpc, token)
        channel.send(stream, data, last=True)
        received: Any = await channel.receive(stream, deadline)
        while await channel.receive(stream, deadline) is not None:
            received = None  # a unary call has one reply
        if received is None or stream.headers.get(b"grpc-status") != b"0":
            raise error_of(stream.headers, self._target)
        return rpc.response.FromString(received)

    def decode(self, image: image_pb2.Image) -> Pixels | EncodedImage:
        return self._decoder.decode(image)

    def close(self) -> None:
        self._times_closed += 1
        channel, self._channel = self._channel, None
        if channel:
            channel.close()
        self._forget_stream()

    async def _connect(self, deadline: float) -> Channel:
        self.close()
        keep_freed_pages()
        times_closed = self._times_closed
        seconds = min(max(_MIN_CONNECT_SECONDS, 2 * keepalive_seconds()), deadline - monotonic())
        if seconds <= 0:
            raise TimeoutError
        try:
            peer = await self._to_thread(lambda: open_socket(self._target, seconds))
        except ConnectionError:
            if monotonic() >= deadline:
                raise TimeoutError from None
            raise
        channel = self._channel = Channel(peer, self._waiter)
        if self._times_closed != times_closed:  # by another thread or task, while we connected
            self.close()
        try:
            await channel.handshake(min(deadline, monotonic() + seconds))
        except TimeoutError:
            if monotonic() >= deadline:
                raise
            raise ConnectionError(f"it said nothing for {seconds:g} s") from None
        return channel

    def _open(self, channel: Channel, rpc: Rpc, token: str) -> Stream:
        headers: list[tuple[bytes, bytes]] = [
            (b":method", b"POST"),
            (b":scheme", b"https" if self._target.tls else b"http"),
            (b":path", rpc.path.encode()),
            (b":authority", self._target.host_port.encode()),
            (b"te", b"trailers"),
            (b"content-type", b"application/grpc"),
            (b"user-agent", b"harness-rpc"),
        ]
        if token:
            headers.append(NeverIndexedHeaderTuple(b"authorization", f"Bearer {token}".encode()))
        return channel.open(headers)

    async def _call_on_stream(
        self, channel: Channel, rpc: Rpc, request: Any, token: str, deadline: float
    ) -> pb.ControlResponse:
        watching, stream = rpc.is_watching(request), self._stream
        if stream and (token != self._stream_token or (watching and self._prefetcher.is_stale())):
            channel.cancel(stream)
            stream = None
        if stream is None:
            self._forget_stream()
            stream = self._stream = self._open(channel, RPCS["control"], token)
            self._stream_token = token
        # By default an error ends the stream, which releases the agent's held keys. Only `frames`
        # wants that: it holds no keys, and its prefetched request must be dropped.
        fields: dict[str, Any] = {rpc.name: request, "error_in_reply": not watching}
        if rpc.name in _WITH_IMAGES and request.HasField("images"):
            speed = self._speed or await self._measure_latency(channel, stream, deadline)
            request.images.link_megabits = speed.megabits
            if not watching and speed.wants_parts():
                fields["image_parts"] = True
        data = _serialise(pb.ControlRequest(**fields))
        if watching and self._speed:
            return await self._next_frame(channel, stream, data, self._speed.latency, deadline)
        channel.send(stream, data)
        reply = await self._receive(channel, stream, deadline, self._speed)
        if reply.HasField("error"):
            self._decoder = ImageDecoder()  # after an error the worker sends key frames
            raise ErrorReply(reply.error)
        return reply

    async def _next_frame(
        self, channel: Channel, stream: Stream, request: bytes, latency: float, deadline: float
    ) -> pb.ControlResponse:
        """Prefetches by sending the request twice, which gets two successive frames."""
        prefetch, prefetched = self._prefetcher.should_prefetch(latency), self._prefetcher.in_flight
        for _ in range((not prefetched) + prefetch):
            channel.send(stream, request)
        speed = None if prefetch or prefetched else self._speed
        reply = await self._receive(channel, stream, deadline, speed)
        self._prefetcher.record_reply(in_flight=prefetch)
        return reply

    async def _receive(
        self, channel: Channel, stream: Stream, deadline: float, speed: LinkSpeed | None
    ) -> pb.ControlResponse:
        """Returns the next reply. With `speed`, records it as that of a request just sent."""
        started = perf_counter()
        while True:
            data: Any = await channel.receive(stream, deadline)
            seconds = perf_counter() - started
            if data is None:
                self._forget_stream()
                raise error_of(stream.headers, self._target)
            reply = pb.ControlResponse.FromString(data)
            if not reply.HasField("image_part"):
                break
            self._decoder.decode_part(reply.image_part)
            speed = None
        if speed:
            speed.record(len(data), seconds - reply.worker_microseconds * 1e-6)
        return reply

    async def _measure_latency(
        self, channel: Channel, stream: Stream, deadline: float
    ) -> LinkSpeed:
        speed = LinkSpeed()
        for _ in range(2):  # the first also opens the stream
            channel.send(stream, b"")
            await self._receive(channel, stream, deadline, speed)
        self._speed = speed
        return speed

    def _forget_stream(self) -> None:
        """Also resets the decoder, as a new stream starts with key frames."""
        self._stream, self._decoder, self._prefetcher.in_flight = None, ImageDecoder(), False


def _serialise(request: Message) -> bytes:
    data = request.SerializeToString()
    check_request_size(len(data))
    return data
