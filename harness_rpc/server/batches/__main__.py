"""A process that steps some rows of a batch. `processes` starts it."""

import atexit
import gc
import math
import os
import socket
import sys
from contextlib import ExitStack, suppress
from time import monotonic
from typing import Any

from harness_rpc._lane import Poller
from harness_rpc.gate import Gate, RecordFiles, WorkerAdapter
from harness_rpc.server.batches.block import Block
from harness_rpc.server.batches.plan import BatchPlan
from harness_rpc.server.batches.processes import receive_message, send_message
from harness_rpc.server.batches.rows import Rows, as_harness_error
from harness_rpc.server.factories import close_worker, create_worker
from harness_rpc.server.settings import ServerSettings
from harness_rpc.v1 import batch_pb2 as pb
from harness_rpc.wire import failures, json_codec, values
from harness_rpc.wire.memory import keep_freed_pages


def make_rows(start: dict[str, Any], fd: int, gates: list[Gate], cleanup: ExitStack) -> Rows:
    settings = ServerSettings(**start["settings"])
    sys.path += [entry for entry in settings.path if entry not in sys.path]
    opened = pb.OpenBatchRequest.FromString(bytes.fromhex(start["plan"]["opened"]))
    plan = BatchPlan(**start["plan"] | {"opened": opened})
    block = Block(plan.observation_space, opened.count, fd)
    os.close(fd)
    workers = []
    for _ in range(*start["rows"]):
        workers.append(create_worker(settings))
        cleanup.callback(close_worker, workers[-1])

    def gate_of(worker: object) -> tuple[Gate, bytes]:
        gates.append(Gate(WorkerAdapter(worker), settings.embodiment_file, b"", RecordFiles(None)))
        cleanup.callback(gates[-1].close)
        return gates[-1], b""

    return plan.rows(workers, gate_of, start["rows"][0], block, start["death"])


def serve(peer: socket.socket, rows: Rows, gates: list[Gate]) -> None:
    poller, may_spin = Poller(), False
    poller.watch(peer.fileno())
    while True:
        # A worker in real time moves on while the trainer thinks.
        due = min([gate.run_timers() for gate in gates]) if gates else math.inf
        if not poller.wait(due - monotonic(), may_spin):
            continue
        payload, may_spin = receive_message(peer)
        request = pb.StepBatchRequest.FromString(payload)
        reply = pb.StepBatchResponse()
        try:
            rows.run(request, reply, values.unpack(request.actions))
        except Exception as error:
            reply.failures.add(error=failures.to_message(as_harness_error(error)))
        send_message(peer, reply.SerializeToString())


def main(socket_fd: int, block_fd: int) -> None:
    start = json_codec.loads(sys.stdin.buffer.read())
    peer, gates = socket.socket(fileno=socket_fd), list[Gate]()
    peer.set_inheritable(False)
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    keep_freed_pages()
    with ExitStack() as cleanup, suppress(ConnectionError):
        try:
            rows = make_rows(start, block_fd, gates, cleanup)
        except Exception as error:
            send_message(peer, str(as_harness_error(error)).encode(errors="replace"))
            return
        if start["core"] is not None:  # only now, so that the environments' own threads stay free
            os.sched_setaffinity(0, [start["core"]])
        gc.freeze()
        send_message(peer, b"")
        serve(peer, rows, gates)


main(*map(int, sys.argv[1:]))
atexit._run_exitfuncs()
os._exit(0)  # without waiting for threads, which a worker may have left
