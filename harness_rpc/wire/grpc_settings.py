"""The gRPC options that both ends need, where gRPC's defaults are wrong for us."""

import os

from harness_rpc.errors import ConfigError
from harness_rpc.wire.rpcs import MAX_REPLY_BYTES, MAX_REQUEST_BYTES

Options = list[tuple[str, int]]


def _keepalive() -> Options:
    """Pings detect a dead peer. Neither end limits how many the other may send."""
    setting = os.environ.get("HARNESS_KEEPALIVE_SECONDS", "10")
    try:
        interval_ms = max(100, int(float(setting) * 1000))
    except (ValueError, OverflowError):
        raise ConfigError(f"HARNESS_KEEPALIVE_SECONDS is {setting!r}, not a number") from None
    return [
        ("grpc.keepalive_time_ms", interval_ms),
        ("grpc.keepalive_timeout_ms", 2 * interval_ms),
        ("grpc.http2.ping_timeout_ms", 2 * interval_ms),
        ("grpc.min_reconnect_backoff_ms", max(2000, 2 * interval_ms)),  # also limits a handshake
        ("grpc.keepalive_permit_without_calls", 1),
        ("grpc.http2.max_pings_without_data", 0),
    ]


def server_options() -> Options:
    return [
        *_keepalive(),
        ("grpc.http2.min_ping_interval_without_data_ms", 50),
        ("grpc.http2.max_ping_strikes", 0),
        ("grpc.so_reuseport", 0),
        ("grpc.max_receive_message_length", MAX_REQUEST_BYTES),
        ("grpc.max_send_message_length", MAX_REPLY_BYTES),
    ]


def client_options() -> Options:
    return [
        *_keepalive(),
        ("grpc.enable_http_proxy", 0),
        ("grpc.enable_retries", 0),  # the client retries by itself, knowing what is safe
        ("grpc.use_local_subchannel_pool", 1),  # a new channel is a new connection
        ("grpc.max_receive_message_length", MAX_REPLY_BYTES),
    ]
