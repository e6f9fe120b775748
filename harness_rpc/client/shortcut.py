"""Sends a batch's steps straight to its processes, which spares the hop through the worker."""

import socket
from contextlib import suppress

from harness_rpc.v1 import batch_pb2
from harness_rpc.wire import lane
from harness_rpc.wire.row_links import RowLink, exchange


class Shortcut:
    """Connects when needed, also after `close`. `batch.proto` has the rules."""

    def __init__(self, message: batch_pb2.Shortcut) -> None:
        self._key, self._processes = message.key, message.processes[:]
        self._links: list[RowLink] = []

    def step(self, request: bytes) -> bytes | None:
        """The reply, less its transitions. After None, the same request must go to the worker."""
        reply = b""
        try:
            for answer in exchange(self._links or self._connect(), request):
                if answer is None:
                    self.close()
                    break
                reply += answer
        except BaseException:
            self.close()  # or the next step would get this one's answers
            raise
        return reply if self._links else None

    def close(self) -> None:
        links, self._links = self._links, []
        for link in links:
            with link.socket, suppress(OSError):
                link.socket.shutdown(socket.SHUT_RDWR)  # or a fork's copy would keep it open

    def _connect(self) -> list[RowLink]:
        try:
            for process in self._processes:
                peer = socket.socket(socket.AF_UNIX)
                self._links.append(RowLink(peer, process.core if process.pinned else None))
                peer.setblocking(False)
                peer.connect(lane.socket_address(process.socket))
                if not lane.same_user(peer):
                    raise ConnectionRefusedError
                peer.setblocking(True)
                peer.sendall(self._key)
        except (ConnectionError, BlockingIOError):  # as from another network namespace
            self.close()
            self._processes = []
        return self._links
