"""The worker's end of a two-way gRPC stream, which any thread may drive without waiting.

grpcio's public API hands each message to and from the call's thread, which doubles the time of a
small tick. This calls grpcio's Cython layer directly, and leaves the call's start and end to
grpcio. That layer is private, so pyproject.toml allows no newer grpcio than has been tested.
"""

import threading
from collections import deque
from collections.abc import Callable
from importlib import import_module
from typing import Any

_core: Any = import_module("grpc._cython.cygrpc")

Received = Callable[[bytes | None], None]


class DirectStream:
    """Sends messages in order, after the headers. gRPC takes one at a time; others wait here."""

    def __init__(self, context: Any) -> None:
        self._call = context._rpc_event.call
        self._waiting: deque[tuple[bytes | None, Received | None]] = deque()
        self._sending_part = False
        self._lock = threading.Lock()

    def send(self, message: bytes | None, received: Received | None) -> None:
        """Sends a message, if given one. With `received` it is a reply, and without a part of one.

        `received` gets the next request once the reply has left, or None at the stream's end. It
        runs on grpcio's one polling thread, so it must neither block nor raise.
        """
        with self._lock:
            if self._sending_part:
                self._waiting.append((message, received))
                return
            self._sending_part = received is None
        self._start(message, received)

    def _start(self, message: bytes | None, received: Received | None) -> None:
        batch = [] if message is None else [_core.SendMessageOperation(message, 0)]
        if received:
            batch.append(_core.ReceiveMessageOperation(0))

        def finished(_: object) -> tuple[None, tuple[()]]:
            if received:
                received(batch[-1].message())
            else:
                self._start_next()
            return None, ()

        if self._call.start_server_batch(batch, finished):  # refused: the call is over
            finished(None)

    def _start_next(self) -> None:
        with self._lock:
            following = self._waiting.popleft() if self._waiting else None
            self._sending_part = following is not None and following[1] is None
        if following:
            self._start(*following)
