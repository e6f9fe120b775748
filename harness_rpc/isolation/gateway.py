"""Connects a sandbox that has a network of its own to the hosts and sockets of its policy.

For each allowed host and port, the gateway listens within the sandbox and relays the bytes, so any
program works unchanged and TLS stays end to end. A TCP socket is never passed in, as it could be
connected anew to any address. A connected Unix socket can't be, so that is passed in whole.
"""

import fcntl
import ipaddress
import os
import select
import socket
import struct
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import partial

from harness_rpc.isolation.hosts import Host
from harness_rpc.isolation.policy import Policy

NewSocket = Callable[[int, int], socket.socket]
"""Makes a socket of a family and a type within the sandbox."""

MAX_CONNECTIONS = 400  # each takes two descriptors, of which a process often has 1,024
_WEB_PORTS = (80, 443)
_CONNECT_SECONDS = 30
_CHUNK_BYTES = 1 << 18
_MAX_REFUSED_NAMES = 8
_IP_FREEBIND, _SIOCSIFADDR, _SIOCSIFNETMASK, _LOOPBACK_INDEX = 15, 0x8916, 0x891C, 1
# Within the sandbox, each allowed name resolves to a loopback address of its own, from here up.
_FIRST_ADDRESS = ipaddress.ip_address("127.77.0.1")
_DNS_HEADER_BYTES, _DNS_NO_SUCH_NAME = 12, b"\x81\x83"


def resolver_files(policy: Policy) -> dict[str, str]:
    """The files by which programs in the sandbox find the gateway."""
    names = {"localhost": "127.0.0.1", socket.gethostname(): "127.0.0.1"} | _addresses(policy)
    files = {
        "/etc/hosts": "".join(f"{address} {name}\n" for name, address in names.items()),
        "/etc/resolv.conf": "nameserver 127.0.0.1\nsearch .\n",
    }
    return {name: text for name, text in files.items() if os.path.lexists(name)}


class Gateway:
    """Listens from its creation, and serves from `start` until `close`.

    Attributes:
        refused_names: The first few names that the sandbox looked up, and may not reach.
    """

    def __init__(self, policy: Policy, new_socket: NewSocket) -> None:
        self.refused_names: list[str] = []
        self._listeners: dict[socket.socket, Callable[[socket.socket], None]] = {}
        self._connections: dict[threading.Thread, list[socket.socket]] = {}
        self._closing, self._wakeup = socket.socketpair()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._new_socket = new_socket
        for number, (address, target) in enumerate(dict(_routes(policy)).items()):
            listener = self._bind(address, socket.SOCK_STREAM, partial(self._accept, target))
            listener.listen(MAX_CONNECTIONS)
            _assign_address(listener, address[0], number)
        self._bind(("127.0.0.1", 53), socket.SOCK_DGRAM, self._refuse_name)
        for inner, outer in policy.sockets.items():
            listener = new_socket(socket.AF_UNIX, socket.SOCK_STREAM)
            self._listeners[listener] = partial(_pass_connection, outer)
            listener.bind(inner)
            listener.listen(MAX_CONNECTIONS)

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        """Waits for every thread: a later fork must inherit no socket of this machine's network."""
        self._wakeup.close()
        if self._thread.is_alive():
            self._thread.join()
        for thread, sockets in list(self._connections.items()):
            while thread.is_alive():
                _shut_down(*sockets)
                thread.join(0.05)
        for each in (*self._listeners, self._closing):
            each.close()

    def _bind(
        self, address: tuple[str, int], kind: int, handle: Callable[[socket.socket], None]
    ) -> socket.socket:
        listener = self._new_socket(socket.AF_INET6 if ":" in address[0] else socket.AF_INET, kind)
        self._listeners[listener] = handle
        listener.setsockopt(socket.IPPROTO_IP, _IP_FREEBIND, 1)  # loopback may not be up yet
        listener.bind(address)
        return listener

    def _serve(self) -> None:
        poller, by_fd = select.poll(), {each.fileno(): each for each in self._listeners}
        for each in (*self._listeners, self._closing):
            each.setblocking(False)
            poller.register(each, select.POLLIN)
        while True:
            for fd, _ in poller.poll():
                if fd not in by_fd:
                    return
                with suppress(OSError):  # the caller has left
                    self._listeners[by_fd[fd]](by_fd[fd])

    def _accept(self, target: tuple[str, int], listener: socket.socket) -> None:
        inner = listener.accept()[0]
        if len(self._connections) >= MAX_CONNECTIONS:
            inner.close()
            return
        thread = threading.Thread(target=self._relay, args=(target,), daemon=True)
        self._connections[thread] = [inner]
        thread.start()

    def _relay(self, target: tuple[str, int]) -> None:
        sockets = self._connections[threading.current_thread()]
        with suppress(OSError), ExitStack() as stack:
            inner = stack.enter_context(sockets[0])
            for family, kind, _, _, address in socket.getaddrinfo(*target, type=socket.SOCK_STREAM):
                with suppress(OSError):
                    sockets.append(outer := stack.enter_context(socket.socket(family, kind)))
                    outer.settimeout(_CONNECT_SECONDS)
                    outer.connect(address)
                    break
            else:
                raise ConnectionError
            for each in (inner, outer):
                each.settimeout(None)
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            back = threading.Thread(target=_copy, args=(outer, inner), daemon=True)
            back.start()
            _copy(inner, outer)
            back.join()
        del self._connections[threading.current_thread()]

    def _refuse_name(self, server: socket.socket) -> None:
        """Answers a DNS query with "no such name". Allowed names are in /etc/hosts."""
        query, client = server.recvfrom(512)
        labels, rest = [], query[_DNS_HEADER_BYTES:]
        while rest and (size := rest[0]):
            labels.append(rest[1 : size + 1].decode("ascii", "replace"))
            rest = rest[size + 1 :]
        name = ".".join(labels)
        if name not in self.refused_names and len(self.refused_names) < _MAX_REFUSED_NAMES:
            self.refused_names.append(name)
        server.sendto(query[:2] + _DNS_NO_SUCH_NAME + query[4:], client)


