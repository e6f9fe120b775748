"""The two transports under asyncio."""

import asyncio
import math
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Any

import grpc

from harness_rpc.client.grpc_transport import CONTROL_PATH, GrpcTransport, Metadata, open_channel
from harness_rpc.client.lane_transport import LaneTransport


class AsyncLaneTransport(LaneTransport):
    """The local lane, waiting through the event loop."""

    spins = False
    _stop_waiting: Callable[[], None] | None = None

    def close(self) -> None:
        """Unregisters the socket first: the loop would confuse it with the next to get its fd."""
        if self._stop_waiting:
            self._stop_waiting()
        super().close()

    async def _wait_ready(
        self, peer: socket.socket, deadline: float, writing: bool = False
    ) -> None:
        if not writing:
            # A quick reply arrives within a few passes of the loop. Polling saves a wake-up.
            for _ in range(8):
                await asyncio.sleep(0)
                if peer is not self._socket or self._poller.wait(0):
                    return
        loop, fd, ready = asyncio.get_running_loop(), peer.fileno(), asyncio.Event()

        def stop_waiting() -> None:
            if self._stop_waiting is stop_waiting:
                self._stop_waiting = None
                if not loop.is_closed():
                    (loop.remove_writer if writing else loop.remove_reader)(fd)
                    ready.set()

        (loop.add_writer if writing else loop.add_reader)(fd, ready.set)
        self._stop_waiting = stop_waiting
        try:
            async with asyncio.timeout(None if deadline == math.inf else deadline - monotonic()):
                await ready.wait()
        finally:
            stop_waiting()


@contextmanager
def _close_as_connection_error() -> Iterator[None]:
    """When another task closes a call, grpc.aio raises CancelledError in the one that waits."""
    try:
        yield
    except asyncio.CancelledError:
        if (task := asyncio.current_task()) and task.cancelling():
            raise
        raise ConnectionError("the call was cancelled") from None


class AsyncGrpcTransport(GrpcTransport):
    """gRPC, through `grpc.aio`."""

    async def _connect(self) -> Any:
        if self._target.fingerprint:
            from harness_rpc.client.tls import fetch_pinned_certificate  # slow to import

            await asyncio.to_thread(fetch_pinned_certificate, self._target)  # fills its cache
        return open_channel(grpc.aio, self._target)

    def _open_stream(self, metadata: Metadata) -> Any:
        return self._channel.stream_stream(CONTROL_PATH)(metadata=metadata)

    async def _unary(self, path: str, data: bytes, **options: Any) -> Any:
        with _close_as_connection_error():
            return await self._channel.unary_unary(path)(data, **options)

    async def _send(self, data: bytes) -> None:
        stream = self._stream
        try:
            await stream.write(data)
        except (asyncio.InvalidStateError, grpc.RpcError):
            await stream.code()  # the stream has ended; reading gives the cause

    async def _exchange(self, data: bytes | None, timeout: float | None) -> bytes:
        stream = self._stream
        async with asyncio.timeout(timeout):
            with _close_as_connection_error():
                if data is not None:
                    await self._send(data)
                reply: bytes = await stream.read()
        if not isinstance(reply, bytes):
            raise ConnectionError("the worker closed the stream")
        return reply

    def _disconnect(self) -> None:
        # With no grace period to wait for, this coroutine never suspends.
        next(self._channel.close().__await__(), None)
