"""One `Control` stream. Its requests go straight to the owner thread, which sends the replies."""

from collections.abc import Callable
from functools import partial
from queue import SimpleQueue
from time import perf_counter
from typing import Any

import grpc

from harness_rpc.errors import BadRequest, HarnessError, LimitExceeded
from harness_rpc.gate import WorkerLoop
from harness_rpc.server.direct_stream import exchange
from harness_rpc.server.encoding import Encoding
from harness_rpc.server.posting import Refusal
from harness_rpc.v1 import common_pb2, worker_pb2
from harness_rpc.wire import failures
from harness_rpc.wire.rpcs import RPCS, serialise_reply

_CONTROL = RPCS["control"]


class ControlStream(Encoding):
    """The call's own thread does only what the owner must not wait for, and ends the stream."""

    def __init__(
        self,
        owner: WorkerLoop,
        token: bytes,
        context: grpc.ServicerContext,
        count_watcher: Callable[[], object],
    ) -> None:
        super().__init__()
        self._owner, self._token, self._context = owner, token, context
        self._count_watcher = count_watcher
        self._chores: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._shown: tuple[str, int] | None = None  # the last frame that this stream waited for
        self._survives_errors = False
        self._reply = worker_pb2.ControlResponse()
        self._started = 0.0

    def run(self) -> None:
        """Returns at the stream's end. Raises the error that ends it."""
        self._context.send_initial_metadata(())
        self._send(None)
        while chore := self._chores.get():
            chore()

    def cancel(self) -> None:
        self._chores.put(None)

    def answer(self, reply: Any) -> None:
        if self.watching:
            self._shown = reply.observation.header.episode_id, reply.observation.header.frame
            self._chores.put(self._finish_reply)
        else:
            self._finish_reply()

    def refuse(self, error: common_pb2.Error) -> None:
        if self._survives_errors:
            self.start_over()
            self._send(worker_pb2.ControlResponse(error=error).SerializeToString())
        else:
            self._chores.put(partial(_raise, Refusal(error)))

    def _received(self, data: bytes | None) -> None:
        if data is None:
            self.cancel()
        elif not data:
            self._send(b"")
        else:
            self._started = perf_counter()
            self._owner.post(partial(self._take, data))

    def _take(self, data: bytes) -> None:
        self._survives_errors = False
        try:
            message = _CONTROL.parse(data)
            self._survives_errors = message.error_in_reply
            if not (name := message.WhichOneof("call")):
                raise BadRequest("a Control request must hold tick, ticks or observe")
        except HarnessError as error:
            self.refuse(failures.to_message(error))
            return
        request = getattr(message, name)
        if not RPCS[name].is_watching(request):
            self._dispatch(name, request)
        elif self._shown is None:
            self._chores.put(partial(self._begin_to_watch, request))
        else:
            if self._shown[0] == request.episode_id:
                request.after_frame = max(request.after_frame, self._shown[1])
            self._dispatch(name, request)

    def _begin_to_watch(self, request: worker_pb2.ObserveRequest) -> None:
        self._count_watcher()
        self._shown = ("", 0)
        self._owner.post(partial(self._dispatch, "observe", request))

    def _dispatch(self, name: str, request: Any) -> None:
        # Calls that nobody waits for would pile up before those that somebody does.
        if self._context.is_active():
            self._reply = worker_pb2.ControlResponse()
            self.begin(RPCS[name], request)
            self._owner.dispatch(self, RPCS[name], self._token, request, getattr(self._reply, name))

    def _finish_reply(self) -> None:
        self.finish()
        self._reply.worker_microseconds = int((perf_counter() - self._started) * 1e6)
        try:
            data = serialise_reply(self._reply)
        except LimitExceeded as error:
            self.refuse(failures.to_message(error))
        else:
            self._send(data)

    def _send(self, reply: bytes | None) -> None:
        if self._context.is_active():
            exchange(self._context, reply, self._received)


def _raise(error: Exception) -> None:
    raise error
