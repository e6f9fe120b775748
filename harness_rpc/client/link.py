"""What a transport gives the client."""

from typing import Any, Protocol

from harness_rpc.v1 import common_pb2, image_pb2
from harness_rpc.wire.rpcs import Rpc


class Refused(Exception):
    """The worker answered with an error."""

    def __init__(self, error: common_pb2.Error) -> None:
        self.error = error


class Link(Protocol):
    """Makes one call at a time. It connects when needed, also after `close`.

    The coroutines of a blocking link never suspend.
    """

    async def call(self, rpc: Rpc, request: Any, token: str, timeout: float | None) -> Any:
        """Raises Refused, TimeoutError, or ConnectionError where another try may work."""

    def decode(self, image: image_pb2.Image) -> Any:
        """Must be given every image of a reply before the next call."""

    def close(self) -> None:
        """Drops the connection, and with it any reply that is still to come."""
