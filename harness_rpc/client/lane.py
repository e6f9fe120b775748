"""The client's side of the local lane."""

import array
import math
import os
import socket
from time import monotonic
from typing import Any

import numpy as np

from harness_rpc._lane import Mapping, Poller, held
from harness_rpc.client.link import Refused
from harness_rpc.errors import CorruptFrame
from harness_rpc.frames import DTYPES, ImageDecoder, Pixels, shape_of
from harness_rpc.v1 import common_pb2, image_pb2
from harness_rpc.wire import lane
from harness_rpc.wire.lane import MAILBOX, MAX_SLOTS, READ_BYTES, REPLY_HEAD, REQUEST_HEAD
from harness_rpc.wire.rpcs import Rpc, check_reply_size, check_request_size

# An agent that holds this many frames gets copies, so that slots stay free.
_MAX_HELD = 16
_CLOSED = "the worker closed the connection"
_FD_SPACE = socket.CMSG_SPACE(4 * MAX_SLOTS)
_CLOSE_ON_EXEC = getattr(socket, "MSG_CMSG_CLOEXEC", 0)


class LaneLink:
    """The blocking form. A subclass changes how it waits."""

    spins = True  # whether a call may poll for its reply before it first waits

    def __init__(self, name: str) -> None:
        self._name = name
        self._socket: socket.socket | None = None
        self._slots: dict[int, Mapping] = {}
        # For each slot, the array of which the agent gets views, and the image that it fits.
        self._arrays: dict[int, Pixels] = {}
        self._layouts: dict[int, tuple[int, int, int]] = {}
        self._crowded = False
        self._decoder = ImageDecoder()

    def open(self) -> socket.socket:
        peer = socket.socket(socket.AF_UNIX)
        try:
            peer.setblocking(False)
            peer.connect(lane.socket_address(self._name))
            if not lane.same_user(peer):
                raise ConnectionRefusedError("the worker belongs to another user")
        except BlockingIOError as error:
            peer.close()
            raise ConnectionResetError("the worker has too many connections waiting") from error
        except OSError:
            peer.close()
            raise
        self._socket, self._pid, self._poller = peer, os.getpid(), Poller()
        self._poller.watch(peer.fileno())
        self._replies = 0
        self._skip = 0  # bytes in the socket that came by the mailbox already
        return peer

    async def call(self, rpc: Rpc, request: Any, token: str, timeout: float | None) -> Any:
        peer = self._socket or self.open()
        deadline = math.inf if timeout is None else monotonic() + timeout
        route = f"{rpc.name} {token}".encode()
        payload = request.SerializeToString()
        size = REQUEST_HEAD.size + len(route) + len(payload)
        holding = held(self._arrays)
        self._crowded = holding.bit_count() >= _MAX_HELD
        if size <= READ_BYTES:  # an empty socket takes this much whole
            peer.send(REQUEST_HEAD.pack(size, len(route), holding) + route + payload)
        else:
            check_request_size(size)
            data = REQUEST_HEAD.pack(size, len(route), holding) + route + payload
            await self._send_in_parts(peer, memoryview(data), deadline)

        # While the worker works, clear up after the call before.
        self._spent: object = None
        self._replies += 1
        if self._skip:
            await self._skip_copy(peer, deadline)
        mailbox = self._slots.get(MAILBOX) if self.spins else None
        if mailbox and (posted := self._poller.collect(mailbox, self._replies)):
            data, self._skip = posted, len(posted)
        else:
            data = await self._receive(peer, deadline)
        failed = REPLY_HEAD.unpack_from(data)[1]
        if failed:
            self._decoder = ImageDecoder()
            raise Refused(common_pb2.Error.FromString(data[REPLY_HEAD.size :]))
        reply = rpc.response.FromString(data[REPLY_HEAD.size :])
        self._spent = request, reply
        return reply

    def decode(self, image: image_pb2.Image) -> Any:
        if not image.HasField("slot"):
            return self._decoder.decode(image)
        number, layout = image.slot, (image.width, image.height, image.pixel_type)
        if self._layouts.get(number) != layout:
            try:
                memory: Any = self._slots[number]
                self._arrays[number] = np.ndarray(shape_of(image), DTYPES[layout[2]], memory)
            except (KeyError, TypeError):
                raise CorruptFrame("an image does not fit the slot that it names") from None
            self._layouts[number] = layout
        pixels = self._arrays[number].view()
        if self._crowded:
            pixels = pixels.copy()
            pixels.flags.writeable = False
        return pixels

    def close(self) -> None:
        """Frames that the agent holds stay as they are: no later connection gets their slots."""
        if self._socket:
            peer, self._socket = self._socket, None
            if self._pid == os.getpid():  # a fork's copy must not keep the connection open
                peer.shutdown(socket.SHUT_RDWR)
            peer.close()
        self._slots, self._arrays, self._layouts, self._decoder = {}, {}, {}, ImageDecoder()

    def __del__(self) -> None:
        self.close()

    async def _ready(self, peer: socket.socket, deadline: float, writing: bool = False) -> None:
        poller = self._poller
        if writing:
            poller = Poller()
            poller.watch(peer.fileno(), writing)
        while not poller.wait(deadline - monotonic()):
            if monotonic() >= deadline:
                raise TimeoutError

    async def _send_in_parts(self, peer: socket.socket, data: memoryview, deadline: float) -> None:
        while data := data[peer.send(data) :]:
            await self._ready(peer, deadline, writing=True)

    async def _skip_copy(self, peer: socket.socket, deadline: float) -> None:
        while self._skip:
            try:
                if not (count := len(peer.recv(self._skip))):
                    raise ConnectionResetError(_CLOSED)
                self._skip -= count
            except BlockingIOError:
                await self._ready(peer, deadline)

    async def _receive(self, peer: socket.socket, deadline: float) -> Any:
        await self._ready(peer, deadline)
        start, extras, _, _ = peer.recvmsg(READ_BYTES, _FD_SPACE, _CLOSE_ON_EXEC)
        if len(start) < REPLY_HEAD.size:
            raise ConnectionResetError(_CLOSED)
        size, _, fresh = REPLY_HEAD.unpack_from(start)
        if fresh:
            self._map(fresh, extras)
        if len(start) == size:
            return start
        check_reply_size(size - REPLY_HEAD.size)
        whole, filled = memoryview(bytearray(size)), len(start)
        whole[:filled] = start
        while filled < size:
            await self._ready(peer, deadline)
            if not (count := peer.recv_into(whole[filled:])):
                raise ConnectionResetError(_CLOSED)
            filled += count
        return whole

    def _map(self, fresh: int, extras: list[tuple[int, int, bytes]]) -> None:
        fds = array.array("i", b"".join(data for _, _, data in extras))
        numbers = [number for number in range(MAX_SLOTS) if fresh >> number & 1]
        try:
            if len(fds) != len(numbers):
                raise CorruptFrame("shared memory did not arrive: too many open files?")
            for number, fd in zip(numbers, fds, strict=True):
                self._slots[number] = Mapping(fd, os.fstat(fd).st_size, writable=False)
                self._layouts.pop(number, None)
        finally:
            for fd in fds:
                os.close(fd)
