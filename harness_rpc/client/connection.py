"""One line to a worker: takes turns, reconnects, retries and turns refusals into errors."""

import os
import weakref
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass, replace
from time import monotonic
from typing import Any, Protocol

from google.protobuf.message import DecodeError

from harness_rpc.client.lane import LaneLink
from harness_rpc.client.link import Link, Refused
from harness_rpc.errors import DeadlineExceeded, HarnessError, Unreachable
from harness_rpc.v1 import common_pb2
from harness_rpc.wire import failures
from harness_rpc.wire.rpcs import Rpc

# How long a lost connection is tried again. Every call is safe to repeat.
RECONNECT_SECONDS = 10.0
_CLOSED = "this handle is closed"
# One try that meets silence can use up that time, so it is tried at least this often.
_LEAST_TRIES = 3


class Lock(AbstractAsyncContextManager[None], Protocol):
    """As `asyncio.Lock`."""

    async def acquire(self) -> object: ...

    def release(self) -> None: ...


@dataclass(frozen=True)
class Waiter:
    """All that differs between the blocking client and the asyncio one."""

    lane: Callable[[str], LaneLink]
    grpc: Callable[[str], Link]
    lock: Callable[[], Lock]
    sleep: Callable[[float], Awaitable[None]]
    off_loop: Callable[[Callable[[], Any]], Awaitable[Any]]


@dataclass(frozen=True)
class Route:
    waiter: Waiter
    address: str
    lane: str = ""  # empty for gRPC
    timeout: float | None = None  # for each call that gives none
    # For a worker that this process started: how it ended, if it has.
    exit_reason: Callable[[], str | None] = lambda: None


class Connection:
    def __init__(self, route: Route) -> None:
        self.link, self.route = _open(route)
        self.decode = self.link.decode
        # Held from making a request until its reply is read.
        self.turn = route.waiter.lock()
        self.failed_at: common_pb2.Header | None = None  # where the last refusal found the episode
        self._closed = False
        self._forked = False
        _connections.add(self)

    async def call(
        self,
        rpc: Rpc,
        request: Any,
        token: str,
        timeout: float | None = None,
        patience: float = RECONNECT_SECONDS,
    ) -> Any:
        link = self.link
        if self._forked:
            self._forked = False
            link.close()
        if timeout is None:
            timeout = self.route.timeout
        started, left, pause, give_up = monotonic(), timeout, 0.0, None
        tries = 0
        while not self._closed:
            try:
                return await link.call(rpc, request, token, left)
            except Refused as refusal:
                self.failed_at = refusal.error.header
                raise failures.from_message(refusal.error) from None
            except TimeoutError:
                link.close()
                if timeout is None:  # the caller's own, from a signal's handler
                    raise
                raise _late(rpc, timeout) from None
            except (ConnectionError, DecodeError) as error:
                link.close()
                give_up = give_up or monotonic() + patience
                tries += 1
                spent = monotonic() >= give_up and (
                    tries >= _LEAST_TRIES or patience < RECONNECT_SECONDS
                )
                # Nobody listening on a lane means that its process is gone.
                gone = isinstance(error, ConnectionRefusedError)
                if self._closed or gone or self.route.exit_reason() or spent:
                    raise await self._unreachable(error, gone) from None
            except BaseException as error:
                link.close()  # or the next call would get this one's reply
                if self._closed and isinstance(error, OSError):
                    raise Unreachable(_CLOSED) from None
                raise
            await self.route.waiter.sleep(pause)
            pause = min(2 * pause + 0.01, 0.5)
            if timeout is not None and (left := started + timeout - monotonic()) <= 0:
                raise _late(rpc, timeout)
        raise Unreachable(_CLOSED)

    def close(self) -> None:
        self._closed = True
        self.link.close()

    async def _unreachable(self, error: Exception, gone: bool) -> HarnessError:
        if gone and not self.route.exit_reason():
            await self.route.waiter.sleep(0.1)  # a process closes its sockets just before it ends
        cause = "it has stopped" if gone else str(error)
        return Unreachable(
            self.route.exit_reason() or f"can't reach the worker at {self.route.address}: {cause}"
        )


def _open(route: Route) -> tuple[Link, Route]:
    if route.lane:
        link = route.waiter.lane(route.lane)
        with suppress(OSError):  # another host, container or user
            link.open()
            return link, route
    return route.waiter.grpc(route.address), replace(route, lane="")


def _late(rpc: Rpc, timeout: float | None) -> DeadlineExceeded:
    return DeadlineExceeded(f"{rpc.name} got no reply in {timeout:g} s; it may still run")


_connections: weakref.WeakSet[Connection] = weakref.WeakSet()


def _after_fork_in_parent() -> None:
    """The child now shares our frames, so their slots must never be written again."""
    for connection in _connections:
        connection._forked = bool(connection.route.lane)


def _after_fork_in_child() -> None:
    for connection in _connections:
        connection._forked = True
        connection.turn = connection.route.waiter.lock()


os.register_at_fork(after_in_parent=_after_fork_in_parent, after_in_child=_after_fork_in_child)
