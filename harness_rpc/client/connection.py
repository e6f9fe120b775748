"""A connection to a worker: picks the transport, reconnects, retries and raises typed errors."""

import os
import weakref
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass, replace
from time import monotonic
from typing import Any, Protocol

from google.protobuf.message import DecodeError

from harness_rpc.addresses import Target
from harness_rpc.client.lane_transport import LaneTransport
from harness_rpc.errors import DeadlineExceeded, Unreachable
from harness_rpc.frames import EncodedImage, Pixels
from harness_rpc.v1 import common_pb2, image_pb2, worker_pb2
from harness_rpc.wire import failures
from harness_rpc.wire.rpcs import PROFILE, Request, Response, Rpc

# How long to retry after losing a connection, and when making the first. Every call is idempotent.
RECONNECT_SECONDS, CONNECT_SECONDS = 10.0, 2.0
# One attempt that gets no answer can use up all of RECONNECT_SECONDS.
_MIN_RECONNECT_ATTEMPTS = 3
_CLOSED = "this handle is closed"


class Transport(Protocol):
    """Sends one request at a time to a worker. It connects when needed, also after `close`.

    In the blocking client its coroutines block the thread and never suspend.
    """

    async def call(
        self, rpc: Rpc[Request, Response], request: Request, token: str, timeout: float | None
    ) -> Response:
        """Raises ErrorReply, TimeoutError, or ConnectionError if a retry may work."""

    def decode(self, image: image_pb2.Image) -> Pixels | EncodedImage:
        """Call this for every image of a reply before the next call: images build on each other."""

    def close(self) -> None:
        """Drops the connection, and with it any reply that is still to come."""


class AsyncLock(AbstractAsyncContextManager[None], Protocol):
    """The part of `asyncio.Lock` that the client uses."""

    async def acquire(self) -> object: ...

    def release(self) -> None: ...


@dataclass(frozen=True)
class IoBackend:
    """How the client waits. Only this differs between the blocking and the asyncio client."""

    lane: Callable[[str], LaneTransport]
    grpc: Callable[[str], Transport]
    lock: Callable[[], AsyncLock]
    sleep: Callable[[float], Awaitable[None]]
    to_thread: Callable[[Callable[[], Any]], Awaitable[Any]]


@dataclass(frozen=True)
class ConnectionSettings:
    """All that is needed to open a connection to one worker."""

    io: IoBackend
    address: str
    lane: str = ""  # the name of the local lane's socket; empty for gRPC
    timeout: float | None = None  # the default for each call
    # For a worker that this process started: how it exited, or None while it runs.
    exit_reason: Callable[[], str | None] = lambda: None
    # Whether a new worker may take the address. Its lane would have another name.
    may_restart: bool = False


