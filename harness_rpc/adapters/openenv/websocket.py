"""A WebSocket on a blocking socket, so that the thread that reads a call also runs it.

The servers of `websockets` would hand each message to that thread from another.
"""

import select
import socket
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from websockets.datastructures import Headers
from websockets.frames import DATA_OPCODES, Frame
from websockets.http11 import Request, Response
from websockets.protocol import State
from websockets.server import ServerProtocol

_READ_BYTES = 1 << 16
_MAX_QUEUED = 16  # messages that are read ahead while a call runs


def handshake(path: str, headers: list[tuple[str, str]]) -> Response:
    """The reply to an upgrade. Its status is 101 if the request was a valid one."""
    return ServerProtocol().accept(Request(path, Headers(headers)))


class WebSocket:
    """The server's end of a connection whose handshake is done."""

    def __init__(self, connection: socket.socket, max_bytes: int) -> None:
        self._connection = connection
        self._protocol = ServerProtocol(state=State.OPEN, max_size=max_bytes)
        self._messages, self._fragments = deque[bytes](), list[bytes]()
        self._lock = threading.Lock()  # free only between `receive` and `send`
        self._lock.acquire()

    def exchange(self, answer: Callable[[bytes], bytes | None]) -> None:
        """Answers each message, until the client leaves or `answer` gives None."""
        while self._messages or self._read():
            if self._messages:
                message = self._messages.popleft()
                self._lock.release()
                try:
                    reply = answer(message)
                finally:
                    self._lock.acquire()
                if reply is None or self._protocol.state is not State.OPEN:
                    return
                self.send(reply)

    def send(self, text: bytes) -> None:
        self._protocol.send_text(text)
        self._flush()

    def attend(self) -> bool:
        """From another thread, answers the pings that came during a long call.

        Returns:
            False if the client has left.
        """
        if not self._lock.acquire(blocking=False):
            return True
        try:
            poller = select.poll()
            poller.register(self._connection, select.POLLIN)
            return len(self._messages) >= _MAX_QUEUED or not poller.poll(0) or self._read(wait=1)
        except TimeoutError:
            return True
        except OSError:
            return False
        finally:
            self._connection.settimeout(None)
            self._lock.release()

    def close(self) -> None:
        """Waits for the client's own close, so that it can still read our last message."""
        with suppress(OSError):
            if self._protocol.state is State.OPEN:
                self._protocol.send_close(1000)
                self._flush()
                while not self._protocol.close_rcvd and self._receive(wait=2):
                    pass

    def _read(self, wait: float | None = None) -> bool:
        return self._receive(wait) and self._protocol.state is State.OPEN

    def _receive(self, wait: float | None) -> bool:
        if wait:
            self._connection.settimeout(wait)
        if not (data := self._connection.recv(_READ_BYTES)):
            return False
        self._protocol.receive_data(data)
        for frame in self._protocol.events_received():
            if isinstance(frame, Frame) and frame.opcode in DATA_OPCODES:
                self._fragments.append(bytes(frame.data))
                if frame.fin:
                    self._messages.append(b"".join(self._fragments))
                    self._fragments.clear()
        self._flush()
        return not self._protocol.parser_exc

    def _flush(self) -> None:
        for data in filter(None, self._protocol.data_to_send()):
            self._connection.sendall(data)
