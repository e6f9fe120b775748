"""Calls over gRPC. `tick`, `ticks` and `observe` share the `Control` stream; the rest are unary."""

import os
from time import perf_counter
from typing import Any

import grpc
from google.protobuf.message import Message

from harness_rpc.addresses import Target
from harness_rpc.client.deadline_timer import DeadlineTimer
from harness_rpc.client.direct_stream import DirectStream
from harness_rpc.client.link_speed import LinkSpeed
from harness_rpc.client.prefetch import Prefetcher
from harness_rpc.errors import HarnessError, Unreachable, Unsupported
from harness_rpc.frames import EncodedImage, ImageDecoder, Pixels
from harness_rpc.v1 import common_pb2, image_pb2
from harness_rpc.v1 import worker_pb2 as pb
from harness_rpc.wire.failures import ERROR_METADATA, ErrorReply
from harness_rpc.wire.grpc_settings import client_options
from harness_rpc.wire.memory import keep_freed_pages
from harness_rpc.wire.rpcs import RPCS, Request, Response, Rpc, check_request_size

Metadata = tuple[tuple[str, str], ...]

CONTROL_PATH = RPCS["control"].path
_StreamedRequest = pb.TickRequest | pb.TicksRequest | pb.ObserveRequest
# The worker's own limits come with an `Error`. Without one, RESOURCE_EXHAUSTED means that its
# server had too many calls at once, and did not run this one.
_RETRYABLE = {
    grpc.StatusCode.UNAVAILABLE,
    grpc.StatusCode.CANCELLED,
    grpc.StatusCode.RESOURCE_EXHAUSTED,
}

# gRPC reads this when its first channel opens. By default it logs each worker's exit and each
# failed connection to standard error. The caller gets an exception for those that matter.
os.environ.setdefault("GRPC_VERBOSITY", "NONE")

_grpc_pid: int | None = None  # the process that first used gRPC


