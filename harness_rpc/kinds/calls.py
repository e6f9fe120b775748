"""Makes a Call of its four plain functions, so that all calls fail in the same ways."""

from collections.abc import Callable, Mapping
from typing import Any

from google.protobuf.message import Message

from harness_rpc.errors import BadRequest
from harness_rpc.kinds.base import Call
from harness_rpc.kinds.reasons import Rejection, show
from harness_rpc.kinds.values import unknown_field
from harness_rpc.suggestions import suggest
from harness_rpc.v1 import profile_pb2

MAX_REQUEST_BYTES = 1 << 20


def make_call(
    name: str,
    request: type[Message],
    reply: type[Message],
    parameters: tuple[str, ...],
    pack: Callable[[dict[str, Any]], Message],
    arguments: Callable[[Any, profile_pb2.Profile], dict[str, Any]],
    fill: Callable[[Any, Any], None],
    result: Callable[[Any], dict[str, Any]],
) -> Call:
    """`pack` gets known arguments that are not None. Any of the three may raise Rejection."""

    def checked_pack(given: Mapping[str, Any]) -> Message:
        for key in given:
            if key not in parameters:
                raise BadRequest(f"{name} has no argument {show(key)}; {suggest(key, parameters)}")
        try:
            return pack({key: value for key, value in given.items() if value is not None})
        except Rejection as error:
            raise BadRequest(f"{name}: {error}") from None

    def checked_arguments(message: Message, profile: profile_pb2.Profile) -> dict[str, Any]:
        if (size := message.ByteSize()) > MAX_REQUEST_BYTES:
            raise BadRequest(f"{name}: the request has {size} bytes, above {MAX_REQUEST_BYTES}")
        if unknown := unknown_field(message, "fields"):
            raise BadRequest(f"{name}: {unknown.message}")
        try:
            return arguments(message, profile)
        except (Rejection, BadRequest) as error:
            raise BadRequest(f"{name}: {error}") from None

    def checked_fill(given: object, into: Message) -> None:
        try:
            fill(given, into)
        except KeyError as error:
            raise ValueError(f"the result of {name} lacks {error}") from None
        except (Rejection, TypeError, ValueError, AttributeError, OverflowError) as error:
            raise ValueError(f"the result of {name} is unusable: {error}") from None

    return Call(request, reply, parameters, checked_pack, checked_arguments, checked_fill, result)


def as_flag(name: str, value: object) -> bool:
    if value is True or value is False or getattr(value, "dtype", None) == "bool":
        return bool(value)
    raise Rejection("fields", value, "a boolean", f"{name} must be a boolean, not {show(value)}")


def as_table(what: str, value: object) -> Mapping[str, Any]:
    if type(value) is not dict and not isinstance(value, Mapping):
        raise Rejection("fields", value, "a dict", f"{what} must be a dict, not {show(value)}")
    return value
