"""A relay on loopback that does one chosen harm to the next bytes that pass."""

import contextlib
import socket
import threading
import time
from collections import Counter, deque
from typing import Literal, NamedTuple

Harm = Literal["cut", "cut halfway", "cut after", "stall", "go silent"]


class Fault(NamedTuple):
    name: str
    on_reply: bool
    harm: Harm
    seconds: float = 0


class FaultyRelay:
    def __init__(self, port: int) -> None:
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.armed, self.done = deque[Fault](), Counter[str]()
        self.connections = 0
        self._lock = threading.Lock()
        threading.Thread(target=self._accept, args=(port,), daemon=True).start()

    def _accept(self, port: int) -> None:
        while True:
            near, _ = self._listener.accept()
            self.connections += 1
            threading.Thread(target=self._serve, args=(near, port), daemon=True).start()

    def _serve(self, near: socket.socket, port: int) -> None:
        with near, socket.create_connection(("127.0.0.1", port)) as far:
            silent = threading.Event()
            replies = threading.Thread(target=self._carry, args=(far, near, True, silent))
            replies.start()
            self._carry(near, far, False, silent)
            replies.join()

    def _carry(
        self, source: socket.socket, sink: socket.socket, replies: bool, silent: threading.Event
    ) -> None:
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 16):
                if silent.is_set():
                    continue
                fault = self._take(replies) if self.armed else None
                if fault is None or fault.harm == "stall":
                    if fault:
                        time.sleep(fault.seconds)
                    sink.sendall(data)
                elif fault.harm == "go silent":
                    silent.set()
                else:
                    share = {"cut": 0, "cut halfway": 0.5, "cut after": 1}[fault.harm]
                    sink.sendall(data[: int(share * len(data))])
                    break
        # On a silent line, neither end hears that the other has given up.
        for end in () if silent.is_set() else (source, sink):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def _take(self, replies: bool) -> Fault | None:
        with self._lock:
            if not self.armed or self.armed[0].on_reply != replies:
                return None
            self.done[self.armed[0].name] += 1
            return self.armed.popleft()
