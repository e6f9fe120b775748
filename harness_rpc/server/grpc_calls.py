"""The gRPC handlers. Each runs in a thread of gRPC's pool and queues its call for the worker."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, NoReturn

import grpc

from harness_rpc.errors import BadRequest, HarnessError, LimitExceeded
from harness_rpc.gate import Gate, WorkerLoop
from harness_rpc.server.blocking_caller import BlockingCaller, bearer_token
from harness_rpc.server.control_stream import ControlStream
from harness_rpc.v1 import common_pb2, worker_pb2
from harness_rpc.wire import failures
from harness_rpc.wire.rpcs import RPCS, Rpc, serialise_reply

# Watchers never take all the streams, so an agent that reconnects still gets one.
MAX_STREAMS, MAX_WATCHERS = 160, 128
# The limit on concurrent calls to health and reflection, which need no token.
MAX_OPEN_CALLS = 16

_BY_PATH = {rpc.path: rpc for rpc in RPCS.values()}


class _Limit:
    """Allows `count` `with` blocks at a time, and raises LimitExceeded for a further one."""

    def __init__(self, count: int, what: str) -> None:
        self._permits, self._limit = threading.Semaphore(count), f"{count} {what}"

    def __enter__(self) -> None:
        if not self._permits.acquire(blocking=False):
            raise LimitExceeded(f"this worker already has {self._limit}, its limit")

    def __exit__(self, *_: object) -> None:
        self._permits.release()


class AdmissionInterceptor(grpc.ServerInterceptor):
    """Checks the token of our RPCs, and limits the number of all other calls.

    It needs only the headers. grpcio gives each call a thread and then waits for its request, so a
    few hundred calls that have no token and never send one would otherwise take every thread.
    """

    gate: Gate

    def __init__(self) -> None:
        self._open_calls = _Limit(MAX_OPEN_CALLS, "open calls to health and reflection")

    def intercept_service(
        self, continuation: Callable[[Any], Any], details: grpc.HandlerCallDetails
    ) -> Any:
        if rpc := _BY_PATH.get(details.method):
            try:
                self.gate.authorise(rpc, _token_from_metadata(details.invocation_metadata))
            except HarnessError as error:
                message = failures.to_message(error)
                return grpc.stream_unary_rpc_method_handler(lambda _, call: _abort(call, message))
            return continuation(details)
        handler = continuation(details)
        return handler and grpc.stream_stream_rpc_method_handler(
            partial(self._run_limited, handler),
            handler.request_deserializer,
            handler.response_serializer,
        )

    def _run_limited(
        self, handler: Any, requests: Iterator[Any], call: grpc.ServicerContext
    ) -> Iterator[Any]:
        with _errors_as_status(call), self._open_calls:
            if handler.stream_stream:
                yield from handler.stream_stream(requests, call)
            elif (request := next(requests, None)) is None:
                raise BadRequest("the call has no request")
            elif handler.unary_stream:
                yield from handler.unary_stream(request, call)
            else:
                yield handler.unary_unary(request, call)


class GrpcCalls:
    """Makes each RPC's handler. They take bytes, so that a malformed request gets our own error."""

    def __init__(self, loop: WorkerLoop) -> None:
        self._loop = loop
        self._streams = _Limit(MAX_STREAMS, "open streams")
        self._watchers = _Limit(MAX_WATCHERS, "watchers")

    def handler(self, rpc: Rpc) -> "grpc.RpcMethodHandler[bytes, bytes]":
        if rpc.name == "control":
            return grpc.stream_stream_rpc_method_handler(partial(self._control, rpc))
        if rpc.name == "watch":
            return grpc.unary_stream_rpc_method_handler(partial(self._watch, rpc))
        return grpc.unary_unary_rpc_method_handler(partial(self._unary, rpc))

    def _unary(self, rpc: Rpc, data: bytes, context: grpc.ServicerContext) -> bytes:
        with self._authorised(rpc, context) as token:
            request, reply = rpc.parse(data), rpc.response()
            if rpc.name == "profile":
                return serialise_reply(self._loop.gate.profile_reply)
            caller = BlockingCaller(self._loop, token, context.is_active)
            if rpc.is_watching(request):
                with self._watchers, self._long_lived(caller, context):
                    caller.call(rpc, request, reply)
            else:
                caller.call(rpc, request, reply)
            return serialise_reply(reply)

    def _control(self, rpc: Rpc, _: object, context: grpc.ServicerContext) -> Iterator[bytes]:
        with self._authorised(rpc, context) as token, ExitStack() as permits:
            count_as_watcher = partial(permits.enter_context, self._watchers)
            stream = ControlStream(self._loop, token, context, count_as_watcher)
            with self._long_lived(stream, context):
                stream.run()
        return iter(())

    def _watch(self, rpc: Rpc, data: bytes, context: grpc.ServicerContext) -> Iterator[bytes]:
        with self._authorised(rpc, context) as token, self._watchers:
            watch = rpc.parse(data)
            request = worker_pb2.ObserveRequest(episode_id=watch.episode_id, images=watch.images)
            caller = BlockingCaller(self._loop, token, context.is_active)
            with self._long_lived(caller, context):
                while True:
                    reply = worker_pb2.WatchResponse()
                    caller.call(RPCS["observe"], request, reply)
                    # gRPC resumes us only once this is sent, so a slow client skips frames.
                    yield serialise_reply(reply)
                    header = reply.observation.header
                    if header.ending:
                        return
                    request.episode_id, request.after_frame = header.episode_id, header.frame

    @contextmanager
    def _authorised(self, rpc: Rpc, context: grpc.ServicerContext) -> Iterator[bytes]:
        """Turns any error into a status. Checks the token again, as the episode may be over."""
        token = _token_from_metadata(context.invocation_metadata())
        with _errors_as_status(context):
            self._loop.gate.authorise(rpc, token)
            yield token

    @contextmanager
    def _long_lived(
        self, caller: BlockingCaller | ControlStream, context: grpc.ServicerContext
    ) -> Iterator[None]:
        """Limits the calls that hold a thread for long, so that short ones always get one."""

        def on_done() -> None:
            self._loop.call_soon_threadsafe(partial(self._loop.disconnect, caller))
            caller.cancel()

        with self._streams:
            if not context.add_callback(on_done):
                raise HarnessError("the call was cancelled")
            yield


def _token_from_metadata(metadata: Any) -> bytes:
    return bearer_token(str(dict(metadata).get("authorization", "")))


@contextmanager
def _errors_as_status(context: grpc.ServicerContext) -> Iterator[None]:
    try:
        yield
    except failures.ErrorReply as reply:
        _abort(context, reply.error)
    except HarnessError as error:
        _abort(context, failures.to_message(error))


def _abort(context: grpc.ServicerContext, error: common_pb2.Error) -> NoReturn:
    context.set_trailing_metadata(((failures.ERROR_METADATA, error.SerializeToString()),))
    context.abort(grpc.StatusCode[failures.from_message(error).status], error.message)
