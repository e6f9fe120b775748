"""Calls with none of our client's care, as a stranger's program might make them."""

import grpc

from benchmarks.served import Served
from harness_rpc.addresses import Target
from harness_rpc.client.grpc_transport import open_channel

SECONDS = 60


def channel_to(place: Served) -> grpc.Channel:
    return open_channel(grpc, Target.parse(place.address()))


def start(channel: grpc.Channel, path: str, messages, token: str = ""):
    """On the wire every call is a stream, so this makes any of them."""
    metadata = [("authorization", f"Bearer {token}")] if token else []
    return channel.stream_stream(path)(iter(messages), metadata=metadata, timeout=SECONDS)


def first_answer(call) -> bytes | grpc.RpcError:
    try:
        return next(call)
    except grpc.RpcError as error:
        return error
