"""Serves the lane: a Unix socket and shared memory, for clients on the same host.

It runs on the worker's thread, so every socket is non-blocking. `wire/lane.py` has the framing.
"""

import os
import secrets
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from google.protobuf.message import Message

from harness_rpc._lane import Mapping
from harness_rpc.errors import BadRequest, HarnessError, LimitExceeded
from harness_rpc.frames import Frame, Pixels, describe, render
from harness_rpc.gate import WorkerLoop
from harness_rpc.server.encoding import EncodingSink
from harness_rpc.server.slots import SharedSlot, SlotPool
from harness_rpc.v1 import common_pb2, image_pb2
from harness_rpc.wire import failures, lane
from harness_rpc.wire.lane import READ_BYTES, REPLY_HEAD, REQUEST_HEAD
from harness_rpc.wire.rpcs import MAX_REQUEST_BYTES, UNARY_RPCS, check_request_size, serialise_reply

MAX_CONNECTIONS = 128
_MAILBOX_BIT = 1 << lane.MAILBOX
_ARRAY_FORMATS = (image_pb2.IMAGE_FORMAT_LOSSLESS, image_pb2.IMAGE_FORMAT_RAW)


class LaneServer:
    """Accepts connections from processes of the same user."""

    def __init__(self, loop: WorkerLoop) -> None:
        self.loop = loop
        self.name = f"harness-rpc-{secrets.token_hex(12)}"
        self.connections: list[_LaneConnection] = []
        self.encoders = ThreadPoolExecutor(2, "harness-encode")
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(lane.socket_address(self.name))
        self._listener.listen(MAX_CONNECTIONS)
        self._listener.setblocking(False)
        loop.register(self._listener.fileno(), self._accept)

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
        unserved = [connection for connection in self.connections if not connection.has_been_served]
        if unserved and len(self.connections) == MAX_CONNECTIONS:
            unserved[0].close()  # so that clients without a token can't lock others out
        if len(self.connections) < MAX_CONNECTIONS and lane.same_user(peer):
            self.connections.append(_LaneConnection(self, peer))
        else:
            peer.close()


