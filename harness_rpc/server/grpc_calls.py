"""The gRPC handlers. Each runs in a thread of gRPC's pool and hands its call to the owner."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from typing import Any, NoReturn

import grpc

from harness_rpc.errors import HarnessError, LimitExceeded
from harness_rpc.gate import WorkerLoop
from harness_rpc.server.control_stream import ControlStream
from harness_rpc.server.posting import PostingCaller, Refusal, bearer_token
from harness_rpc.v1 import common_pb2, worker_pb2
from harness_rpc.wire import failures
from harness_rpc.wire.rpcs import RPCS, Rpc, serialise_reply

# Watchers never take all the streams, so an agent that reconnects still gets one.
MAX_STREAMS, MAX_WATCHERS = 160, 128


class GrpcCalls:
    """Messages come and go as bytes, so that a malformed one gets a typed error like any other."""

    def __init__(self, owner: WorkerLoop) -> None:
        self._owner = owner
        self._streams = threading.Semaphore(MAX_STREAMS)
        self._watchers = threading.Semaphore(MAX_WATCHERS)

    def handler(self, rpc: Rpc) -> "grpc.RpcMethodHandler[bytes, bytes]":
        if rpc.name == "control":
            return grpc.stream_stream_rpc_method_handler(partial(self._control, rpc))
        if rpc.name == "watch":
            return grpc.unary_stream_rpc_method_handler(partial(self._watch, rpc))
        return grpc.unary_unary_rpc_method_handler(partial(self._unary, rpc))

    def _unary(self, rpc: Rpc, data: bytes, context: grpc.ServicerContext) -> bytes:
        with self._admit(rpc, context) as token:
            request, reply = rpc.parse(data), rpc.response()
            if rpc.name == "profile":
                return serialise_reply(self._owner.gate.identity)
            caller = PostingCaller(self._owner, token, context.is_active)
            if rpc.is_watching(request):
                with self._watching(), self._lasting(caller, context):
                    caller.ask(rpc, request, reply)
            else:
                caller.ask(rpc, request, reply)
            return serialise_reply(reply)

    def _control(self, rpc: Rpc, _: object, context: grpc.ServicerContext) -> Iterator[bytes]:
        with self._admit(rpc, context) as token, ExitStack() as held:
            stream = ControlStream(
                self._owner, token, context, lambda: held.enter_context(self._watching())
            )
            with self._lasting(stream, context):
                stream.run()
        return iter(())

    def _watch(self, rpc: Rpc, data: bytes, context: grpc.ServicerContext) -> Iterator[bytes]:
        with self._admit(rpc, context) as token, self._watching():
            wanted = rpc.parse(data)
            request = worker_pb2.ObserveRequest(episode_id=wanted.episode_id, images=wanted.images)
            caller = PostingCaller(self._owner, token, context.is_active)
            with self._lasting(caller, context):
                while True:
                    reply = worker_pb2.WatchResponse()
                    caller.ask(RPCS["observe"], request, reply)
                    # gRPC comes back for more only when the connection has taken this one.
                    yield serialise_reply(reply)
                    header = reply.observation.header
                    if header.ending:
                        return
                    request.episode_id, request.after_frame = header.episode_id, header.frame

    @contextmanager
    def _admit(self, rpc: Rpc, context: grpc.ServicerContext) -> Iterator[bytes]:
        """Turns any error into a status. The token may have lapsed since `Admission` saw it."""
        token = token_in(context.invocation_metadata())
        try:
            self._owner.gate.authorise(rpc, token)
            yield token
        except Refusal as refusal:
            abort(context, refusal.error)
        except HarnessError as error:
            abort(context, failures.to_message(error))

    @contextmanager
    def _lasting(
        self, caller: PostingCaller | ControlStream, context: grpc.ServicerContext
    ) -> Iterator[None]:
        """Counts a call that holds its thread for long, so that short ones always find one."""

        def hang_up() -> None:
            self._owner.post(partial(self._owner.hang_up, caller))
            caller.cancel()

        with _one_of(self._streams, f"{MAX_STREAMS} open streams"):
            if not context.add_callback(hang_up):
                raise HarnessError("the call was cancelled")
            yield

    def _watching(self) -> AbstractContextManager[None]:
        return _one_of(self._watchers, f"{MAX_WATCHERS} watchers")


def token_in(metadata: Any) -> bytes:
    return bearer_token(str(dict(metadata).get("authorization", "")))


@contextmanager
def _one_of(places: threading.Semaphore, limit: str) -> Iterator[None]:
    if not places.acquire(blocking=False):
        raise LimitExceeded(f"this worker already has {limit}, its limit")
    try:
        yield
    finally:
        places.release()


def abort(context: grpc.ServicerContext, error: common_pb2.Error) -> NoReturn:
    context.set_trailing_metadata(((failures.ERROR_METADATA, error.SerializeToString()),))
    context.abort(grpc.StatusCode[failures.from_message(error).status], error.message)
