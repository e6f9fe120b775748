"""Drives calls to many workers from one thread: all are sent before any reply is waited for.

A link here suspends once before it blocks, which is all the scheduling that this needs.
"""

import socket
import types
from collections.abc import Callable, Coroutine, Generator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import replace
from typing import Any, TypeVar

from harness_rpc.client import blocking_waiter
from harness_rpc.client.lane import LaneLink
from harness_rpc.frames.cores import usable_cores
from harness_rpc.wire.rpcs import Rpc

_R = TypeVar("_R")
_CORES = usable_cores()


def finish_all(calls: Sequence[Coroutine[Any, Any, _R]]) -> list[_R]:
    """Runs each to its end, also if another raises; then raises one of the errors, if any."""
    results: list[Any] = [None] * len(calls)
    errors: list[Exception] = []
    waiting = list(enumerate(calls))
    try:
        while waiting:
            running, waiting = waiting, []
            for entry in running:
                try:
                    entry[1].send(None)
                except StopIteration as done:
                    results[entry[0]] = done.value
                except Exception as error:
                    errors.append(error)
                else:
                    waiting.append(entry)
            # They tend to answer in the order asked. So sleep once, until a core falls free, and
            # read the earlier replies on it while the last ones are at work.
            if (earlier := len(waiting) - _CORES + 1) > 1:
                waiting[:earlier] = waiting[earlier - 1 :: -1]
    except BaseException:
        for call in calls:
            call.close()
        raise
    if errors:
        raise errors[0]
    return results


@types.coroutine
def _let_others_send() -> Generator[None, None, None]:
    yield


class _LaneLink(LaneLink):
    spins = False  # the workers need the cores

    async def _ready(self, peer: socket.socket, deadline: float, writing: bool = False) -> None:
        await _let_others_send()
        await super()._ready(peer, deadline, writing)


class _GrpcLink:
    """The blocking link, on a thread of its own."""

    def __init__(self, *target: Any) -> None:
        self._link = blocking_waiter.WAITER.grpc(*target)
        self._thread = ThreadPoolExecutor(1, "harness-call")
        self.decode, self.close = self._link.decode, self._link.close

    async def call(self, rpc: Rpc, request: Any, token: str, timeout: float | None) -> Any:
        call = self._link.call(rpc, request, token, timeout)
        return await _on(self._thread, lambda: blocking_waiter.finish(call))


async def _on(thread: Executor, function: Callable[[], _R]) -> _R:
    future = thread.submit(function)
    await _let_others_send()
    return future.result()


async def _on_a_new_thread(function: Callable[[], Any]) -> Any:
    thread = ThreadPoolExecutor(1, "harness-call")
    try:
        return await _on(thread, function)
    finally:
        thread.shutdown(wait=False)


WAITER = replace(blocking_waiter.WAITER, lane=_LaneLink, grpc=_GrpcLink, off_loop=_on_a_new_thread)