def _addresses(policy: Policy) -> dict[str, str]:
    """By allowed name: the address that it has within the sandbox."""
    names = dict.fromkeys(host.name for host in policy.hosts if not _as_ip(host.name))
    return {name: str(_FIRST_ADDRESS + number) for number, name in enumerate(names)}


def _as_ip(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    with suppress(ValueError):
        return ipaddress.ip_address("127.0.0.1" if name == "localhost" else name)
    return None


def _routes(policy: Policy) -> Iterator[tuple[tuple[str, int], tuple[str, int]]]:
    """Each address to listen on within the sandbox, with the one outside that it leads to."""
    addresses = _addresses(policy)
    for host in policy.hosts:
        for port in _ports(host):
            yield (addresses.get(host.name) or str(_as_ip(host.name)), port), (host.name, port)


def _ports(host: Host) -> set[int]:
    """A host without a port means the web's ports and, on loopback, each one that has a server."""
    if host.port:
        return {host.port}
    if not ((address := _as_ip(host.name)) and address.is_loopback):
        return {*_WEB_PORTS}
    import psutil

    sockets = psutil.net_connections("tcp")
    return {*_WEB_PORTS, *(s.laddr[1] for s in sockets if s.laddr and s.status == "LISTEN")}


def _assign_address(within: socket.socket, address: str, number: int) -> None:
    """Gives the sandbox's loopback device another machine's address, as netdevice(7) describes."""
    if (parsed := ipaddress.ip_address(address)).is_loopback:
        return
    if parsed.version == 6:
        with suppress(FileExistsError):
            fcntl.ioctl(
                within, _SIOCSIFADDR, struct.pack("16sIi", parsed.packed, 128, _LOOPBACK_INDEX)
            )
        return
    label = f"lo:{number}".encode()
    for request, value in ((_SIOCSIFADDR, parsed.packed), (_SIOCSIFNETMASK, b"\xff" * 4)):
        fcntl.ioctl(within, request, struct.pack("16sH2x4s16x", label, socket.AF_INET, value))


def _pass_connection(address: str, listener: socket.socket) -> None:
    with listener.accept()[0] as inner, socket.socket(socket.AF_UNIX) as outer:
        outer.setblocking(False)
        outer.connect(address)
        socket.send_fds(inner, [b"\n"], [outer.fileno()])


def _copy(source: socket.socket, target: socket.socket) -> None:
    buffer = memoryview(bytearray(_CHUNK_BYTES))
    try:
        while size := source.recv_into(buffer):
            target.sendall(buffer[:size])
        target.shutdown(socket.SHUT_WR)
    except OSError:
        _shut_down(source, target)


def _shut_down(*sockets: socket.socket) -> None:
    for each in sockets:
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
