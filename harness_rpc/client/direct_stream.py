"""A bidirectional gRPC stream that sends and receives on the calling thread.

grpcio's own stream passes each message through two more threads, which is two fifths of its round
trip. This uses grpcio's Cython layer directly, as its own blocking unary calls do.
"""

import os
import threading
from importlib import import_module
from typing import Any

import grpc

_core: Any = import_module("grpc._cython.cygrpc")
_CODES = {code.value[0]: code for code in grpc.StatusCode}


class StreamEnded(grpc.RpcError):
    """The final status of a stream, with the methods of grpcio's own errors."""

    def __init__(self, status: Any) -> None:
        self._status = status

    def code(self) -> grpc.StatusCode:
        # Only the client ends this stream, so the status OK also means a lost connection.
        return _CODES[self._status.code() or grpc.StatusCode.UNAVAILABLE.value[0]]

    def details(self) -> Any:
        return self._status.details()

    def trailing_metadata(self) -> Any:
        return self._status.trailing_metadata()


class DirectStream:
    """One call of a streaming method. gRPC runs its operations in batches, each with a tag."""

    def __init__(self, channel: Any, path: str, metadata: tuple[tuple[str, str], ...]) -> None:
        self._pending: set[str] = set()  # tags in flight; gRPC frees the call after the last
        self._lock = threading.Lock()
        self._pid = os.getpid()
        self._status = _core.ReceiveStatusOnClientOperation(0)
        batches = (
            ((_core.SendInitialMetadataOperation(metadata, 0), self._status), "status"),
            ((_core.ReceiveInitialMetadataOperation(0),), "headers"),
        )
        flags = _core.PropagationConstants.GRPC_PROPAGATE_DEFAULTS
        self._call = channel._channel.segregated_call(
            flags, path.encode(), None, None, metadata, None, batches
        )
        self._pending = {tag for _, tag in batches}

    def send(self, request: bytes) -> None:
        with self._lock:
            self._run((_core.SendMessageOperation(request, 0),))

    def exchange(self, request: bytes | None) -> bytes:
        """Sends one message, if given one, and returns the next reply. Raises StreamEnded."""
        with self._lock:
            receive = _core.ReceiveMessageOperation(0)
            sending = () if request is None else (_core.SendMessageOperation(request, 0),)
            if self._run((*sending, receive)) and (reply := receive.message()) is not None:
                return bytes(reply)
            self._drain()
            raise StreamEnded(self._status)

    def cancel(self) -> None:
        """May be called from any thread."""
        if self._pid != os.getpid():
            return  # a fork can neither use nor free its parent's call
        if self._pending:
            self._call.cancel(_core.StatusCode.cancelled, "closed by the client")
        if self._lock.acquire(blocking=False):
            try:
                self._drain()
            finally:
                self._lock.release()

    __del__ = cancel

    def _run(self, batch: tuple[Any, ...]) -> bool:
        """Runs a batch to its end. Returns False if the call is already over."""
        if "status" not in self._pending or not self._call.operate(batch, "message"):
            return False
        self._pending.add("message")
        while "message" in self._pending:
            self._wait_for_batch()
        return True

    def _drain(self) -> None:
        while self._pending:
            self._wait_for_batch()

    def _wait_for_batch(self) -> None:
        try:
            self._pending.remove(self._call.next_event().tag)
        except BaseException:
            # Interrupted, as by Ctrl-C. grpcio may have freed the call: never wait on it again.
            self._pending.clear()
            self._call.cancel(_core.StatusCode.cancelled, "interrupted")
            raise
