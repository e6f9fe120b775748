"""A sandbox's own network, as the process that started the sandbox reaches it."""

import os
import socket
import struct
import sys
from contextlib import suppress
from itertools import chain
from pathlib import Path

from harness_rpc.isolation import namespaces, processes

_ANSWER_SECONDS = 30
# From sock_diag(7).
_NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY, _REQUEST = 4, 20, 1
_HEADER, _INODE = struct.Struct("=IHH8x"), struct.Struct("=84xI")


class NetworkNamespace:
    """Makes sockets within the network of the sandbox `pid`. They stay there, whoever has them."""

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._client = os.getpid()  # the process that made the last connection
        self._channel, theirs = socket.socketpair()
        self._channel.settimeout(_ANSWER_SECONDS)
        with theirs:
            arguments = [namespaces.__file__, str(pid), str(theirs.fileno())]
            self._helper = processes.spawn(
                [sys.executable, "-I", "-S", *arguments], pass_fds=[theirs.fileno()]
            )

    def new_socket(
        self, family: int = socket.AF_INET, kind: int = socket.SOCK_STREAM
    ) -> socket.socket:
        return namespaces.request_socket(self._channel, family, kind)

    def failed_calls(self) -> int:
        return failed_calls(self._pid)

    def admits(self, peer: tuple[str, int], own: tuple[str, int]) -> bool:
        """Whether a connection on the host's loopback comes from a descendant of this process.

        Chromium can give a SOCKS proxy no password, so the kernel is asked who holds its end.
        """
        import psutil

        wanted = f"socket:[{_inode(peer, own)}]"
        if _holds(self._client, wanted):
            return True
        for child in psutil.Process().children(recursive=True):
            if _holds(child.pid, wanted):
                self._client = child.pid
                return True
        return False

    def close(self) -> None:
        self._channel.close()
        self._helper.wait()


def failed_calls(pid: int) -> int:
    """How many connections in the network of `pid` have so far found no route or no server."""
    table = Path(f"/proc/{pid}/net/snmp").read_text()
    lines = [line.split() for line in table.splitlines()]
    counts = dict(zip(chain(*lines[::2]), chain(*lines[1::2]), strict=True))
    return sum(int(counts[name]) for name in ("OutNoRoutes", "AttemptFails"))


def _inode(own: tuple[str, int], peer: tuple[str, int]) -> int:
    """The inode of the TCP socket with these ends, or 0. /proc/net/tcp would take milliseconds."""
    query = struct.pack("=BBxxi", socket.AF_INET, socket.IPPROTO_TCP, -1)
    query += struct.pack(
        "!HH16s16s4xq", own[1], peer[1], socket.inet_aton(own[0]), socket.inet_aton(peer[0]), -1
    )
    with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
        kernel.send(_HEADER.pack(_HEADER.size + len(query), _SOCK_DIAG_BY_FAMILY, _REQUEST) + query)
        reply = kernel.recv(4096)
    found = _HEADER.unpack_from(reply)[1] == _SOCK_DIAG_BY_FAMILY
    return _INODE.unpack_from(reply)[0] if found else 0


def _holds(pid: int, target: str) -> bool:
    with suppress(OSError):  # the process may end, or close a file, at any time
        for descriptor in Path(f"/proc/{pid}/fd").iterdir():
            with suppress(OSError):
                if os.readlink(descriptor) == target:  # noqa: PTH115
                    return True
    return False
