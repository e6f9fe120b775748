"""A call from a transport's own thread, which waits while the owner runs it."""

from collections.abc import Callable
from functools import partial
from queue import SimpleQueue
from typing import Any

from harness_rpc.errors import HarnessError
from harness_rpc.gate import WorkerLoop
from harness_rpc.server.encoding import Encoding
from harness_rpc.v1 import common_pb2
from harness_rpc.wire import failures
from harness_rpc.wire.rpcs import Rpc


class Refusal(Exception):
    def __init__(self, error: common_pb2.Error) -> None:
        self.error = error


class PostingCaller(Encoding):
    def __init__(
        self, owner: WorkerLoop, token: bytes, waits: Callable[[], bool] = lambda: True
    ) -> None:
        """`waits` tells whether the client still wants its reply."""
        super().__init__()
        self._owner, self._token, self._waits = owner, token, waits
        self._results: SimpleQueue[common_pb2.Error | None] = SimpleQueue()

    def answer(self, reply: Any) -> None:
        self._results.put(None)

    def refuse(self, error: common_pb2.Error) -> None:
        self._results.put(error)

    def ask(self, rpc: Rpc, request: Any, reply: Any) -> None:
        self.begin(rpc, request)
        self._owner.post(partial(self._dispatch, rpc, request, reply))
        if (error := self._results.get()) is not None:
            raise Refusal(error)
        self.finish()

    def cancel(self) -> None:
        self.refuse(failures.to_message(HarnessError("the call was cancelled")))

    def _dispatch(self, rpc: Rpc, request: Any, reply: Any) -> None:
        if self._waits():
            self._owner.dispatch(self, rpc, self._token, request, reply)
        else:  # or calls that nobody waits for would pile up before those that somebody does
            self.cancel()


def bearer_token(credentials: str) -> bytes:
    """The token in an authorization header."""
    scheme, _, rest = credentials.strip().partition(" ")
    return (rest.strip() if scheme.lower() == "bearer" else credentials).encode()