class _LaneConnection(EncodingSink):
    """A `Caller` on the lane. It sends frames through shared memory where it can."""

    def __init__(self, server: LaneServer, peer: socket.socket) -> None:
        super().__init__()
        self._server, self._loop, self._socket = server, server.loop, peer
        self.slots = SlotPool(server.shared_bytes)
        self._mailbox = self.slots.open_mailbox()
        self._reply_count = 0
        self._last_request: Message | None = None
        self._canvases: list[SharedSlot] = []
        self._read_buffer = bytearray()
        self._write_buffer = memoryview(b"")
        self._route: bytes | None = None  # the last request's `NAME TOKEN`
        self._rpc, self._token = UNARY_RPCS["profile"], b""  # the route, parsed
        self._in_call = False
        self._open = True
        self.has_been_served = False  # a call of it has succeeded
        peer.setblocking(False)
        self._loop.register(peer.fileno(), self._read)

    def canvas(self, height: int, width: int) -> Pixels | None:
        slot = self.slots.take((height, width, 3), image_pb2.PIXEL_TYPE_RGB, canvas=True)
        if slot is None:
            return None
        self._canvases.append(slot)
        return slot.array

    def share(self, fd: int, memory: Mapping) -> int | None:
        return self.slots.share(fd, memory)

    def put_frame(
        self, camera: str, frame: Frame, options: image_pb2.ImageOptions, image: image_pb2.Image
    ) -> None:
        if options.format in _ARRAY_FORMATS or frame.pixel_type == image_pb2.PIXEL_TYPE_DEPTH:
            shape = describe(frame, options, image)
            for canvas in self._canvases:
                if canvas.array is frame.pixels and shape == frame.pixels.shape:
                    image.slot = canvas.number  # the worker drew straight into this slot
                    return
            if slot := self.slots.take(shape, frame.pixel_type, canvas=False):
                render(frame, options, slot.array)
                image.slot = slot.number
                return
        super().put_frame(camera, frame, options, image)

    def send_reply(self, reply: Message) -> None:
        self.has_been_served = True
        if self.deferred:
            self._server.encoders.submit(self._encode_then_reply, reply)
            return
        try:
            payload = serialise_reply(reply)
        except LimitExceeded as error:
            self.send_error(failures.to_message(error))
        else:
            self._send(payload, False)

    def send_error(self, error: common_pb2.Error) -> None:
        self.reset_encoder()
        self._send(error.SerializeToString(), True)

    def close(self) -> None:
        if self._open:
            self._open = False
            self._loop.unregister(self._socket.fileno())
            self._socket.close()
            self.slots.close()
            self._server.connections.remove(self)
            self._loop.disconnect(self)

    def _encode_then_reply(self, reply: Message) -> None:
        try:
            self.encode_deferred()
        except Exception as error:
            send = partial(self._loop.fail_call, self, error, self._token)
        else:
            send = partial(self.send_reply, reply)
        self._loop.call_soon_threadsafe(send)

    def _read(self) -> None:
        try:
            data: bytes | bytearray = self._socket.recv(READ_BYTES)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        if not data or self._in_call:  # a second request before the reply breaks the protocol
            self.close()
            return
        if self._read_buffer:
            self._read_buffer += data
            data = self._read_buffer
        size = route_size = held_slots = 0
        if len(data) >= REQUEST_HEAD.size:
            size, route_size, held_slots = REQUEST_HEAD.unpack_from(data)
            if size > MAX_REQUEST_BYTES or len(data) > size:
                try:
                    check_request_size(size)
                except LimitExceeded as error:
                    self.send_error(failures.to_message(error))
                self.close()
                return
        if len(data) != size:
            self._read_buffer = self._read_buffer or bytearray(data)
            return
        if self._read_buffer:
            data, self._read_buffer = bytes(data), bytearray()
        # Skip a queued call whose client has left: it would delay the others. The check costs a
        # system call, so it is made only where the request can have waited.
        if (self._loop.several_fds_ready or not self.has_been_served) and self._client_left():
            self.close()
            return
        self._in_call = True
        self.slots.busy = held_slots | _MAILBOX_BIT
        self._canvases.clear()
        body_start = REQUEST_HEAD.size + route_size
        try:
            if (route := data[REQUEST_HEAD.size : body_start]) != self._route:
                self._parse_route(bytes(route))
            request = self._rpc.parse(data[body_start:])
        except HarnessError as error:
            self.send_error(failures.to_message(error))
        else:
            self.begin_call(self._rpc, request)
            self._loop.dispatch(self, self._rpc, self._token, request, self._rpc.response())
            # Keep a small request until the next reply has left, so that freeing it delays no one.
            self._last_request = request if size <= READ_BYTES else None

    def _client_left(self) -> bool:
        try:
            return not self._socket.recv(1, socket.MSG_PEEK)
        except OSError as error:
            return not isinstance(error, BlockingIOError)

    def _parse_route(self, route: bytes) -> None:
        name, _, token = route.partition(b" ")
        if (rpc := UNARY_RPCS.get(name.decode(errors="replace"))) is None:
            raise BadRequest(f"there is no call {name[:40]!r}")
        self._route, self._rpc, self._token = route, rpc, token

    def _send(self, payload: bytes, failed: bool) -> None:
        if not self._open:
            return
        new_slots, fds = self.slots.take_unsent() if self.slots.unsent else (0, [])
        data = REPLY_HEAD.pack(REPLY_HEAD.size + len(payload), failed, new_slots) + payload
        self._reply_count += 1
        if self._mailbox and not fds:
            self._mailbox.post(self._reply_count, data)
        try:
            # At least a part always fits: the socket holds at most one short unread reply.
            sent = socket.send_fds(self._socket, [data], fds) if fds else self._socket.send(data)
        except OSError:
            self.close()
            return
        finally:
            for fd in fds:
                os.close(fd)
        if sent == len(data):
            self._in_call = False
        else:
            self._write_buffer = memoryview(data)[sent:]
            self._loop.register(self._socket.fileno(), self._write, writing=True)

    def _write(self) -> None:
        try:
            with suppress(BlockingIOError):
                self._write_buffer = self._write_buffer[self._socket.send(self._write_buffer) :]
        except OSError:
            self.close()
            return
        if not self._write_buffer:
            self._write_buffer, self._in_call = memoryview(b""), False
            self._loop.register(self._socket.fileno(), self._read)
