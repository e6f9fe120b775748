"""Creates a worker, serves it and closes it, all on the calling thread."""

import inspect
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness_rpc.addresses import is_loopback
from harness_rpc.errors import ConfigError, HarnessError, LaunchError
from harness_rpc.gate import Gate, RecordFiles, WorkerAdapter, WorkerLoop
from harness_rpc.kinds import profile_dict
from harness_rpc.packages.importing import describe_exception, import_object
from harness_rpc.server.binding import advertised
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
        loop, line = _open(settings, cleanup, None)
        line["copies"] = []  # the port and the lane of each further worker
        profile = loop.gate.profile_reply.profile
        if settings.copies > 1 and profile_dict(profile).get("shares_process"):
            for _ in range(settings.copies - 1):
                copy = _open(replace(settings, record_socket=None), cleanup, loop)[1]
                line["copies"].append((copy["address"][1], copy["lane"]))
        yield loop, line


def _open(
    settings: ServerSettings, cleanup: ExitStack, parent: WorkerLoop | None
) -> tuple[WorkerLoop, dict[str, Any]]:
    token = check_token(settings.token).encode()
    embodiment = Path(settings.embodiment) if settings.embodiment else None
    files = RecordFiles(settings.record_socket)  # before the factory can start a program
    server = _bind(settings)
    worker = WorkerAdapter(_create(settings, embodiment))
    cleanup.callback(_close, worker)
    gate = Gate(worker, embodiment, token, files)
    name = gate.profile_reply.profile.name
    if gate.needs_token and not token:
        raise ConfigError(f"{name} drives a real screen, so set HARNESS_WORKER_TOKEN")
    cleanup.callback(gate.close)
    loop = WorkerLoop(gate, parent)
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


def _create(settings: ServerSettings, embodiment: Path | None) -> object:
    factory = import_object(settings.factory, Path(settings.folder))
    options: dict[str, Any] = dict(settings.options)
    signature = inspect.signature(factory)
    if embodiment and "embodiment" in signature.parameters:
        options.setdefault("embodiment", embodiment)
    try:
        signature.bind(**options)
    except TypeError as error:
        takes = ", ".join(signature.parameters) or "none"
        raise ConfigError(f"{settings.factory}: {error}; its options are: {takes}") from None
    try:
        return factory(**options)
    except HarnessError:
        raise
    except (Exception, SystemExit) as error:
        if isinstance(error, TypeError) and _raised_forwarding(error, options):
            raise ConfigError(f"{settings.factory}: {error}") from None
        raise LaunchError(f"{settings.factory} raised {describe_exception(error)}") from error


def _raised_forwarding(error: TypeError, options: dict[str, Any]) -> bool:
    """Whether the error arose in a function that got some of `options` through `**kwargs`.

    That is where Python raises it when the function passes on an option that its callee lacks.
    """
    *_, (frame, _line) = traceback.walk_tb(error.__traceback__)
    arguments = inspect.getargvalues(frame)
    return any(name in options for name in arguments.locals.get(arguments.keywords or "", ()))


def _close(worker: WorkerAdapter) -> None:
    with suppress(HarnessError):  # already logged, or the worker has no `close`
        worker.call("close", {})
