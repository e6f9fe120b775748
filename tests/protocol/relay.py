"""A TCP relay on loopback that loses replies, cuts connections or falls silent."""

import socket
import threading
from contextlib import suppress


class Relay:
    def __init__(self, address):
        host, port = address.rsplit(":", 1)
        self._target = (host, int(port))
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self.connections = 0
        self.received = bytearray()  # all that the worker sent
        self.lose_reply_with = None  # the next reply that holds these bytes is lost, with its line
        self._sockets, self._silenced = [], set()
        threading.Thread(target=self._accept, daemon=True).start()

    def fall_silent(self):
        self._silenced.update(self._sockets)

    def cut(self):
        for each in self._sockets.copy():  # the client may reconnect before this loop ends
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self.cut()
        for each in (self._listener, *self._sockets):
            each.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                worker = socket.create_connection(self._target)
                self.connections += 1
                self._sockets += [client, worker]
                for ends in ((client, worker, False), (worker, client, True)):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._pump, args=ends, daemon=True).start()

    def _pump(self, source, sink, replies):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                if replies and self.lose_reply_with and self.lose_reply_with in data:
                    self.lose_reply_with = None
                    self.cut()
                elif source not in self._silenced:
                    if replies:
                        self.received += data
                    sink.sendall(data)
            if source not in self._silenced:
                sink.shutdown(socket.SHUT_RDWR)
