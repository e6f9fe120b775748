"""The I/O of the blocking client: its coroutines block the calling thread and never suspend."""

import threading
import time
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from harness_rpc.client.connection import IoBackend, Transport
from harness_rpc.client.lane_transport import LaneTransport
from harness_rpc.client.waiting import Waiter

_R = TypeVar("_R")


def run_sync(coroutine: Coroutine[Any, Any, _R]) -> _R:
    """Returns the result of a coroutine that never suspends, without an event loop."""
    try:
        coroutine.send(None)
    except StopIteration as done:
        result: _R = done.value
        return result
    raise AssertionError("a blocking transport suspended")


class _ThreadLock:
    """A `threading.Lock` with the interface of `asyncio.Lock`."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self.release = self._lock.release

    async def acquire(self) -> None:
        self._lock.acquire()

    __aenter__ = acquire

    async def __aexit__(self, *_: object) -> None:
        self.release()


def _grpc_transport(address: str) -> Transport:
    from harness_rpc.client.grpc_transport import GrpcTransport  # slow to import

    return GrpcTransport(address, Waiter, _call_directly)


async def _sleep(seconds: float) -> None:
    time.sleep(seconds)


async def _call_directly(function: Callable[[], Any]) -> Any:
    return function()


BLOCKING_IO = IoBackend(LaneTransport, _grpc_transport, _ThreadLock, _sleep, _call_directly)
