"""Creates a worker, serves it and closes it, all on the calling thread."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from harness_rpc.addresses import is_loopback
from harness_rpc.errors import ConfigError
from harness_rpc.gate import Gate, RecordFiles, WorkerAdapter, WorkerLoop
from harness_rpc.server.batches.service import BatchService
from harness_rpc.server.binding import advertised
from harness_rpc.server.factories import close_worker, create_worker
from harness_rpc.server.lane import LaneServer
from harness_rpc.server.settings import ServerSettings
from harness_rpc.wire import lane
from harness_rpc.wire.tokens import check_token

if TYPE_CHECKING:
    from harness_rpc.server.grpc_server import GrpcServer
    from harness_rpc.server.http_server import HttpServer


@contextmanager
def serving(settings: ServerSettings) -> Iterator[tuple[WorkerLoop, dict[str, Any]]]:
    """Gives the loop to run, and the JSON line that says where the worker listens."""
    with ExitStack() as cleanup:
        yield _open(settings, cleanup)


def _open(settings: ServerSettings, cleanup: ExitStack) -> tuple[WorkerLoop, dict[str, Any]]:
    token = check_token(settings.token).encode()
    files = RecordFiles(settings.record_socket)  # before the factory can start a program
    server = _bind(settings)
    worker = create_worker(settings, settings.envs)
    cleanup.callback(close_worker, worker)
    gate = Gate(WorkerAdapter(worker), settings.embodiment_file, token, files)
    name = gate.profile_reply.profile.name
    if gate.needs_token and not token:
        raise ConfigError(f"{name} drives a real screen, so set HARNESS_WORKER_TOKEN")
    cleanup.callback(gate.close)
    loop = WorkerLoop(gate)
    batches = BatchService(replace(settings, token=token.decode()), worker, loop)
    cleanup.callback(batches.close)
    gate.add_handlers(batches.handlers)
    if lane.AVAILABLE and not settings.http:
        lane_server = LaneServer(loop)
        cleanup.callback(lane_server.close)
        gate.profile_reply.lane = lane_server.name
    server.start(loop)
    cleanup.callback(server.close)
    line: dict[str, Any] = {"worker": name, "address": [advertised(server.host), server.port]}
    if settings.fingerprint:
        line["fingerprint"] = settings.fingerprint
    elif not is_loopback(server.host):
        line["plaintext"] = True
    return loop, line | {"lane": gate.profile_reply.lane}


def _bind(settings: ServerSettings) -> "GrpcServer | HttpServer":
    """Imports only the server that is used, to keep start-up short."""
    if settings.http:
        from harness_rpc.server.http_server import HttpServer

        return HttpServer(settings)
    from harness_rpc.server.grpc_server import GrpcServer

    return GrpcServer(settings)
