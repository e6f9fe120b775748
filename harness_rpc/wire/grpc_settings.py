"""The gRPC settings that differ from gRPC's defaults."""

import math
import os

from harness_rpc.errors import ConfigError
from harness_rpc.wire.rpcs import MAX_REPLY_BYTES, MAX_REQUEST_BYTES

_MAX_KEEPALIVE_SECONDS = 86400


def keepalive_seconds() -> float:
    """Each end pings after this much silence, and gives up after twice as much more."""
    setting = os.environ.get("HARNESS_KEEPALIVE_SECONDS", "10")
    try:
        seconds = float(setting)
    except ValueError:
        seconds = math.nan
    if not math.isfinite(seconds):
        raise ConfigError(f"HARNESS_KEEPALIVE_SECONDS is {setting!r}, not a number")
    return min(max(0.1, seconds), _MAX_KEEPALIVE_SECONDS)


def server_options() -> list[tuple[str, int]]:
    interval_ms = int(keepalive_seconds() * 1000)
    return [
        ("grpc.keepalive_time_ms", interval_ms),
        ("grpc.keepalive_timeout_ms", 2 * interval_ms),
        ("grpc.http2.ping_timeout_ms", 2 * interval_ms),
        ("grpc.keepalive_permit_without_calls", 1),
        # Neither end limits how many pings the other may send.
        ("grpc.http2.max_pings_without_data", 0),
        ("grpc.http2.min_ping_interval_without_data_ms", 50),
        ("grpc.http2.max_ping_strikes", 0),
        ("grpc.so_reuseport", 0),
        ("grpc.max_receive_message_length", MAX_REQUEST_BYTES),
        ("grpc.max_send_message_length", MAX_REPLY_BYTES),
    ]
