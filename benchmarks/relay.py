"""A link of a given speed on loopback: `python -m benchmarks.relay PORT MEGABITS [ROUND_TRIP_MS]`.

It prints the port that it listens on, and forwards to PORT until its standard input closes.
"""

import contextlib
import select
import socket
import sys
import time
from pathlib import Path
from queue import SimpleQueue
from threading import Thread

from benchmarks.children import announce

# What is left of Ethernet's speed after its own framing and the IP and TCP headers.
PAYLOAD_SHARE = 1448 / 1538
# Bytes travel in pieces that occupy the link for this long.
PIECE_SECONDS = 0.0005
# A sleep this short would overshoot by more than it lasts; the next piece waits for it instead.
SHORTEST_SLEEP = 0.00002
# A real link runs on while our thread waits for a core. The relay catches up, but only this far.
MOST_CATCH_UP = 0.005


class Distant:
    """Stands in for a socket, which gets each piece this much later."""

    def __init__(self, sink: socket.socket, seconds: float) -> None:
        self._sink, self._seconds = sink, seconds
        self._on_the_way = SimpleQueue[tuple[float, bytes]]()
        Thread(target=self._deliver, daemon=True).start()

    def sendall(self, data: memoryview | bytes) -> None:
        self._on_the_way.put((time.perf_counter() + self._seconds, bytes(data)))

    def shutdown(self, how: int) -> None:
        self.sendall(b"")

    def _deliver(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                due, data = self._on_the_way.get()
                if (left := due - time.perf_counter()) > 0:
                    time.sleep(left)
                if not data:
                    return self._sink.shutdown(socket.SHUT_WR)
                self._sink.sendall(data)


def carry(source: socket.socket, sink: socket.socket | Distant, megabits: float) -> None:
    """Hands each piece on when its last bit would arrive. An idle link saves up no credit."""
    bytes_per_second = megabits * 1e6 / 8 * PAYLOAD_SHARE
    piece = memoryview(bytearray(int(bytes_per_second * PIECE_SECONDS)))
    free_at, backlog = 0.0, False
    with contextlib.suppress(OSError):
        while count := source.recv_into(piece):
            now = time.perf_counter()
            start = max(free_at, now - MOST_CATCH_UP if backlog else now)
            free_at = start + count / bytes_per_second
            if free_at - now > SHORTEST_SLEEP:
                time.sleep(free_at - now)
            # Asked before sending, or the answer to this very piece could pass for a backlog.
            backlog = bool(select.select([source], [], [], 0)[0])
            sink.sendall(piece[:count])
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


def serve(listener: socket.socket, port: int, megabits: float, round_trip_ms: float = 0) -> None:
    while True:
        near, _ = listener.accept()
        far = socket.create_connection(("127.0.0.1", port))
        for source, sink in (near, far), (far, near):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            end = Distant(sink, round_trip_ms / 2000) if round_trip_ms else sink
            Thread(target=carry, args=(source, end, megabits), daemon=True).start()


if __name__ == "__main__":
    Path("/proc/self/timerslack_ns").write_text("1")  # Else each sleep may last 50 µs longer.
    listener = socket.create_server(("127.0.0.1", 0))
    arguments = listener, int(sys.argv[1]), *map(float, sys.argv[2:])
    Thread(target=serve, args=arguments, daemon=True).start()
    announce(listener.getsockname()[1])
