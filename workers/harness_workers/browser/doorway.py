"""Runs a program, and hands out sockets of its network: `doorway.py CHANNEL PROGRAM...`.

A socket stays in the network where it was made, whoever holds it. This file runs as a script, and
may import the standard library alone.
"""

import os
import signal
import socket
import sys
import threading
from contextlib import suppress

STARTED = b"\0"


def _hand_out(channel: socket.socket, program: int) -> None:
    """Each message names an address family. When the channel closes, the program is to end."""
    with suppress(ConnectionError):
        while family := channel.recv(1):
            with socket.socket(family[0]) as made:
                socket.send_fds(channel, [family], [made.fileno()])
    os.kill(program, signal.SIGTERM)


def _run(channel: socket.socket, command: list[str]) -> int:
    channel.set_inheritable(False)
    try:
        program = os.posix_spawnp(command[0], command, os.environ, setsigdef=[signal.SIGPIPE])
    except OSError as error:
        channel.send(bytes([error.errno or 1]))
        return 1
    channel.send(STARTED)
    threading.Thread(target=_hand_out, args=(channel, program), daemon=True).start()
    status = os.waitstatus_to_exitcode(os.waitpid(program, 0)[1])
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(_run(socket.socket(fileno=int(sys.argv[1])), sys.argv[2:]))
