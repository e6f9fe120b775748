"""The worker's end of a two-way gRPC stream, which any thread may drive without waiting.

grpcio's public API hands each message to and from the call's thread, which costs a third of a round
trip. This calls grpcio's Cython layer directly, and leaves the call's start and end to grpcio.
"""

from collections.abc import Callable
from importlib import import_module
from typing import Any

_core: Any = import_module("grpc._cython.cygrpc")


def send_and_receive(
    context: Any, reply: bytes | None, received: Callable[[bytes | None], None]
) -> None:
    """Sends a reply, if given one, and asks for the next request. The headers must have been sent.

    `received` gets the request once the reply has left, or None at the stream's end. It runs on
    grpcio's one polling thread, so it must neither block nor raise.
    """
    receive = _core.ReceiveMessageOperation(0)

    def finished(_: object) -> tuple[None, tuple[()]]:
        received(receive.message())
        return None, ()

    batch = (receive,) if reply is None else (_core.SendMessageOperation(reply, 0), receive)
    if context._rpc_event.call.start_server_batch(batch, finished):
        received(None)
