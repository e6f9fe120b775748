"""The framing of the local lane: one request, then one reply, over a Unix socket.

A request is its head, a route (`NAME TOKEN`) and the call's request message. A reply is its head
and the response or an `Error`, with the descriptors of any new slots attached, lowest first.

The first reply brings the slot `MAILBOX`. The worker posts each later one there, with its count,
just before it sends it. A client that is polling gets it sooner that way, and skips the sent copy.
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
MAX_SLOTS = 64
MAILBOX, MAILBOX_BYTES = 0, 1 << 14
READ_BYTES = 1 << 16

_CREDENTIALS = struct.Struct("iII")


def socket_address(name: str) -> str:
    """An abstract socket leaves no file behind, however its process dies."""
    return f"\0{name}"


def same_user(peer: socket.socket) -> bool:
    credentials = peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
    return bool(_CREDENTIALS.unpack(credentials)[1] == os.geteuid())
