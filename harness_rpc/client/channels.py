"""Opens a gRPC channel, with TLS if the address asks for it."""

import os
from typing import Any

import grpc

from harness_rpc.addresses import Target
from harness_rpc.wire.grpc_settings import client_options

# gRPC reads this when its first channel opens. By default it logs each worker's exit and each
# failed connection to standard error. The caller gets an exception for those that matter.
os.environ.setdefault("GRPC_VERBOSITY", "NONE")


def open_channel(library: Any, target: Target) -> Any:
    """`library` is `grpc` or `grpc.aio`. Blocks to fetch a pinned certificate, unless cached."""
    options: list[tuple[str, int | str]] = [*client_options()]
    if not target.tls:
        return library.insecure_channel(target.host_port, options)
    roots = None
    if target.fingerprint:
        from harness_rpc.client.tls import fetch_pinned_certificate  # slow to import

        roots, name = fetch_pinned_certificate(target)
        options.append(("grpc.ssl_target_name_override", name))
    return library.secure_channel(target.host_port, grpc.ssl_channel_credentials(roots), options)
