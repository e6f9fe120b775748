"""The framing of the local lane: one request, then one reply, over a Unix socket.

A request is a fixed-size head, a route (the method's name, a space and the token) and the request
message. A reply is a head and the response or an `Error`. Images travel in slots, which are blocks
of shared memory; a reply carries the file descriptors of any new slots, lowest number first.

The first reply brings the slot `MAILBOX`. The worker copies each later reply there, with its
sequence number, just before sending it. A client that busy-waits on the mailbox gets the reply
without a system call, and later discards the copy in the socket.
"""

import os
import socket
import struct
import sys

AVAILABLE = sys.platform == "linux"

# Length of the whole request, length of its route, bit mask of the slots that the client holds.
REQUEST_HEAD = struct.Struct("<IHQ")
# Length of the whole reply, whether it is an error, bit mask of the slots that are new.
REPLY_HEAD = struct.Struct("<I?Q")
IS_ERROR_OFFSET = 4
MAX_SLOTS = 64
MAILBOX, MAILBOX_BYTES = 0, 1 << 14
READ_BYTES = 1 << 16
# Within a sandbox that has its own network, a lane's name begins with this. Whoever listens there
# sends one byte, and with it the descriptor of a connection to the real lane.
GATEWAY_PREFIX = "gateway-"

_CREDENTIALS = struct.Struct("iII")


def socket_address(name: str) -> str:
    """An abstract socket leaves no file behind, however its process dies."""
    return f"\0{name}"


def same_user(peer: socket.socket) -> bool:
    credentials = peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
    return bool(_CREDENTIALS.unpack(credentials)[1] == os.geteuid())
