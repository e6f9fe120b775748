"""`launch`, `connect` and `attach` for asyncio. The handles have the same calls, with `await`."""

import asyncio
from collections.abc import Coroutine, Generator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness_rpc.addresses import AddressLike
from harness_rpc.client.async_transports import AsyncLaneTransport, async_grpc_transport
from harness_rpc.client.connection import IoBackend
from harness_rpc.client.env import AsyncEnv as Env
from harness_rpc.client.opening import open_env, open_worker, start_worker
from harness_rpc.client.spawning import Launch, TransportChoice
from harness_rpc.client.worker import AsyncWorker as Worker

if TYPE_CHECKING:
    from harness_rpc.packages import Bench

__all__ = ["Env", "Worker", "attach", "connect", "launch"]

_ASYNC_IO = IoBackend(
    AsyncLaneTransport, async_grpc_transport, asyncio.Lock, asyncio.sleep, asyncio.to_thread
)


class PendingWorker:
    """Gives a `Worker` to `await`, or to `async with`, which also closes it."""

    def __init__(self, coroutine: Coroutine[Any, Any, Worker]) -> None:
        self._coroutine = coroutine

    def __await__(self) -> Generator[Any, None, Worker]:
        return self._coroutine.__await__()

    async def __aenter__(self) -> Worker:
        self._worker = await self._coroutine
        return self._worker

    async def __aexit__(self, *_: object) -> None:
        await self._worker.close()


def launch(
    bench: "str | Bench | None" = None,
    *,
    factory: str | None = None,
    options: Mapping[str, Any] | None = None,
    embodiment: str | Path | None = None,
    transport: TransportChoice = "auto",
    env: Mapping[str, str] | None = None,
    log: Path | None = None,
    start_timeout: float = 120,
    timeout: float | None = None,
) -> PendingWorker:
    """Starts a worker in a new process, with the arguments and errors of `harness_rpc.launch`.

    Returns:
        An object that gives the run's handle to `await` or to `async with`.
    """
    spec = Launch(bench, factory, options, embodiment, transport, env, log, start_timeout, timeout)
    return PendingWorker(start_worker(_ASYNC_IO, spec))


def connect(
    address: AddressLike,
    token: str | None = None,
    *,
    transport: TransportChoice = "auto",
    timeout: float | None = None,
) -> PendingWorker:
    """Connects to a running worker, with the arguments and errors of `harness_rpc.connect`.

    Returns:
        An object that gives the run's handle to `await` or to `async with`.
    """
    return PendingWorker(open_worker(_ASYNC_IO, address, token, transport, timeout))


async def attach(
    variables: Mapping[str, str] | None = None, *, timeout: float | None = None
) -> Env:
    """Joins a run's episode, with the arguments and errors of `harness_rpc.attach`.

    Returns:
        The agent's handle.
    """
    return await open_env(_ASYNC_IO, variables, timeout)
