"""Runs the client's coroutines on the calling thread, over links that never suspend."""

import threading
import time
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from harness_rpc.client.connection import Waiter
from harness_rpc.client.lane import LaneLink
from harness_rpc.client.link import Link

_R = TypeVar("_R")


def finish(coroutine: Coroutine[Any, Any, _R]) -> _R:
    try:
        coroutine.send(None)
    except StopIteration as done:
        result: _R = done.value
        return result
    raise AssertionError("a blocking link suspended")


class _Lock:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self.release = self._lock.release

    async def acquire(self) -> None:
        self._lock.acquire()

    __aenter__ = acquire

    async def __aexit__(self, *_: object) -> None:
        self.release()


def _grpc_link(address: str) -> Link:
    from harness_rpc.client.grpc_link import BlockingGrpcLink  # the lane needs no grpc

    return BlockingGrpcLink(address)


async def _sleep(seconds: float) -> None:
    time.sleep(seconds)


async def _in_place(function: Callable[[], Any]) -> Any:
    return function()


WAITER = Waiter(LaneLink, _grpc_link, _Lock, _sleep, _in_place)
