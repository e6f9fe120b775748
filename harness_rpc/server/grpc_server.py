"""The gRPC port, with the standard health and reflection services."""

import ipaddress
import socket
from concurrent.futures import ThreadPoolExecutor

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from harness_rpc.errors import ConfigError
from harness_rpc.gate import Owner
from harness_rpc.server.grpc_calls import MAX_STREAMS, GrpcCalls
from harness_rpc.wire.address import join_address
from harness_rpc.wire.grpc_settings import server_options
from harness_rpc.wire.rpcs import RPCS

_MAX_CALLS = MAX_STREAMS + 128


class GrpcServer:
    """Takes its port at once, so that a taken one fails before a slow factory runs."""

    def __init__(self, host: str, port: int, has_token: bool) -> None:
        if not 0 <= port <= 65535:
            raise ConfigError(f"the port is {port}; it must be from 0 to 65535")
        self.host = _resolve(host)
        if not has_token and not ipaddress.ip_address(self.host).is_loopback:
            raise ConfigError(
                f"the host {host!r} can be reached from other machines, so it needs a token: "
                "set HARNESS_WORKER_TOKEN"
            )
        self._server = grpc.server(
            ThreadPoolExecutor(_MAX_CALLS, "harness-grpc"),
            options=server_options(),
            maximum_concurrent_rpcs=_MAX_CALLS,
        )
        address = join_address(self.host, port)
        try:
            self.port = self._server.add_insecure_port(address)
        except RuntimeError:
            raise ConfigError(
                f"can't listen on {address}: the port is taken or forbidden, or the host is not "
                "this machine (--port 0 takes a free port)"
            ) from None

    def start(self, owner: Owner) -> None:
        calls = GrpcCalls(owner)
        services = sorted({rpc.service for rpc in RPCS.values()})
        status = health.HealthServicer()
        for service in services:
            handlers = {r.method: calls.handler(r) for r in RPCS.values() if r.service == service}
            self._server.add_generic_rpc_handlers(
                [grpc.method_handlers_generic_handler(service, handlers)]
            )
            status.set(service, health_pb2.HealthCheckResponse.SERVING)
        health_pb2_grpc.add_HealthServicer_to_server(status, self._server)
        reflection.enable_server_reflection(
            [*services, health.SERVICE_NAME, reflection.SERVICE_NAME], self._server
        )
        self._server.start()

    def close(self) -> None:
        self._server.stop(grace=None)


def _resolve(host: str) -> str:
    """One address. gRPC would take all of a name's, and be content with any one of them."""
    try:
        found = socket.getaddrinfo(host.strip("[]") or "0.0.0.0", None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise ConfigError(f"the host {host!r} has no address: {error}") from None
    return str(min(found)[4][0])