class Connection:
    """Makes calls over the local lane if it can be opened, and otherwise over gRPC."""

    def __init__(self, settings: ConnectionSettings) -> None:
        self.transport, self.settings = _open_transport(settings)
        self.decode = self.transport.decode
        # Callers that share the connection hold this from the request until its reply is decoded.
        self.lock = settings.io.lock()
        self.error_header: common_pb2.Header | None = None  # of the last error reply
        self._closed = False
        self._forked = False  # the process has forked, so the next call must reconnect
        self._lane_lost = False  # the worker has exited, and its successor's lane is not yet known
        _connections.add(self)

    async def call(
        self,
        rpc: Rpc[Request, Response],
        request: Request,
        token: str,
        timeout: float | None = None,
        retry_timeout: float = RECONNECT_SECONDS,
    ) -> Response:
        """Returns the reply, or raises the worker's error.

        Raises DeadlineExceeded after `timeout`, and Unreachable if the connection is lost for more
        than `retry_timeout`. Both are in seconds.
        """
        if self._forked:
            self._forked = False
            self.transport.close()
        if timeout is None:
            timeout = self.settings.timeout
        started = 0.0 if timeout is None else monotonic()
        remaining, backoff, give_up_at, attempts = timeout, 0.0, None, 0
        while not self._closed:
            try:
                if self._lane_lost:
                    await self._find_lane(token, remaining)
                    continue
                return await self.transport.call(rpc, request, token, remaining)
            except failures.ErrorReply as reply:
                self.error_header = reply.error.header
                raise failures.from_message(reply.error) from None
            except TimeoutError:
                self.transport.close()
                if timeout is None:  # not ours: the caller's signal handler raised it
                    raise
                raise _deadline_exceeded(rpc, timeout) from None
            except (ConnectionError, DecodeError) as error:
                self.transport.close()
                give_up_at = give_up_at or monotonic() + retry_timeout
                attempts += 1
                exhausted = monotonic() >= give_up_at and (
                    attempts >= _MIN_RECONNECT_ATTEMPTS or retry_timeout < RECONNECT_SECONDS
                )
                # Only the lane raises this, and it means that the worker's process has exited.
                if isinstance(error, ConnectionRefusedError):
                    if self.settings.may_restart and not self._closed:
                        self._use_lane("")
                        self._lane_lost = True
                        continue
                    if not self.settings.exit_reason():
                        await self.settings.io.sleep(0.1)  # sockets close just before the exit
                    raise self._unreachable("it has stopped") from None
                if exhausted and retry_timeout and not self.settings.lane:
                    raise self._unreachable(await self._diagnose() or error) from None
                if exhausted or self._closed or self.settings.exit_reason():
                    raise self._unreachable(error) from None
            except BaseException as error:
                self.transport.close()  # or the next call would get this one's reply
                if self._closed and isinstance(error, OSError):
                    raise Unreachable(_CLOSED) from None
                raise
            await self.settings.io.sleep(backoff)
            backoff = min(2 * backoff + 0.01, 0.5)
            if timeout is not None and (remaining := started + timeout - monotonic()) <= 0:
                raise _deadline_exceeded(rpc, timeout)
        raise Unreachable(_CLOSED)

    def close(self) -> None:
        self._closed = True
        self.transport.close()

    async def _find_lane(self, token: str, timeout: float | None) -> None:
        """Asks a restarted worker over gRPC for its lane, and moves there if that opens."""
        reply = await self.transport.call(PROFILE, worker_pb2.ProfileRequest(), token, timeout)
        self._lane_lost = False
        if not self._closed:
            self._use_lane(reply.lane)

    def _use_lane(self, lane: str) -> None:
        self.transport.close()
        self.transport, self.settings = _open_transport(replace(self.settings, lane=lane))
        self.decode = self.transport.decode

    async def _diagnose(self) -> object:
        from harness_rpc.client.tls import diagnose  # slow to import

        target = Target.parse(self.settings.address)
        return await self.settings.io.to_thread(lambda: diagnose(target))

    def _unreachable(self, cause: object) -> Unreachable:
        message = f"can't reach the worker at {self.settings.address}: {cause}"
        return Unreachable(self.settings.exit_reason() or message)


def _open_transport(settings: ConnectionSettings) -> tuple[Transport, ConnectionSettings]:
    if settings.lane:
        transport = settings.io.lane(settings.lane)
        with suppress(OSError):  # the worker is on another host, in a container, or another user's
            transport.open()
            return transport, settings
    return settings.io.grpc(settings.address), replace(settings, lane="")


def _deadline_exceeded(rpc: Rpc, timeout: float) -> DeadlineExceeded:
    return DeadlineExceeded(f"{rpc.name} got no reply in {timeout:g} s; it may still run")


_connections: weakref.WeakSet[Connection] = weakref.WeakSet()


def _after_fork_in_parent() -> None:
    """Reconnects each lane: the child still reads its shared memory, which must not be reused."""
    for connection in _connections:
        connection._forked = bool(connection.settings.lane)


def _after_fork_in_child() -> None:
    for connection in _connections:
        connection._forked = True
        connection.lock = connection.settings.io.lock()


os.register_at_fork(after_in_parent=_after_fork_in_parent, after_in_child=_after_fork_in_child)
