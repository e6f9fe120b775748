"""Accepts or rejects a gRPC call by its headers alone.

grpcio gives each call a thread and then waits for its request. A client without a token could
never send one, and with a few hundred such calls would take every thread.
"""

import threading
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import grpc

from harness_rpc.errors import BadRequest, HarnessError, LimitExceeded
from harness_rpc.gate import Gate
from harness_rpc.server.grpc_calls import abort, token_from_metadata
from harness_rpc.wire import failures
from harness_rpc.wire.rpcs import RPCS

# The limit on concurrent calls to health and reflection, which need no token.
MAX_OPEN_CALLS = 16

_BY_PATH = {rpc.path: rpc for rpc in RPCS.values()}


class AdmissionInterceptor(grpc.ServerInterceptor):
    """Checks the token of our RPCs, and limits the number of all other calls."""

    gate: Gate

    def __init__(self) -> None:
        self._open_calls = threading.Semaphore(MAX_OPEN_CALLS)

    def intercept_service(
        self, continuation: Callable[[Any], Any], details: grpc.HandlerCallDetails
    ) -> Any:
        if rpc := _BY_PATH.get(details.method):
            try:
                self.gate.authorise(rpc, token_from_metadata(details.invocation_metadata))
            except HarnessError as error:
                message = failures.to_message(error)
                return grpc.stream_unary_rpc_method_handler(lambda _, call: abort(call, message))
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
        if not self._open_calls.acquire(blocking=False):
            busy = LimitExceeded(f"health and reflection already have {MAX_OPEN_CALLS} open calls")
            abort(call, failures.to_message(busy))
        try:
            if handler.stream_stream:
                yield from handler.stream_stream(requests, call)
            elif (request := next(requests, None)) is None:
                abort(call, failures.to_message(BadRequest("the call has no request")))
            elif handler.unary_stream:
                yield from handler.unary_stream(request, call)
            else:
                yield handler.unary_unary(request, call)
        finally:
            self._open_calls.release()
