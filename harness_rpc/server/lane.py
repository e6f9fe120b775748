"""Serves the local lane from the owner thread, which a client can never make wait."""

import os
import secrets
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

from harness_rpc.errors import BadRequest, HarnessError, LimitExceeded
from harness_rpc.frames import Frame, Pixels, describe, render
from harness_rpc.gate import WorkerLoop
from harness_rpc.server.encoding import Encoding
from harness_rpc.server.slots import Slot, Slots
from harness_rpc.v1 import common_pb2, image_pb2
from harness_rpc.wire import failures, lane
from harness_rpc.wire.lane import READ_BYTES, REPLY_HEAD, REQUEST_HEAD
from harness_rpc.wire.rpcs import (
    MAX_REQUEST_BYTES,
    RPCS,
    STREAMS,
    Rpc,
    check_request_size,
    serialise_reply,
)

MAX_CONNECTIONS = 128
_MAILBOX_BIT = 1 << lane.MAILBOX
_ARRAY_FORMATS = (image_pb2.IMAGE_FORMAT_LOSSLESS, image_pb2.IMAGE_FORMAT_RAW)
_CALLS = {name.encode(): rpc for name, rpc in RPCS.items() if name not in STREAMS}


class LaneServer:
    def __init__(self, owner: WorkerLoop) -> None:
        self.owner = owner
        self.name = f"harness-rpc-{secrets.token_hex(12)}"
        self.connections: list[_Connection] = []
        self.encoders = ThreadPoolExecutor(2, "harness-encode")
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(lane.socket_address(self.name))
        self._listener.listen(MAX_CONNECTIONS)
        self._listener.setblocking(False)
        owner.watch(self._listener.fileno(), self._accept)

    def close(self) -> None:
        self._listener.close()
        for connection in list(self.connections):
            connection.close()

    def shared_bytes(self) -> int:
        return sum(connection.slots.size for connection in self.connections)

    def _accept(self) -> None:
        try:
            peer, _ = self._listener.accept()
        except OSError:
            return
        strangers = [connection for connection in self.connections if not connection.served]
        if strangers and len(self.connections) == MAX_CONNECTIONS:
            strangers[0].close()  # those who never showed a good token can't keep others out
        if len(self.connections) < MAX_CONNECTIONS and lane.same_user(peer):
            self.connections.append(_Connection(self, peer))
        else:
            peer.close()


