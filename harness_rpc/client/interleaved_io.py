"""The I/O of vector environments: one thread sends to all workers before it waits for any.

Each transport here suspends once before it blocks, so `run_all` needs no event loop.
"""

import socket
import types
from collections.abc import Callable, Coroutine, Generator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import replace
from typing import Any, TypeVar

from harness_rpc.client.blocking_io import BLOCKING_IO, run_sync
from harness_rpc.client.lane_transport import LaneTransport
from harness_rpc.frames.cores import usable_cores
from harness_rpc.wire.rpcs import Request, Response, Rpc

_R = TypeVar("_R")
_CORES = usable_cores()


def run_all(calls: Sequence[Coroutine[Any, Any, _R]]) -> list[_R]:
    """Like `asyncio.gather`. If a call fails, the others finish before its error is raised."""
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
            # Replies tend to come in the order of the requests. Wait first for the one that frees a
            # core, so as to sleep only once, and read the earlier ones while the last are at work.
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
def _yield_to_others() -> Generator[None, None, None]:
    yield


class _InterleavedLane(LaneTransport):
    spins = False  # busy-waiting would take a core from the workers

    async def _wait_ready(
        self, peer: socket.socket, deadline: float, writing: bool = False
    ) -> None:
        await _yield_to_others()
        await super()._wait_ready(peer, deadline, writing)


class _InterleavedGrpc:
    """The blocking gRPC transport, on a thread of its own."""

    def __init__(self, address: str) -> None:
        self._transport = BLOCKING_IO.grpc(address)
        self._thread = ThreadPoolExecutor(1, "harness-call")
        self.decode, self.close = self._transport.decode, self._transport.close

    async def call(
        self, rpc: Rpc[Request, Response], request: Request, token: str, timeout: float | None
    ) -> Response:
        call = self._transport.call(rpc, request, token, timeout)
        return await _run_on(self._thread, lambda: run_sync(call))


async def _run_on(thread: Executor, function: Callable[[], _R]) -> _R:
    future = thread.submit(function)
    await _yield_to_others()
    return future.result()


async def _to_thread(function: Callable[[], Any]) -> Any:
    thread = ThreadPoolExecutor(1, "harness-call")
    try:
        return await _run_on(thread, function)
    finally:
        thread.shutdown(wait=False)


INTERLEAVED_IO = replace(
    BLOCKING_IO, lane=_InterleavedLane, grpc=_InterleavedGrpc, to_thread=_to_thread
)
