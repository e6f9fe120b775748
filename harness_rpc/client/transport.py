"""The interface that the local lane and gRPC both implement."""

from typing import Protocol

from harness_rpc.frames import EncodedImage, Pixels
from harness_rpc.v1 import common_pb2, image_pb2
from harness_rpc.wire.rpcs import Request, Response, Rpc


class ErrorReply(Exception):
    """The worker answered with an `Error` message. `Connection` turns it into a HarnessError."""

    def __init__(self, error: common_pb2.Error) -> None:
        self.error = error


class Transport(Protocol):
    """Sends one request at a time to a worker. It connects when needed, also after `close`.

    In the blocking client its coroutines block the thread and never suspend.
    """

    async def call(
        self, rpc: Rpc[Request, Response], request: Request, token: str, timeout: float | None
    ) -> Response:
        """Raises ErrorReply, TimeoutError, or ConnectionError if a retry may work."""

    def decode(self, image: image_pb2.Image) -> Pixels | EncodedImage:
        """Call this for every image of a reply before the next call: images build on each other."""

    def close(self) -> None:
        """Drops the connection, and with it any reply that is still to come."""
