"""Calls over gRPC: the control loop on one stream, all else unary."""

import os
from abc import ABC, abstractmethod
from time import perf_counter
from typing import Any

import grpc

from harness_rpc.addresses import Target
from harness_rpc.client.alarm import Alarm
from harness_rpc.client.asking_ahead import AskingAhead
from harness_rpc.client.channels import explain, open_channel
from harness_rpc.client.direct_stream import DirectStream
from harness_rpc.client.link import Refused
from harness_rpc.client.link_speed import LinkSpeed
from harness_rpc.errors import HarnessError, LimitExceeded, Unreachable
from harness_rpc.frames import ImageDecoder
from harness_rpc.v1 import common_pb2, image_pb2, worker_pb2
from harness_rpc.wire.failures import ERROR_METADATA
from harness_rpc.wire.memory import keep_freed_pages
from harness_rpc.wire.rpcs import RPCS, Rpc, check_request_size

Metadata = tuple[tuple[str, str], ...]

CONTROL = RPCS["control"].path
_STREAMED = frozenset({"tick", "ticks", "observe"})
_TRANSIENT = {grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED}

_grpc_pid: int | None = None  # the process that first used gRPC


class GrpcLink(ABC):
    """The logic. A subclass moves the bytes, blocking or with asyncio."""

    def __init__(self, target: str) -> None:
        self._target = Target.parse(target)
        self._channel: Any = None
        self._stream: Any = None
        self._stream_token: str | None = None
        self._decoder = ImageDecoder()
        self._speed: LinkSpeed | None = None
        self._ahead = AskingAhead()

    @abstractmethod
    async def _connect(self) -> Any: ...

    @abstractmethod
    def _open_stream(self, metadata: Metadata) -> Any: ...

    @abstractmethod
    async def _unary(self, path: str, data: bytes, metadata: Metadata, timeout: Any) -> bytes: ...

    @abstractmethod
    async def _exchange(self, data: bytes | None, timeout: float | None) -> bytes:
        """Sends a request, if given one, and gives the next reply."""

    @abstractmethod
    async def _send(self, data: bytes) -> None:
        """Sends a request. If the stream has ended, the next exchange says why."""

    @abstractmethod
    def _disconnect(self) -> None: ...

    async def call(self, rpc: Rpc, request: Any, token: str, timeout: float | None) -> Any:
        if self._channel is None:
            _refuse_fork()
            keep_freed_pages()
            self._channel = await self._connect()
        try:
            if rpc.name in _STREAMED:
                return await self._streamed(rpc, request, token, timeout)
            data = await self._unary(rpc.path, _serialise(request), _metadata(token), timeout)
            return rpc.response.FromString(data)
        except grpc.RpcError as error:
            if rpc.name in _STREAMED:
                self._end_stream()
            raise self._translate(error) from None

    def decode(self, image: image_pb2.Image) -> Any:
        return self._decoder.decode(image)

    def close(self) -> None:
        if self._channel is not None and _grpc_pid == os.getpid():
            self._end_stream()
            self._disconnect()
        self._channel = self._stream = self._stream_token = None

    async def _streamed(self, rpc: Rpc, request: Any, token: str, timeout: float | None) -> Any:
        watching = rpc.is_watching(request)
        if token != self._stream_token or (watching and self._ahead.is_stale()):
            self._end_stream()
            self._stream, self._stream_token = self._open_stream(_metadata(token)), token
        # The stream's end would let go of held keys. A watcher holds none, and may be one ahead.
        message = worker_pb2.ControlRequest(error_in_reply=not watching, **{rpc.name: request})
        if request.HasField("images"):
            speed = self._speed or await self._measure_latency(timeout)
            getattr(message, rpc.name).images.link_megabits = speed.megabits
            if watching:
                return await self._watched(_serialise(message), speed, timeout)
        reply = await self._timed(_serialise(message), timeout)
        if reply.HasField("error"):
            self._decoder = ImageDecoder()
            raise Refused(reply.error)
        return getattr(reply, rpc.name)

    async def _watched(self, request: bytes, speed: LinkSpeed, timeout: float | None) -> Any:
        """The worker answers a second request with the frame after that of the first."""
        ahead, wanted = self._ahead, self._ahead.is_wanted(speed.latency)
        if wanted or ahead.outstanding:
            if not ahead.outstanding:
                await self._send(request)
            data = await self._exchange(request if wanted else None, timeout)
            reply = worker_pb2.ControlResponse.FromString(data)
        else:
            reply = await self._timed(request, timeout)
        ahead.answered(outstanding=wanted)
        return reply.observe

    async def _timed(self, request: bytes, timeout: float | None) -> worker_pb2.ControlResponse:
        started = perf_counter()
        data = await self._exchange(request, timeout)
        seconds = perf_counter() - started
        reply = worker_pb2.ControlResponse.FromString(data)
        if self._speed:
            self._speed.note(len(data), seconds - reply.worker_microseconds * 1e-6)
        return reply

    async def _measure_latency(self, timeout: float | None) -> LinkSpeed:
        speed = LinkSpeed()
        for _ in range(2):  # the first also opens the stream
            started = perf_counter()
            await self._exchange(b"", timeout)
            speed.note(0, perf_counter() - started)
        self._speed = speed
        return speed

    def _end_stream(self) -> None:
        """The next stream starts from key frames."""
        if self._stream is not None:
            self._stream.cancel()
            self._stream = self._stream_token = None
            self._decoder = ImageDecoder()
        self._ahead.outstanding = False

    def _translate(self, error: Any) -> Exception:
        for key, value in error.trailing_metadata() or ():
            if key == ERROR_METADATA:
                return Refused(common_pb2.Error.FromString(value))
        code, details = error.code(), " ".join(str(error.details()).split())
        if code == grpc.StatusCode.DEADLINE_EXCEEDED:
            return TimeoutError()
        if code in _TRANSIENT or "Concurrent RPC limit" in details:  # such a call never ran
            return ConnectionError(explain(self._target, details))
        if code == grpc.StatusCode.RESOURCE_EXHAUSTED:
            return LimitExceeded(details)
        return HarnessError(f"{self._target} gave the gRPC status {code.name}: {details}")


