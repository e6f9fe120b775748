"""A two-way gRPC stream that the calling thread drives by itself.

grpcio's own stream passes each message through two more threads, which is two fifths of its round
trip. This uses its lower layer, in the way that its blocking calls do.
"""

import os
import threading
from importlib import import_module
from typing import Any

import grpc

_core: Any = import_module("grpc._cython.cygrpc")
_CODES = {code.value[0]: code for code in grpc.StatusCode}


class StreamEnded(grpc.RpcError):
    def __init__(self, status: Any) -> None:
        self._status = status

    def code(self) -> grpc.StatusCode:
        # A stream never ends well before we close it.
        return _CODES[self._status.code() or grpc.StatusCode.UNAVAILABLE.value[0]]

    def details(self) -> Any:
        return self._status.details()

    def trailing_metadata(self) -> Any:
        return self._status.trailing_metadata()


class DirectStream:
    def __init__(self, channel: Any, path: str, metadata: tuple[tuple[str, str], ...]) -> None:
        self._due: set[str] = set()  # the batches in flight; the call is freed when none is left
        self._reading = threading.Lock()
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
        self._due = {tag for _, tag in batches}

    def send(self, request: bytes) -> None:
        with self._reading:
            self._run((_core.SendMessageOperation(request, 0),))

    def exchange(self, request: bytes | None) -> bytes:
        """Sends one message, if given one, and gives the next. Raises StreamEnded."""
        with self._reading:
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
        if self._due:
            self._call.cancel(_core.StatusCode.cancelled, "closed by the client")
        if self._reading.acquire(blocking=False):
            try:
                self._drain()
            finally:
                self._reading.release()

    __del__ = cancel

    def _run(self, batch: tuple[Any, ...]) -> bool:
        """False if the call is over."""
        if "status" not in self._due or not self._call.operate(batch, "message"):
            return False
        self._due.add("message")
        while "message" in self._due:
            self._finish_one()
        return True

    def _drain(self) -> None:
        while self._due:
            self._finish_one()

    def _finish_one(self) -> None:
        try:
            self._due.remove(self._call.next_event().tag)
        except BaseException:
            # Interrupted, as by Ctrl-C. grpcio may have freed the call: never wait on it again.
            self._due.clear()
            self._call.cancel(_core.StatusCode.cancelled, "interrupted")
            raise