class _Connection:
    def __init__(self, server: LaneServer, peer: socket.socket) -> None:
        self._server, self._owner, self._socket = server, server.owner, peer
        self.slots = Slots(server.shared_bytes)
        self._mailbox = self.slots.open_mailbox()
        self._replies = 0
        self._request: object = None
        self._encoding = Encoding()
        self._canvases: list[Slot] = []
        self._unread = bytearray()
        self._unsent = memoryview(b"")
        self._route: bytes | None = None
        self._target: tuple[Rpc, bytes]
        self._calling = False
        self._open = True
        self.served = False
        peer.setblocking(False)
        self._owner.watch(peer.fileno(), self._read)

    def canvas(self, height: int, width: int) -> Pixels | None:
        slot = self.slots.take((height, width, 3), image_pb2.PIXEL_TYPE_RGB, True)
        if slot is None:
            return None
        self._canvases.append(slot)
        return slot.array

    def put(
        self, camera: str, frame: Frame, options: image_pb2.ImageOptions, image: image_pb2.Image
    ) -> None:
        if options.format in _ARRAY_FORMATS or frame.pixel_type == image_pb2.PIXEL_TYPE_DEPTH:
            shape = describe(frame, options, image)
            for drawn in self._canvases:
                if drawn.array is frame.pixels and shape == frame.pixels.shape:
                    image.slot = drawn.number
                    return
            if slot := self.slots.take(shape, frame.pixel_type, False):
                render(frame, options, slot.array)
                image.slot = slot.number
                return
        self._encoding.put(camera, frame, options, image)

    def answer(self, reply: Any) -> None:
        self.served = True
        if self._encoding.postponed:
            self._server.encoders.submit(self._answer_later, reply)
            return
        try:
            payload = serialise_reply(reply)
        except LimitExceeded as error:
            self.refuse(failures.to_message(error))
        else:
            self._send(payload, False)

    def refuse(self, error: common_pb2.Error) -> None:
        self._encoding.start_over()
        self._send(error.SerializeToString(), True)

    def close(self) -> None:
        if self._open:
            self._open = False
            self._owner.forget(self._socket.fileno())
            self._socket.close()
            self.slots.close()
            self._server.connections.remove(self)
            self._owner.hang_up(self)

    def _answer_later(self, reply: Any) -> None:
        try:
            self._encoding.finish()
        except Exception as error:
            self._owner.post(partial(self._owner.refuse, self, error, self._target[1]))
        else:
            self._owner.post(partial(self.answer, reply))

    def _read(self) -> None:
        try:
            data: bytes | bytearray = self._socket.recv(READ_BYTES)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        if not data or self._calling:
            self.close()
            return
        if self._unread:
            self._unread += data
            data = self._unread
        size = route_size = held = 0
        if len(data) >= REQUEST_HEAD.size:
            size, route_size, held = REQUEST_HEAD.unpack_from(data)
            if size > MAX_REQUEST_BYTES or len(data) > size:
                try:
                    check_request_size(size)
                except LimitExceeded as error:
                    self.refuse(failures.to_message(error))
                self.close()
                return
        if len(data) != size:
            self._unread = self._unread or bytearray(data)
            return
        if self._unread:
            data, self._unread = bytes(data), bytearray()
        # Only these can have waited long. Run for nobody, they would hold up those who still wait.
        if (self._owner.crowded or not self.served) and self._hung_up():
            self.close()
            return
        self._calling = True
        self.slots.busy = held | _MAILBOX_BIT
        self._canvases.clear()
        body = REQUEST_HEAD.size + route_size
        try:
            if (route := data[REQUEST_HEAD.size : body]) != self._route:
                self._follow(bytes(route))
            rpc, token = self._target
            request = rpc.parse(data[body:])
        except HarnessError as error:
            self.refuse(failures.to_message(error))
        else:
            self._encoding.begin(rpc, request)
            self._owner.dispatch(self, rpc, token, request, rpc.response())
            # The one before is freed now, when nobody waits. A large one is not worth keeping.
            self._request = request if size <= READ_BYTES else None

    def _hung_up(self) -> bool:
        try:
            return not self._socket.recv(1, socket.MSG_PEEK)
        except OSError as error:
            return not isinstance(error, BlockingIOError)

    def _follow(self, route: bytes) -> None:
        name, _, token = route.partition(b" ")
        if name not in _CALLS:
            raise BadRequest(f"there is no call {name[:40]!r}")
        self._route, self._target = route, (_CALLS[name], token)

    def _send(self, payload: bytes, failed: bool) -> None:
        if not self._open:
            return
        fresh, fds = self.slots.hand_over() if self.slots.fresh else (0, [])
        data = REPLY_HEAD.pack(REPLY_HEAD.size + len(payload), failed, fresh) + payload
        self._replies += 1
        if self._mailbox and not fds:
            self._mailbox.post(self._replies, data)
        try:
            # At most a short reply lies unread before this one, so there is room for a first part.
            sent = socket.send_fds(self._socket, [data], fds) if fds else self._socket.send(data)
        except OSError:
            self.close()
            return
        finally:
            for fd in fds:
                os.close(fd)
        if sent == len(data):
            self._calling = False
        else:
            self._unsent = memoryview(data)[sent:]
            self._owner.watch(self._socket.fileno(), self._write, writing=True)

    def _write(self) -> None:
        try:
            with suppress(BlockingIOError):
                self._unsent = self._unsent[self._socket.send(self._unsent) :]
        except OSError:
            self.close()
            return
        if not self._unsent:
            self._unsent, self._calling = memoryview(b""), False
            self._owner.watch(self._socket.fileno(), self._read)
