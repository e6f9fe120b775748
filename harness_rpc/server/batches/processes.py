"""The processes that step a batch's rows, as the worker's own process sees them."""

import os
import socket
import struct
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from time import monotonic

from harness_rpc._lane import Poller, current_core
from harness_rpc.errors import WorkerError
from harness_rpc.isolation import processes
from harness_rpc.server.batches.block import Block
from harness_rpc.server.batches.plan import BatchPlan
from harness_rpc.server.settings import ServerSettings
from harness_rpc.v1 import batch_pb2 as pb
from harness_rpc.wire import json_codec, values

# A message's length, and whether its receiver may busy-wait for the next.
_HEAD = struct.Struct("<I?")
_READ_BYTES = 1 << 16
# A process's own fork can keep its socket open, so a long wait also asks whether it still runs.
_CHECK_SECONDS = 0.5


def send_message(peer: socket.socket, payload: bytes, may_spin: bool = False) -> None:
    peer.sendall(_HEAD.pack(len(payload), may_spin) + payload)


def receive_message(peer: socket.socket) -> tuple[bytes, bool]:
    """Raises ConnectionError once the other end is closed. At most one message is under way."""
    data = peer.recv(_READ_BYTES)
    if len(data) < _HEAD.size:
        raise ConnectionResetError
    length, may_spin = _HEAD.unpack_from(data)
    pieces, missing = [data[_HEAD.size :]], length + _HEAD.size - len(data)
    while missing:
        if not (data := peer.recv(missing, socket.MSG_WAITALL)):
            raise ConnectionResetError
        pieces.append(data)
        missing -= len(data)
    return b"".join(pieces), may_spin


class _RowProcess:
    """One process, with the rows from `first` up to `end`."""

    def __init__(self, start: dict[str, object], block: Block, first: int, end: int) -> None:
        self.start, self._block, self.first, self.end = start, block, first, end
        self.socket, theirs = socket.socketpair()
        with theirs:
            fds = theirs.fileno(), block.fd
            argv = [sys.executable, "-P", "-m", __package__, *map(str, fds)]
            self.process = processes.spawn(argv, stdin=subprocess.PIPE, pass_fds=fds)
        self._poller = Poller()
        self._poller.watch(self.socket.fileno())

    def configure(self) -> None:
        assert self.process.stdin
        with suppress(BrokenPipeError), self.process.stdin as pipe:
            pipe.write(json_codec.dumps(self.start | {"rows": [self.first, self.end]}).encode())

    def send(self, payload: bytes, may_spin: bool = False) -> None:
        with suppress(ConnectionError):  # `receive` will say so
            send_message(self.socket, payload, may_spin)

    def receive(self, may_spin: bool = False) -> bytes:
        while not self._poller.wait(_CHECK_SECONDS, may_spin):
            if self.process.poll() is not None:
                raise ConnectionResetError
        return receive_message(self.socket)[0]

    def wait_until_ready(self) -> None:
        try:
            if error := self.receive():
                raise WorkerError(error.decode())
        except ConnectionError:
            raise WorkerError(f"while it started, {self.stop()}") from None

    def stop(self) -> str:
        """Ends it and what it started, and says how it ended."""
        self.socket.close()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(_CHECK_SECONDS)
        processes.stop(self.process, 0)
        ending = processes.describe_exit(self.process.returncode)
        return f"the process of environments {self.first} to {self.end - 1} {ending}"


class RowProcesses:
    """Passes each request to all processes, and replaces one that dies."""

    def __init__(self, settings: ServerSettings, plan: BatchPlan, block: Block, count: int) -> None:
        self._block, self._opened = block, pb.OpenBatchRequest()
        self._opened.CopyFrom(plan.opened)
        self._start = {"settings": vars(replace(settings, token="")), "plan": vars(plan)}
        # By name and rows: what was set, so that a new process gets it too.
        self._settings_made: dict[object, bytes] = {}
        self._members: list[_RowProcess] = []
        edges = [plan.opened.count * index // count for index in range(count + 1)]
        self._cores = cores = _cores_to_pin(count)
        try:
            for (first, end), core in zip(pairwise(edges), cores, strict=True):
                self._members.append(_RowProcess(self._start_of(core), block, first, end))
            for member in self._members:
                member.configure()
            for member in self._members:
                member.wait_until_ready()
        except BaseException:
            self.close()
            raise

    def run(
        self, request: pb.StepBatchRequest, reply: pb.StepBatchResponse, actions: object
    ) -> None:
        payload, members = request.SerializeToString(), self._members
        # Waking an idle core costs more than many steps. So where each process has a core, those
        # on other cores busy-wait, and the one on ours comes last, as it takes the core from us.
        order, here = list(range(len(members))), current_core()
        if pinned := here in self._cores:
            order.append(order.pop(self._cores.index(here)))
        for index in order:
            members[index].send(payload, pinned and index != order[-1])
        answers = [b""] * len(members)
        for index in reversed(order):
            try:
                answers[index] = members[index].receive(pinned and index != order[-1])
            except ConnectionError:
                answers[index] = self._replace(index, payload)
        reply.MergeFromString(b"".join(answers))
        if actions is None and not reply.failures:
            self._remember(request, payload)

    def close(self) -> None:
        for member in self._members:
            member.socket.close()
        deadline = monotonic() + 2
        for member in self._members:
            with suppress(subprocess.TimeoutExpired):  # it closes its environments
                member.process.wait(max(deadline - monotonic(), 0))
        processes.stop_all([member.process for member in self._members], 0)

    def _start_of(self, core: object, death: str = "") -> dict[str, object]:
        plan = self._start["plan"] | {"opened": self._opened.SerializeToString().hex()}
        return {**self._start, "plan": plan, "core": core, "death": death}

    def _remember(self, request: pb.StepBatchRequest, payload: bytes) -> None:
        if request.attribute.HasField("values"):
            key = request.attribute.name, *request.attribute.rows
            self._settings_made.pop(key, None)
            self._settings_made[key] = payload
        task = (values.unpack(request.reset.options) or {}).get("task")
        if isinstance(task, str) and self._start["plan"]["parts"] is not None:
            self._opened.task = task

    def _replace(self, index: int, payload: bytes) -> bytes:
        """Starts a new process for the same rows, and returns its answer to `payload`."""
        dead = self._members[index]
        start = self._start_of(dead.start["core"], dead.stop())
        member = self._members[index] = _RowProcess(start, self._block, dead.first, dead.end)
        member.configure()
        member.wait_until_ready()
        try:
            for message in (*self._settings_made.values(), payload):
                member.send(message)
                answer = member.receive()
        except ConnectionError:
            raise WorkerError(f"twice in one call, {member.stop()}") from None
        return answer


def _cores_to_pin(count: int) -> Sequence[int | None]:
    """A core for each process, if that takes them all. Linux often wakes two on the same one."""
    cores = sorted(os.sched_getaffinity(0)) if sys.platform == "linux" else []
    return cores if len(cores) == count else [None] * count