class GrpcTransport:
    """One gRPC connection to a worker. It blocks the calling thread."""

    def __init__(self, address: str) -> None:
        self._target = Target.parse(address)
        self._channel: Any = None
        self._stream: Any = None
        self._stream_token: str | None = None
        self._decoder = ImageDecoder()
        self._speed: LinkSpeed | None = None
        self._prefetcher = Prefetcher()
        self._timer = DeadlineTimer()

    async def call(
        self, rpc: Rpc[Request, Response], request: Request, token: str, timeout: float | None
    ) -> Response:
        if self._channel is None:
            _check_not_forked()
            keep_freed_pages()
            self._channel = await self._connect()
        try:
            if isinstance(request, _StreamedRequest):
                message = await self._call_on_stream(rpc, request, token, timeout)
                reply: Response = getattr(message, rpc.name)
                return reply
            options = {"metadata": _metadata(token), "timeout": timeout}
            data = await self._unary(rpc.path, _serialise(request), **options)
            return rpc.response.FromString(data)
        except grpc.RpcError as error:
            if isinstance(request, _StreamedRequest):
                self._end_stream()
            raise self._translate(error) from None

    def decode(self, image: image_pb2.Image) -> Pixels | EncodedImage:
        return self._decoder.decode(image)

    def close(self) -> None:
        if self._channel is not None and _grpc_pid == os.getpid():
            self._end_stream()
            self._disconnect()
        self._channel = self._stream = self._stream_token = None

    async def _call_on_stream(
        self, rpc: Rpc, request: _StreamedRequest, token: str, timeout: float | None
    ) -> pb.ControlResponse:
        watching = rpc.is_watching(request)
        if token != self._stream_token or (watching and self._prefetcher.is_stale()):
            self._end_stream()
            self._stream, self._stream_token = self._open_stream(_metadata(token)), token
        if request.HasField("images"):
            speed = self._speed or await self._measure_latency(timeout)
            request.images.link_megabits = speed.megabits
        # By default an error ends the stream, which releases the agent's held keys. Only `frames`
        # wants that: it holds no keys, and its prefetched request must be dropped.
        fields: dict[str, Any] = {rpc.name: request, "error_in_reply": not watching}
        data = _serialise(pb.ControlRequest(**fields))
        if watching and self._speed:
            return await self._next_frame(data, self._speed.latency, timeout)
        reply = await self._round_trip(data, timeout)
        if reply.HasField("error"):
            self._decoder = ImageDecoder()  # after an error the worker sends key frames
            raise ErrorReply(reply.error)
        return reply

    async def _next_frame(
        self, request: bytes, latency: float, timeout: float | None
    ) -> pb.ControlResponse:
        """Prefetches by sending the request twice, which gets two successive frames."""
        prefetch = self._prefetcher.should_prefetch(latency)
        if prefetch or self._prefetcher.in_flight:
            if not self._prefetcher.in_flight:
                await self._send(request)
            data = await self._exchange(request if prefetch else None, timeout)
            reply = pb.ControlResponse.FromString(data)
        else:
            reply = await self._round_trip(request, timeout)
        self._prefetcher.record_reply(in_flight=prefetch)
        return reply

    async def _round_trip(self, request: bytes, timeout: float | None) -> pb.ControlResponse:
        started = perf_counter()
        data = await self._exchange(request, timeout)
        seconds = perf_counter() - started
        reply = pb.ControlResponse.FromString(data)
        if self._speed:
            self._speed.record(len(data), seconds - reply.worker_microseconds * 1e-6)
        return reply

    async def _measure_latency(self, timeout: float | None) -> LinkSpeed:
        speed = LinkSpeed()
        for _ in range(2):  # the first also opens the stream
            started = perf_counter()
            await self._exchange(b"", timeout)
            speed.record(0, perf_counter() - started)
        self._speed = speed
        return speed

    def _end_stream(self) -> None:
        """Also resets the decoder, as a new stream starts with key frames."""
        if self._stream is not None:
            self._stream.cancel()
            self._stream = self._stream_token = None
            self._decoder = ImageDecoder()
        self._prefetcher.in_flight = False

    def _translate(self, error: Any) -> Exception:
        for key, value in error.trailing_metadata() or ():
            if key == ERROR_METADATA:
                return ErrorReply(common_pb2.Error.FromString(value))
        code, details = error.code(), " ".join(str(error.details()).split())
        if code == grpc.StatusCode.DEADLINE_EXCEEDED:
            return TimeoutError()
        if code in _RETRYABLE:
            return ConnectionError(details)
        error_type = Unsupported if code == grpc.StatusCode.UNIMPLEMENTED else HarnessError
        return error_type(f"{self._target} gave the gRPC status {code.name}: {details}")

    # The asyncio client overrides the methods from here on.

    async def _connect(self) -> Any:
        return open_channel(grpc, self._target)

    def _open_stream(self, metadata: Metadata) -> Any:
        return DirectStream(self._channel, CONTROL_PATH, metadata)

    async def _unary(self, path: str, data: bytes, **options: Any) -> Any:
        return self._channel.unary_unary(path)(data, **options)

    async def _send(self, data: bytes) -> None:
        """Sends a request. If the stream has ended, the next exchange says why."""
        self._stream.send(data)

    async def _exchange(self, data: bytes | None, timeout: float | None) -> bytes:
        """Sends a request, if given one, and returns the next reply."""
        stream: DirectStream = self._stream
        if timeout is None:
            return stream.exchange(data)
        # gRPC has one deadline for a whole stream, so a timer enforces that of each message.
        deadline = perf_counter() + timeout
        self._timer.set(deadline, stream.cancel)
        try:
            return stream.exchange(data)
        except grpc.RpcError:
            if perf_counter() >= deadline:
                raise TimeoutError from None
            raise
        finally:
            self._timer.clear()

    def _disconnect(self) -> None:
        self._timer.close()
        self._channel.close()


def open_channel(library: Any, target: Target) -> Any:
    """`library` is `grpc` or `grpc.aio`. Blocks to fetch a pinned certificate, unless cached."""
    options: list[tuple[str, int | str]] = [*client_options()]
    if not target.tls:
        return library.insecure_channel(target.host_port, options)
    roots = None
    if target.fingerprint:
        from harness_rpc.client.tls import fetch_pinned_certificate  # slow to import

        roots, name = fetch_pinned_certificate(target)
        options.append(("grpc.ssl_target_name_override", name))
    return library.secure_channel(target.host_port, grpc.ssl_channel_credentials(roots), options)


def _check_not_forked() -> None:
    global _grpc_pid
    _grpc_pid = _grpc_pid or os.getpid()
    if _grpc_pid != os.getpid():
        raise Unreachable(
            "gRPC was in use when this process was forked, and can't work in the fork: start the "
            'process with multiprocessing\'s "spawn", or connect only after the fork'
        )


def _metadata(token: str) -> Metadata:
    return (("authorization", f"Bearer {token}"),) if token else ()


def _serialise(request: Message) -> bytes:
    data = request.SerializeToString()
    check_request_size(len(data))
    return data
