"""Moves this process into a sandbox's namespaces. It must have one thread.

As a script, `namespaces.py PID FD` joins the network of the sandbox `PID`, and runs
`serve_sockets` on the socket `FD`. So it imports nothing of ours.
"""

import ctypes
import fcntl
import os
import socket
import sys
from collections.abc import Sequence

_NS_GET_USERNS = 0xB701
_PR_CAPBSET_DROP, _PR_SET_NO_NEW_PRIVS = 24, 38
_CAPABILITY_VERSION = 0x20080522

_libc = ctypes.CDLL(None, use_errno=True)


def join(pid: int, kinds: Sequence[str]) -> None:
    """Joins those namespaces of `pid`, such as "net", and gains every capability within them."""
    user, *spaces = (os.open(f"/proc/{pid}/ns/{kind}", os.O_RDONLY) for kind in ("user", *kinds))
    # For any user but root, bubblewrap nests its user namespace in the one that owns the rest.
    owner = fcntl.ioctl(spaces[0], _NS_GET_USERNS)
    nested = [] if os.path.sameopenfile(owner, user) else [user]
    for space in (owner, *spaces, *nested):
        _check(_libc.setns(space, 0))
    for space in (owner, user, *spaces):
        os.close(space)


def drop_capabilities() -> None:
    for capability in range(64):
        _libc.prctl(_PR_CAPBSET_DROP, capability, 0, 0, 0)  # fails past the kernel's last one
    _check(_libc.prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
    _check(_libc.capset((ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)()))


def serve_sockets(channel: socket.socket) -> None:
    """Answers each `request_socket` with a socket in this process's network, until the end."""
    with channel:
        while request := channel.recv(2):
            with socket.socket(*request) as made:
                socket.send_fds(channel, [b"\n"], [made.fileno()])


def request_socket(channel: socket.socket, family: int, kind: int) -> socket.socket:
    channel.send(bytes([family, kind]))
    _, made, *_ = socket.recv_fds(channel, 1, 1)
    if not made:
        raise ConnectionError("the sandbox has ended")
    os.set_inheritable(made[0], False)
    return socket.socket(fileno=made[0])


def _check(result: int) -> None:
    if result:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


if __name__ == "__main__":
    try:
        join(int(sys.argv[1]), ["net"])
    except FileNotFoundError:
        sys.exit()  # the sandbox has ended
    serve_sockets(socket.socket(fileno=int(sys.argv[2])))
