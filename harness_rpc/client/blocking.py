"""The blocking handles. They run the coroutines of the asyncio ones over links that never suspend,
so they need no event loop and work inside one, as in a notebook."""

from collections.abc import Callable, Coroutine, Iterator, Mapping
from functools import wraps
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self, TypeVar, Unpack

from harness_rpc.addresses import AddressLike
from harness_rpc.client.blocking_waiter import WAITER, finish
from harness_rpc.client.env import AsyncEnv
from harness_rpc.client.image_options import ImageOptions
from harness_rpc.client.opening import Transport, open_env, open_worker, start_worker
from harness_rpc.client.replies import View
from harness_rpc.client.spawning import Launch, LaunchOptions
from harness_rpc.client.worker import AsyncWorker

if TYPE_CHECKING:
    from harness_rpc.packages import Bench

_P = ParamSpec("_P")
_R = TypeVar("_R")


def _blocking(
    method: Callable[Concatenate[Any, _P], Coroutine[Any, Any, _R]],
) -> Callable[Concatenate[Any, _P], _R]:
    @wraps(method)
    def call(self: Any, /, *args: _P.args, **kwargs: _P.kwargs) -> _R:
        return finish(method(self._inner, *args, **kwargs))

    return call


class Env:
    """The agent's handle: observes and acts within one episode. Threads may share it."""

    def __init__(self, inner: AsyncEnv) -> None:
        self._inner = inner

    @property
    def instruction(self) -> str:
        return self._inner.instruction

    @property
    def episode_id(self) -> str:
        return self._inner.episode_id

    @property
    def step(self) -> int:
        """As of the latest reply, like `ended`."""
        return self._inner.step

    @property
    def ended(self) -> bool:
        return self._inner.ended

    @property
    def transport(self) -> str:
        return self._inner.transport

    def attachment(self) -> dict[str, str]:
        """The environment variables with which `attach` gives another process this episode."""
        return self._inner.attachment()

    profile = _blocking(AsyncEnv.profile)
    state = _blocking(AsyncEnv.state)
    observe = _blocking(AsyncEnv.observe)
    tick = _blocking(AsyncEnv.tick)
    ticks = _blocking(AsyncEnv.ticks)
    call = _blocking(AsyncEnv.call)
    windows = _blocking(AsyncEnv.windows)
    elements = _blocking(AsyncEnv.elements)
    page_text = _blocking(AsyncEnv.page_text)
    fk = _blocking(AsyncEnv.fk)
    ik = _blocking(AsyncEnv.ik)
    plan = _blocking(AsyncEnv.plan)

    def frames(self, **options: Unpack[ImageOptions]) -> Iterator[View]:
        """Gives the present frame, then each time the newest, until the episode is over."""
        views = self._inner.frames(**options)
        try:
            while True:
                yield finish(views.__anext__())
        except StopAsyncIteration:
            return
        finally:
            finish(views.aclose())


def _giving_env(
    method: Callable[Concatenate[Any, _P], Coroutine[Any, Any, AsyncEnv]],
) -> Callable[Concatenate[Any, _P], Env]:
    @wraps(method)
    def call(self: Any, /, *args: _P.args, **kwargs: _P.kwargs) -> Env:
        return Env(finish(method(self._inner, *args, **kwargs)))

    return call


class Worker:
    """The run's handle: resets and reads scores. Closing it stops a worker that it launched."""

    def __init__(self, inner: AsyncWorker) -> None:
        self._inner = inner

    @property
    def address(self) -> str:
        return self._inner.address

    @property
    def token(self) -> str:
        return self._inner.token

    @property
    def transport(self) -> str:
        return self._inner.transport

    @property
    def pid(self) -> int | None:
        return self._inner.pid

    profile = _blocking(AsyncWorker.profile)
    claim_outcome = _blocking(AsyncWorker.claim_outcome)
    outcome = _blocking(AsyncWorker.outcome)
    finish_record = _blocking(AsyncWorker.finish_record)
    snapshot = _blocking(AsyncWorker.snapshot)
    close = _blocking(AsyncWorker.close)
    reset = _giving_env(AsyncWorker.reset)
    restore = _giving_env(AsyncWorker.restore)
    join = _giving_env(AsyncWorker.join)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def launch(bench: "str | Bench | None" = None, **options: Unpack[LaunchOptions]) -> Worker:
    """Starts a bench's worker, or that of `factory="module:callable"`, in a process of its own."""
    return Worker(finish(start_worker(WAITER, Launch(bench, **options))))


def connect(
    address: AddressLike,
    token: str | None = None,
    *,
    transport: Transport = "auto",
    timeout: float | None = None,
) -> Worker:
    """Reaches a running worker by the line that it printed, or by `HOST:PORT[#FINGERPRINT]`.

    The token defaults to HARNESS_WORKER_TOKEN.
    """
    return Worker(finish(open_worker(WAITER, address, token, transport, timeout)))


def attach(variables: Mapping[str, str] | None = None, *, timeout: float | None = None) -> Env:
    """The handle of an agent in a process of its own, from the variables that the run set."""
    return Env(finish(open_env(WAITER, variables, timeout)))
