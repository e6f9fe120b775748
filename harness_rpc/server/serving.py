"""A worker's life in its process: made, served and closed on the calling thread."""

import inspect
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from harness_rpc.errors import ConfigError, HarnessError, LaunchError
from harness_rpc.gate import Gate, HeldWorker, RecordFiles, WorkerLoop
from harness_rpc.kinds import profile_dict
from harness_rpc.packages.importing import describe_exception, import_object
from harness_rpc.server.lane import LaneServer
from harness_rpc.server.settings import ServerSettings
from harness_rpc.wire import lane
from harness_rpc.wire.tokens import check_token

if TYPE_CHECKING:
    from harness_rpc.server.grpc_server import GrpcServer
    from harness_rpc.server.http_server import HttpServer


class Listening(NamedTuple):
    name: str
    host: str
    port: int
    lane: str
    stop: Callable[[], None]
    copies: tuple[tuple[int, str], ...] = ()  # the port and the lane of each further worker


def serve(settings: ServerSettings, ready: Callable[[Listening], None]) -> None:
    """Serves until `stop` is called."""
    with ExitStack() as cleanup:
        owner, listening = _open(settings, cleanup, None)
        if settings.copies > 1 and profile_dict(owner.gate.identity.profile).get("shares_process"):
            copy = replace(settings, record_socket=None)
            copies = [_open(copy, cleanup, owner)[1] for _ in range(settings.copies - 1)]
            listening = listening._replace(copies=tuple((each.port, each.lane) for each in copies))
        ready(listening)
        owner.run()


def _open(
    settings: ServerSettings, cleanup: ExitStack, host: WorkerLoop | None
) -> tuple[WorkerLoop, Listening]:
    token = check_token(settings.token).encode()
    embodiment = Path(settings.embodiment) if settings.embodiment else None
    files = RecordFiles(settings.record_socket)  # before the factory can start a program
    port = _port_class(settings.http)(settings)
    worker = HeldWorker(_create(settings, embodiment))
    cleanup.callback(_close, worker)
    gate = Gate(worker, embodiment, token, files)
    name = gate.identity.profile.name
    if gate.needs_token and not token:
        raise ConfigError(f"{name} drives a real screen, so set HARNESS_WORKER_TOKEN")
    cleanup.callback(gate.close)
    owner = WorkerLoop(gate, host)
    if lane.AVAILABLE and not settings.http:
        local = LaneServer(owner)
        cleanup.callback(local.close)
        gate.identity.lane = local.name
    port.start(owner)
    cleanup.callback(port.close)
    return owner, Listening(name, port.host, port.port, gate.identity.lane, owner.stop)


def _port_class(http: bool) -> "type[GrpcServer | HttpServer]":
    if http:
        from harness_rpc.server.http_server import HttpServer

        return HttpServer
    from harness_rpc.server.grpc_server import GrpcServer

    return GrpcServer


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
        # A factory of `**options` hands a wrong one on.
        complaints = ("takes no arguments", *(f"keyword argument {name!r}" for name in options))
        if options and isinstance(error, TypeError) and any(c in str(error) for c in complaints):
            raise ConfigError(f"{settings.factory}: {error}") from None
        raise LaunchError(f"{settings.factory} raised {describe_exception(error)}") from error


def _close(worker: HeldWorker) -> None:
    with suppress(HarnessError):  # it is in the log, or the worker has no `close`
        worker.call("close", {})
