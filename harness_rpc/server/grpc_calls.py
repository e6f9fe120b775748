"""The gRPC handlers. Each runs in a thread of gRPC's pool and queues its call for the worker."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from typing import Any, NoReturn

import grpc

from harness_rpc.errors import HarnessError, LimitExceeded
from harness_rpc.gate import WorkerLoop
from harness_rpc.server.blocking_caller import BlockingCaller, CallFailed, bearer_token
from harness_rpc.server.control_stream import ControlStream
from harness_rpc.v1 import common_pb2, worker_pb2
from harness_rpc.wire import failures
from harness_rpc.wire.rpcs import RPCS, Rpc, serialise_reply

# Watchers never take all the streams, so an agent that reconnects still gets one.
MAX_STREAMS, MAX_WATCHERS = 160, 128


class GrpcCalls:
    """Makes each RPC's handler. They take bytes, so that a malformed request gets our own error."""

    def __init__(self, loop: WorkerLoop) -> None:
        self._loop = loop
        self._streams = threading.Semaphore(MAX_STREAMS)
        self._watchers = threading.Semaphore(MAX_WATCHERS)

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
                with self._watcher_permit(), self._long_lived(caller, context):
                    caller.call(rpc, request, reply)
            else:
                caller.call(rpc, request, reply)
            return serialise_reply(reply)

    def _control(self, rpc: Rpc, _: object, context: grpc.ServicerContext) -> Iterator[bytes]:
        with self._authorised(rpc, context) as token, ExitStack() as permits:
            stream = ControlStream(
                self._loop, token, context, lambda: permits.enter_context(self._watcher_permit())
            )
            with self._long_lived(stream, context):
                stream.run()
        return iter(())

    def _watch(self, rpc: Rpc, data: bytes, context: grpc.ServicerContext) -> Iterator[bytes]:
        with self._authorised(rpc, context) as token, self._watcher_permit():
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
        token = token_from_metadata(context.invocation_metadata())
        try:
            self._loop.gate.authorise(rpc, token)
            yield token
        except CallFailed as failure:
            abort(context, failure.error)
        except HarnessError as error:
            abort(context, failures.to_message(error))

    @contextmanager
    def _long_lived(
        self, caller: BlockingCaller | ControlStream, context: grpc.ServicerContext
    ) -> Iterator[None]:
        """Limits the calls that hold a thread for long, so that short ones always get one."""

        def on_done() -> None:
            self._loop.call_soon_threadsafe(partial(self._loop.disconnect, caller))
            caller.cancel()

        with _permit(self._streams, f"{MAX_STREAMS} open streams"):
            if not context.add_callback(on_done):
                raise HarnessError("the call was cancelled")
            yield

    def _watcher_permit(self) -> AbstractContextManager[None]:
        return _permit(self._watchers, f"{MAX_WATCHERS} watchers")


def token_from_metadata(metadata: Any) -> bytes:
    return bearer_token(str(dict(metadata).get("authorization", "")))


@contextmanager
def _permit(permits: threading.Semaphore, limit: str) -> Iterator[None]:
    if not permits.acquire(blocking=False):
        raise LimitExceeded(f"this worker already has {limit}, its limit")
    try:
        yield
    finally:
        permits.release()


def abort(context: grpc.ServicerContext, error: common_pb2.Error) -> NoReturn:
    context.set_trailing_metadata(((failures.ERROR_METADATA, error.SerializeToString()),))
    context.abort(grpc.StatusCode[failures.from_message(error).status], error.message)
