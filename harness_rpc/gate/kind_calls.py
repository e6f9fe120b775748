"""Runs a kind's read-only call, and tells a broken worker from arguments that it can't take."""

from contextlib import suppress
from typing import Any

from harness_rpc.errors import BadRequest, Unsupported, WorkerError
from harness_rpc.gate.episode import ServedEpisode
from harness_rpc.kinds.calls import KindCall
from harness_rpc.v1.profile_pb2 import Profile


def run_kind_call(
    episode: ServedEpisode, profile: Profile, call: KindCall[Any, Any], request: Any, reply: Any
) -> None:
    """Fills `reply`.

    A WorkerError takes the episode's score away, so no choice of arguments may cause one.

    Raises:
        WorkerError: The worker also fails the plainest request of this call.
        BadRequest: It fails only with these arguments.
    """

    def ask(request: Any, reply: Any) -> None:
        reply.Clear()
        result = episode.call(call.name, **call.arguments(request, profile))
        episode.fill_header(reply.header)
        try:
            call.fill(result, reply)
        except ValueError as error:
            raise WorkerError(f"{call.name}() returned what can't be sent: {error}") from error

    with suppress(WorkerError):
        return ask(request, reply)
    with suppress(BadRequest, Unsupported):
        ask(call.request(**call.plain_fields(profile)), call.reply())
    try:
        ask(request, reply)  # the failure may have passed
    except WorkerError:
        raise BadRequest(
            f"{call.name}: the worker fails with these arguments, and not with plain ones"
        ) from None
