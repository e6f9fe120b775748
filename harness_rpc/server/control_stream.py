"""One `Control` stream: the gRPC transport of ticks."""

from collections.abc import Callable
from functools import partial
from queue import SimpleQueue
from time import perf_counter

import grpc
from google.protobuf.message import Message

from harness_rpc.errors import BadRequest, HarnessError, LimitExceeded
from harness_rpc.gate import WorkerLoop
from harness_rpc.server.direct_stream import DirectStream
from harness_rpc.server.encoding import EncodingSink
from harness_rpc.v1 import common_pb2, image_pb2, worker_pb2
from harness_rpc.wire import failures
from harness_rpc.wire.rpcs import RPCS, serialise_reply

_CONTROL = RPCS["control"]


class ControlStream(EncodingSink):
    """A `Caller` whose requests go straight to the worker's thread, which also sends the replies.

    The stream's own gRPC thread stays in `run`. It only encodes a watcher's frames, counts the
    stream as a watcher, and ends it.
    """

    def __init__(
        self,
        loop: WorkerLoop,
        token: bytes,
        context: grpc.ServicerContext,
        count_as_watcher: Callable[[], object],
    ) -> None:
        super().__init__()
        self._loop, self._token, self._context = loop, token, context
        self._stream = DirectStream(context)
        self._part_sender = partial(_send_part, self._stream)
        self._count_as_watcher = count_as_watcher
        # For the stream's own thread: a job to run, an error to end with, or None to end.
        self._jobs: SimpleQueue[Callable[[], None] | failures.ErrorReply | None] = SimpleQueue()
        self._last_watched: tuple[str, int] | None = None  # the episode id and the frame
        self._error_in_reply = False
        self._reply = worker_pb2.ControlResponse()
        self._start_time = 0.0

    def run(self) -> None:
        """Returns at the stream's end. Raises the error that ends it."""
        self._context.send_initial_metadata(())
        self._send(None)
        while job := self._jobs.get():
            if isinstance(job, failures.ErrorReply):
                raise job
            job()

    def cancel(self) -> None:
        self._jobs.put(None)

    def send_reply(self, reply: Message) -> None:
        """`reply` is a field of `self._reply`, which is what the stream sends."""
        if self.watching:
            header = self._reply.observe.observation.header
            self._last_watched = header.episode_id, header.frame
            self._jobs.put(self._encode_and_send)
        else:
            self._encode_and_send()

    def send_error(self, error: common_pb2.Error) -> None:
        if self._error_in_reply:
            self.reset_encoder()
            self._send(worker_pb2.ControlResponse(error=error).SerializeToString())
        else:
            self._jobs.put(failures.ErrorReply(error))

    def _on_received(self, data: bytes | None) -> None:
        if data is None:
            self.cancel()
        elif not data:  # an empty request is a ping
            self._send(b"")
        else:
            self._start_time = perf_counter()
            self._loop.call_soon_threadsafe(partial(self._handle_request, data))

    def _handle_request(self, data: bytes) -> None:
        self._error_in_reply = False
        try:
            message: worker_pb2.ControlRequest = _CONTROL.parse(data)
            self._error_in_reply = message.error_in_reply
            self.send_part = self._part_sender if message.image_parts else None
            if not (name := message.WhichOneof("call")):
                raise BadRequest("a Control request must hold tick, ticks, observe or step_batch")
        except HarnessError as error:
            self.send_error(failures.to_message(error))
            return
        request: Message = getattr(message, name)
        if not RPCS[name].is_watching(request):
            self._dispatch(name, request)
        elif self._last_watched is None:
            self._jobs.put(partial(self._start_watching, message.observe))
        else:
            observe, (episode_id, frame) = message.observe, self._last_watched
            if observe.episode_id == episode_id:  # a prefetching client can't know `frame` yet
                observe.after_frame = max(observe.after_frame, frame)
            self._dispatch(name, observe)

    def _start_watching(self, request: worker_pb2.ObserveRequest) -> None:
        self._count_as_watcher()
        self._last_watched = ("", 0)
        self._loop.call_soon_threadsafe(partial(self._dispatch, "observe", request))

    def _dispatch(self, name: str, request: Message) -> None:
        # Skip a queued call whose client has left: it would delay the others.
        if self._context.is_active():
            rpc, self._reply = RPCS[name], worker_pb2.ControlResponse()
            self.begin_call(rpc, request)
            self._loop.dispatch(self, rpc, self._token, request, getattr(self._reply, name))

    def _encode_and_send(self) -> None:
        self.encode_deferred()
        self._reply.worker_microseconds = int((perf_counter() - self._start_time) * 1e6)
        try:
            data = serialise_reply(self._reply)
        except LimitExceeded as error:
            self.send_error(failures.to_message(error))
        else:
            self._send(data)

    def _send(self, reply: bytes | None) -> None:
        if self._context.is_active():
            self._stream.send(reply, self._on_received)


def _send_part(stream: DirectStream, image: image_pb2.Image) -> None:
    stream.send(worker_pb2.ControlResponse(image_part=image).SerializeToString(), None)
