"""The gRPC handlers. Each runs in a thread of gRPC's pool and hands its call to the owner."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from time import perf_counter
from typing import Any, NoReturn

import grpc
from google.protobuf.message import DecodeError

from harness_rpc.errors import BadRequest, HarnessError, LimitExceeded
from harness_rpc.gate import Owner
from harness_rpc.server.posting import PostingCaller, Refusal, bearer_token
from harness_rpc.v1 import common_pb2, worker_pb2
from harness_rpc.wire import failures
from harness_rpc.wire.rpcs import RPCS, Rpc, check_reply_size

# Watchers never take all the streams, so an agent that reconnects still gets one.
MAX_STREAMS, MAX_WATCHERS = 160, 128


class _Caller(PostingCaller):
    """One unary call or one stream."""

    def hang_up_with(self, context: grpc.ServicerContext) -> None:
        if not context.add_callback(self._hang_up):
            raise HarnessError("the call was cancelled")

    def _hang_up(self) -> None:
        self._owner.post(partial(self._owner.hang_up, self))
        self.cancel()


class GrpcCalls:
    """Messages come and go as bytes, so that a malformed one gets a typed error like any other."""

    def __init__(self, owner: Owner) -> None:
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
        with self._admit(rpc, context) as caller:
            request, reply = _parse(rpc, data), rpc.response()
            if rpc.name == "profile":
                return _serialise(self._owner.gate.identity)
            if rpc.name == "observe" and request.HasField("after_frame"):
                with self._watching(), self._lasting(caller, context):
                    caller.ask(rpc, request, reply)
            else:
                caller.ask(rpc, request, reply)
            return _serialise(reply)

    def _control(
        self, rpc: Rpc, requests: Iterator[bytes], context: grpc.ServicerContext
    ) -> Iterator[bytes]:
        with self._admit(rpc, context) as caller, ExitStack() as held:
            held.enter_context(self._lasting(caller, context))
            shown: tuple[str, int] | None = None  # the last frame that this stream waited for
            for data in requests:
                started = perf_counter()
                request, reply = _parse(rpc, data), worker_pb2.ControlResponse()
                if name := request.WhichOneof("call"):
                    watches = name == "observe" and request.observe.HasField("after_frame")
                    if watches and shown is None:
                        held.enter_context(self._watching())
                    elif watches and shown and shown[0] == request.observe.episode_id:
                        request.observe.after_frame = max(request.observe.after_frame, shown[1])
                    caller.ask(RPCS[name], getattr(request, name), getattr(reply, name))
                    if watches:
                        header = reply.observe.observation.header
                        shown = header.episode_id, header.frame
                    reply.worker_microseconds = int((perf_counter() - started) * 1e6)
                elif data:
                    raise BadRequest("a Control request must hold tick, ticks or observe")
                yield _serialise(reply)

    def _watch(self, rpc: Rpc, data: bytes, context: grpc.ServicerContext) -> Iterator[bytes]:
        with self._admit(rpc, context) as caller, self._watching(), self._lasting(caller, context):
            wanted = _parse(rpc, data)
            request = worker_pb2.ObserveRequest(episode_id=wanted.episode_id, images=wanted.images)
            while True:
                reply = worker_pb2.WatchResponse()
                caller.ask(RPCS["observe"], request, reply)
                # gRPC comes back for more only when the connection has taken this one.
                yield _serialise(reply)
                header = reply.observation.header
                if header.ending:
                    return
                request.episode_id, request.after_frame = header.episode_id, header.frame

    @contextmanager
    def _admit(self, rpc: Rpc, context: grpc.ServicerContext) -> Iterator[_Caller]:
        """Turns any error into a status. The token may have lapsed since `Admission` saw it."""
        token = token_in(context.invocation_metadata())
        try:
            self._owner.gate.authorise(rpc, token)
            yield _Caller(self._owner, token, context.is_active)
        except Refusal as refusal:
            abort(context, refusal.error)
        except HarnessError as error:
            abort(context, failures.to_message(error))

    @contextmanager
    def _lasting(self, caller: _Caller, context: grpc.ServicerContext) -> Iterator[None]:
        """Counts a call that holds its thread for long, so that short ones always find one."""
        with _one_of(self._streams, f"{MAX_STREAMS} open streams"):
            caller.hang_up_with(context)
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


def _parse(rpc: Rpc, data: bytes) -> Any:
    try:
        return rpc.request.FromString(data)
    except DecodeError:
        raise BadRequest(f"the {rpc.method} request is malformed") from None


def _serialise(reply: Any) -> bytes:
    data: bytes = reply.SerializeToString()
    check_reply_size(len(data))
    return data


def abort(context: grpc.ServicerContext, error: common_pb2.Error) -> NoReturn:
    context.set_trailing_metadata(((failures.ERROR_METADATA, error.SerializeToString()),))
    context.abort(grpc.StatusCode[failures.from_message(error).status], error.message)
