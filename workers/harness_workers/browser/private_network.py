"""A network of an app's own, into which only this worker's browser gets.

An isolated agent shares the machine's loopback. Were the app there, the agent could change its
database, and so the score, with no command at all.
"""

import os
import shutil
import socket
import struct
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

from harness_rpc.isolation import processes
from harness_workers.browser import doorway

_NETWORK_ALONE = ("--unshare-user", "--unshare-net", "--dev-bind", "/", "/", "--")
_ANSWER_SECONDS = 30
# From sock_diag(7).
_NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY, _REQUEST = 4, 20, 1
_HEADER, _INODE = struct.Struct("=IHH8x"), struct.Struct("=84xI")


class PrivateNetwork:
    def __init__(self) -> None:
        self._browser = os.getpid()  # the process that made the last connection

    def spawn(self, command: Sequence[str], **options: Any) -> subprocess.Popen[bytes]:
        """As `processes.spawn`, in a new network that has a loopback and nothing else."""
        self._channel, theirs = socket.socketpair()
        self._channel.settimeout(_ANSWER_SECONDS)
        with theirs:
            script = [sys.executable, "-I", "-S", doorway.__file__, str(theirs.fileno())]
            # By its path, as the app may be given another PATH.
            line = [shutil.which("bwrap") or "bwrap", *_NETWORK_ALONE, *script, *command]
            process = processes.spawn(line, pass_fds=[theirs.fileno()], **options)
        self._bubblewrap = process.pid
        if (said := self._channel.recv(1)) and said != doorway.STARTED:
            self.close()
            processes.stop(process)
            raise OSError(said[0], os.strerror(said[0]), command[0])
        return process

    def new_socket(self, family: int = socket.AF_INET) -> socket.socket:
        self._channel.send(bytes([family]))
        _, made, *_ = socket.recv_fds(self._channel, 1, 1)
        if not made:
            raise ConnectionError("the app has ended")
        return socket.socket(fileno=made[0])

    def failed_calls(self) -> int:
        """How many connections from within have so far found no route or no server."""
        inside = next(_below(self._bubblewrap))
        lines = [line.split() for line in Path(f"/proc/{inside}/net/snmp").read_text().splitlines()]
        counts = dict(zip(chain(*lines[::2]), chain(*lines[1::2]), strict=True))
        return sum(int(counts[name]) for name in ("OutNoRoutes", "AttemptFails"))

    def admits(self, peer: tuple[str, int], own: tuple[str, int]) -> bool:
        """Whether a connection on loopback comes from a process below this one.

        Chromium can give a SOCKS proxy no password, so the kernel is asked who holds its end.
        """
        wanted = f"socket:[{_inode(peer, own)}]"
        for pid in chain([self._browser], _below(os.getpid())):
            if wanted in _files(pid):
                self._browser = pid
                return True
        return False

    def close(self) -> None:
        """Asks the program to end."""
        self._channel.close()


def _inode(own: tuple[str, int], peer: tuple[str, int]) -> int:
    """That of the TCP socket with these ends, or 0. /proc/net/tcp would take milliseconds."""
    query = struct.pack("=BBxxi", socket.AF_INET, socket.IPPROTO_TCP, -1)
    query += struct.pack(
        "!HH16s16s4xq", own[1], peer[1], socket.inet_aton(own[0]), socket.inet_aton(peer[0]), -1
    )
    with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
        kernel.send(_HEADER.pack(_HEADER.size + len(query), _SOCK_DIAG_BY_FAMILY, _REQUEST) + query)
        reply = kernel.recv(4096)
    found = _HEADER.unpack_from(reply)[1] == _SOCK_DIAG_BY_FAMILY
    return _INODE.unpack_from(reply)[0] if found else 0


def _below(pid: int) -> Iterator[int]:
    for thread in _entries(f"/proc/{pid}/task"):
        with suppress(OSError):
            for child in map(int, Path(thread, "children").read_bytes().split()):
                yield child
                yield from _below(child)


def _files(pid: int) -> Iterator[str]:
    for descriptor in _entries(f"/proc/{pid}/fd"):
        with suppress(OSError):
            yield os.readlink(descriptor)  # noqa: PTH115


def _entries(folder: str) -> Iterator[str]:
    """Those of a process, which may end at any time."""
    with suppress(OSError), os.scandir(folder) as entries:
        yield from (entry.path for entry in entries)
