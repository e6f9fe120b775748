"""Opens a gRPC channel with the protection that its address asks for."""

import os
from typing import Any

import grpc

from harness_rpc.addresses import Target
from harness_rpc.wire.grpc_settings import client_options

# gRPC reads this as its first channel opens. It would log each worker's exit and each failed try
# to standard error; what matters of either reaches the caller as an error.
os.environ.setdefault("GRPC_VERBOSITY", "NONE")


def open_channel(library: Any, target: Target) -> Any:
    """`library` is `grpc` or `grpc.aio`. It blocks unless `prepare` was called for the target."""
    if not target.tls:
        return library.insecure_channel(target.host_port, client_options())
    roots, options = prepare(target)
    credentials = grpc.ssl_channel_credentials(roots)
    return library.secure_channel(target.host_port, credentials, [*client_options(), *options])


def prepare(target: Target) -> tuple[bytes | None, list[tuple[str, str]]]:
    if not target.fingerprint:
        return None, []
    from harness_rpc.client.pinning import fetch_pinned

    pinned = fetch_pinned(target)
    return pinned.pem, [("grpc.ssl_target_name_override", pinned.name)]


def explain(target: Target, details: str) -> str:
    """gRPC's words for a failed connection, with the remedy where the two ends disagree on TLS."""
    said = details.lower()
    if "certificate_verify_failed" in said or "hostname verification" in said:
        if target.fingerprint:
            return "its certificate has expired, or is no longer the one of the fingerprint"
        return (
            "no known authority vouches for its certificate; give the whole line that it printed, "
            "or HOST:PORT#FINGERPRINT"
        )
    if target.tls and "wrong_version_number" in said:
        return (
            "it does not speak TLS, so it was sent no token; if a mesh or a tunnel protects the "
            f"way, use plaintext://{target.host_port}"
        )
    if not target.tls and "failed to connect" in said and "refused" not in said:
        return f"{details} (if it speaks TLS, give the whole line that it printed)"
    return details
