"""Makes a call from a gRPC or HTTP thread, which blocks while the worker's thread runs it."""

from collections.abc import Callable
from functools import partial
from queue import SimpleQueue

from google.protobuf.message import Message

from harness_rpc.errors import HarnessError
from harness_rpc.gate import WorkerLoop
from harness_rpc.server.encoding import EncodingSink
from harness_rpc.v1 import common_pb2
from harness_rpc.wire import failures
from harness_rpc.wire.rpcs import Rpc


class BlockingCaller(EncodingSink):
    """A `Caller` whose `call` queues a request for the worker's loop and waits for the result."""

    def __init__(
        self, loop: WorkerLoop, token: bytes, is_active: Callable[[], bool] = lambda: True
    ) -> None:
        """`is_active` tells whether the client still waits for its reply."""
        super().__init__()
        self._loop, self._token, self._is_active = loop, token, is_active
        self._results: SimpleQueue[common_pb2.Error | None] = SimpleQueue()

    def call(self, rpc: Rpc, request: Message, reply: Message) -> None:
        """Fills `reply`, or raises ErrorReply."""
        self.begin_call(rpc, request)
        self._loop.call_soon_threadsafe(partial(self._dispatch, rpc, request, reply))
        if (error := self._results.get()) is not None:
            raise failures.ErrorReply(error)
        self.encode_deferred()

    def send_reply(self, reply: Message) -> None:
        self._results.put(None)

    def send_error(self, error: common_pb2.Error) -> None:
        self._results.put(error)

    def cancel(self) -> None:
        self.send_error(failures.to_message(HarnessError("the call was cancelled")))

    def _dispatch(self, rpc: Rpc, request: Message, reply: Message) -> None:
        if self._is_active():
            self._loop.dispatch(self, rpc, self._token, request, reply)
        else:  # skip a queued call whose client has left: it would delay the others
            self.cancel()


def bearer_token(credentials: str) -> bytes:
    """The token in an authorization header."""
    scheme, _, rest = credentials.strip().partition(" ")
    return (rest.strip() if scheme.lower() == "bearer" else credentials).encode()
