"""`launch`, `connect` and `attach` for asyncio. The handles have the same calls, with `await`."""

import asyncio
from collections.abc import Coroutine, Generator, Mapping
from typing import TYPE_CHECKING, Any, Unpack

from harness_rpc.addresses import AddressLike
from harness_rpc.client.async_links import AsyncGrpcLink, AsyncLaneLink
from harness_rpc.client.connection import Waiter
from harness_rpc.client.env import AsyncEnv as Env
from harness_rpc.client.opening import Transport, open_env, open_worker, start_worker
from harness_rpc.client.spawning import Launch, LaunchOptions
from harness_rpc.client.worker import AsyncWorker as Worker

if TYPE_CHECKING:
    from harness_rpc.packages import Bench

__all__ = ["Env", "Worker", "attach", "connect", "launch"]

_WAITER = Waiter(AsyncLaneLink, AsyncGrpcLink, asyncio.Lock, asyncio.sleep, asyncio.to_thread)


class _Opening:
    """A worker on its way: `await` it, or enter it with `async with`."""

    def __init__(self, opening: Coroutine[Any, Any, Worker]) -> None:
        self._opening = opening

    def __await__(self) -> Generator[Any, None, Worker]:
        return self._opening.__await__()

    async def __aenter__(self) -> Worker:
        self._worker = await self._opening
        return self._worker

    async def __aexit__(self, *_: object) -> None:
        await self._worker.close()


def launch(bench: "str | Bench | None" = None, **options: Unpack[LaunchOptions]) -> _Opening:
    """Starts a bench's worker, or that of `factory="module:callable"`, in a process of its own."""
    return _Opening(start_worker(_WAITER, Launch(bench, **options)))


def connect(
    address: AddressLike,
    token: str | None = None,
    *,
    transport: Transport = "auto",
    timeout: float | None = None,
) -> _Opening:
    """Reaches a running worker by the line that it printed, or by `HOST:PORT[#FINGERPRINT]`.

    The token defaults to HARNESS_WORKER_TOKEN.
    """
    return _Opening(open_worker(_WAITER, address, token, transport, timeout))


async def attach(
    variables: Mapping[str, str] | None = None, *, timeout: float | None = None
) -> Env:
    """The handle of an agent in a process of its own, from the variables that the run set."""
    return await open_env(_WAITER, variables, timeout)
