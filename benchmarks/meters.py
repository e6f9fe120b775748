"""What a process has used so far, read from Linux without standing in its way."""

import socket
import struct
import time

import psutil

# In `struct tcp_info`: tcpi_bytes_acked, then tcpi_bytes_received.
_TCP_BYTE_COUNTS = struct.Struct("120x2Q")


def cpu_seconds(pid: int) -> float:
    """Of all its threads, to the nanosecond; /proc counts only in steps of 10 ms."""
    return time.clock_gettime(~pid << 3 | 2)  # The id that clock_getcpuclockid(3) gives.


def tcp_bytes() -> int:
    """The payload sent and received on this process's open TCP connections."""
    total = 0
    for connection in psutil.Process().net_connections("tcp"):
        with socket.fromfd(connection.fd, connection.family, connection.type) as duplicate:
            info = duplicate.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _TCP_BYTE_COUNTS.size)
        total += sum(_TCP_BYTE_COUNTS.unpack(info))
    return total
