"""Turns the status that ends a gRPC call into an exception."""

import base64
from enum import IntEnum
from urllib.parse import unquote

from harness_rpc.addresses import Target
from harness_rpc.errors import HarnessError, Unsupported
from harness_rpc.v1 import common_pb2
from harness_rpc.wire.failures import ERROR_METADATA, ErrorReply

_Status = IntEnum(
    "_Status",
    "OK CANCELLED UNKNOWN INVALID_ARGUMENT DEADLINE_EXCEEDED NOT_FOUND ALREADY_EXISTS "
    "PERMISSION_DENIED RESOURCE_EXHAUSTED FAILED_PRECONDITION ABORTED OUT_OF_RANGE "
    "UNIMPLEMENTED INTERNAL UNAVAILABLE DATA_LOSS UNAUTHENTICATED",
    start=0,
)
_RETRYABLE = {
    _Status.OK,  # with no reply
    _Status.CANCELLED,
    _Status.DEADLINE_EXCEEDED,  # a proxy's: our deadlines are not sent
    # The worker's own limits come with an `Error`. Without one, its server had too many calls at
    # once, and did not run this one.
    _Status.RESOURCE_EXHAUSTED,
    _Status.UNAVAILABLE,
}
# 200 with no gRPC status is a stream that was reset. The others come from proxies.
_RETRYABLE_HTTP = {"200", "429", "502", "503", "504"}


def error_of(raw_headers: dict[bytes, bytes], target: Target) -> Exception:
    """Why a call with these headers and trailers failed. ConnectionError if a retry may work."""
    headers = {key.decode("latin-1"): text.decode("latin-1") for key, text in raw_headers.items()}
    if "grpc-status" not in headers:
        if (http_status := headers.get(":status", "200")) in _RETRYABLE_HTTP:
            return ConnectionError(f"the call was broken off (HTTP status {http_status})")
        return HarnessError(f"{target} gave the HTTP status {http_status:.20}, and no gRPC reply")
    try:
        if ERROR_METADATA in headers:  # base64, with or without its padding
            error = base64.b64decode(headers[ERROR_METADATA] + "==")
            return ErrorReply(common_pb2.Error.FromString(error))
        status = _Status(int(headers["grpc-status"]))
    except ValueError:
        return ConnectionError("it sent a malformed status")
    details = " ".join(unquote(headers.get("grpc-message", "")).split())
    if status in _RETRYABLE:
        return ConnectionError(details or "it ended the call")
    error_type = Unsupported if status == _Status.UNIMPLEMENTED else HarnessError
    return error_type(f"{target} gave the gRPC status {status.name}: {details}")