class BlockingGrpcLink(GrpcLink):
    def __init__(self, target: str) -> None:
        super().__init__(target)
        self._alarm = Alarm()

    async def _connect(self) -> Any:
        return open_channel(grpc, self._target)

    def _open_stream(self, metadata: Metadata) -> Any:
        return DirectStream(self._channel, CONTROL, metadata)

    async def _unary(self, path: str, data: bytes, metadata: Metadata, timeout: Any) -> bytes:
        reply: bytes = self._channel.unary_unary(path)(data, metadata=metadata, timeout=timeout)
        return reply

    async def _send(self, data: bytes) -> None:
        self._stream.send(data)

    async def _exchange(self, data: bytes | None, timeout: float | None) -> bytes:
        stream: DirectStream = self._stream
        if timeout is None:
            return stream.exchange(data)
        # A stream has one deadline for all its messages, so ours is an alarm.
        deadline = perf_counter() + timeout
        self._alarm.set(deadline, stream.cancel)
        try:
            return stream.exchange(data)
        except grpc.RpcError:
            if perf_counter() >= deadline:
                raise TimeoutError from None
            raise
        finally:
            self._alarm.clear()

    def _disconnect(self) -> None:
        self._alarm.close()
        self._channel.close()


def _refuse_fork() -> None:
    global _grpc_pid
    _grpc_pid = _grpc_pid or os.getpid()
    if _grpc_pid != os.getpid():
        raise Unreachable(
            "gRPC was in use when this process was forked, and can't work in the fork: start the "
            'process with multiprocessing\'s "spawn", or connect only after the fork'
        )


def _metadata(token: str) -> Metadata:
    return (("authorization", f"Bearer {token}"),) if token else ()


def _serialise(request: Any) -> bytes:
    data: bytes = request.SerializeToString()
    check_request_size(len(data))
    return data
