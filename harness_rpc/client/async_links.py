"""The two transports under asyncio."""

import asyncio
import math
import socket
from time import monotonic
from typing import Any

import grpc

from harness_rpc.client.channels import open_channel, prepare
from harness_rpc.client.grpc_link import CONTROL, GrpcLink, Metadata
from harness_rpc.client.lane import LaneLink


class AsyncLaneLink(LaneLink):
    spins = False

    async def _ready(self, peer: socket.socket, deadline: float, writing: bool = False) -> None:
        if not writing:
            # A quick reply is there after a turn or two of the loop, at no cost of a wake-up.
            for _ in range(8):
                await asyncio.sleep(0)
                if self._poller.wait(0):
                    return
        loop, fd, ready = asyncio.get_running_loop(), peer.fileno(), asyncio.Event()
        (loop.add_writer if writing else loop.add_reader)(fd, ready.set)
        try:
            async with asyncio.timeout(None if deadline == math.inf else deadline - monotonic()):
                await ready.wait()
        finally:
            (loop.remove_writer if writing else loop.remove_reader)(fd)


class AsyncGrpcLink(GrpcLink):
    async def _connect(self) -> Any:
        if self._target.fingerprint:
            await asyncio.to_thread(prepare, self._target)
        return open_channel(grpc.aio, self._target)

    def _open_stream(self, metadata: Metadata) -> Any:
        return self._channel.stream_stream(CONTROL)(metadata=metadata)

    async def _unary(self, path: str, data: bytes, metadata: Metadata, timeout: Any) -> bytes:
        call = self._channel.unary_unary(path)
        reply: bytes = await call(data, metadata=metadata, timeout=timeout)
        return reply

    async def _send(self, data: bytes) -> None:
        try:
            await self._stream.write(data)
        except (asyncio.InvalidStateError, grpc.RpcError):
            await self._stream.code()  # the stream has ended; reading gives the cause

    async def _exchange(self, data: bytes | None, timeout: float | None) -> bytes:
        async with asyncio.timeout(timeout):
            if data is not None:
                await self._send(data)
            reply: bytes = await self._stream.read()
        if not isinstance(reply, bytes):
            raise ConnectionError("the worker closed the stream")
        return reply

    def _disconnect(self) -> None:
        # With no grace period to wait for, this coroutine never suspends.
        next(self._channel.close().__await__(), None)
