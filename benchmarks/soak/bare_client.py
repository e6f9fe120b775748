"""Calls with none of our client's care, as a stranger's program might make them."""

import ssl

import grpc

from benchmarks.served import Served

SECONDS = 60


def channel_to(place: Served) -> grpc.Channel:
    certificate = ssl.get_server_certificate(("127.0.0.1", place.port)).encode()
    options = [
        ("grpc.enable_http_proxy", 0),
        ("grpc.enable_retries", 0),
        ("grpc.use_local_subchannel_pool", 1),  # a new channel is a new connection
        ("grpc.max_receive_message_length", -1),
    ]
    credentials = grpc.ssl_channel_credentials(certificate)
    return grpc.secure_channel(f"127.0.0.1:{place.port}", credentials, options)


def start(channel: grpc.Channel, path: str, messages, token: str = ""):
    """On the wire every call is a stream, so this makes any of them."""
    metadata = [("authorization", f"Bearer {token}")] if token else []
    return channel.stream_stream(path)(iter(messages), metadata=metadata, timeout=SECONDS)


def first_answer(call) -> bytes | grpc.RpcError:
    try:
        return next(call)
    except grpc.RpcError as error:
        return error
