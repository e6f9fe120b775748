"""The gRPC port, with the standard health and reflection services."""

from codecs import BOM_UTF8
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, ClassVar

import grpc
from google.protobuf import descriptor_pool
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from harness_rpc.addresses import SERVING_PORTS, join_address
from harness_rpc.gate import WorkerLoop
from harness_rpc.server.binding import cannot_listen, choose_host
from harness_rpc.server.grpc_calls import MAX_STREAMS, AdmissionInterceptor, GrpcCalls
from harness_rpc.server.settings import ServerSettings
from harness_rpc.wire.grpc_settings import server_options
from harness_rpc.wire.rpcs import RPCS

_MAX_CALLS = MAX_STREAMS + 128


class _PoolWithMethods:
    """protobuf's pool finds no method by name, which `grpcurl describe SERVICE.METHOD` needs."""

    _SERVICES: ClassVar = {f"{rpc.service}.{rpc.method}": rpc.service for rpc in RPCS.values()}

    def FindFileContainingSymbol(self, symbol: str) -> Any:
        pool = descriptor_pool.Default()
        return pool.FindFileContainingSymbol(self._SERVICES.get(symbol, symbol))

    def __getattr__(self, name: str) -> Any:
        return getattr(descriptor_pool.Default(), name)


class GrpcServer:
    """Binds its port when it is made, so that a busy port fails before a slow factory runs."""

    def __init__(self, settings: ServerSettings) -> None:
        self.host = choose_host(settings.host, settings.port, bool(settings.token))
        self._admission = AdmissionInterceptor()
        self._server = grpc.server(
            ThreadPoolExecutor(_MAX_CALLS, "harness-grpc"),
            interceptors=[self._admission],
            options=server_options(),
            maximum_concurrent_rpcs=_MAX_CALLS,
        )
        address = join_address(self.host, settings.port)
        try:
            if settings.tls_cert:
                files = Path(settings.tls_key), Path(settings.tls_cert)
                key, chain = (file.read_bytes().removeprefix(BOM_UTF8) for file in files)
                credentials = grpc.ssl_server_credentials([(key, chain)])
                self.port = self._server.add_secure_port(address, credentials)
            else:
                self.port = self._server.add_insecure_port(address)
        except RuntimeError:
            raise cannot_listen(self.host, settings.port) from None
        SERVING_PORTS.add(self.port)

    def start(self, loop: WorkerLoop) -> None:
        self._admission.gate = loop.gate
        calls = GrpcCalls(loop)
        services = sorted({rpc.service for rpc in RPCS.values()})
        status = health.HealthServicer()
        for service in services:
            handlers = {r.method: calls.handler(r) for r in RPCS.values() if r.service == service}
            generic = grpc.method_handlers_generic_handler(service, handlers)
            self._server.add_generic_rpc_handlers([generic])
            status.set(service, health_pb2.HealthCheckResponse.SERVING)
        health_pb2_grpc.add_HealthServicer_to_server(status, self._server)
        pool: Any = _PoolWithMethods()
        reflection.enable_server_reflection(
            [*services, health.SERVICE_NAME, reflection.SERVICE_NAME], self._server, pool
        )
        self._server.start()

    def close(self) -> None:
        self._server.stop(grace=None)
