"""Strict reading of plain values, and the checks on a message's form that all kinds share."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from google.protobuf.message import Message
from google.protobuf.unknown_fields import UnknownFieldSet

from harness_rpc.kinds.reasons import Reason, Rejection, reason, show
from harness_rpc.v1 import common_pb2, profile_pb2

Pack = Callable[[object, profile_pb2.Command], None]

# The checks that a client can fail while packing. `malformed` comes from the agent, so any other
# name in it is replaced.
_CLIENT_CHECKS = frozenset({"fields", "finite", "shape", "button", "direction", "action"})
_NUMBERS = (int, float, np.integer, np.floating)


def as_number(name: str, value: object, check: str = "fields") -> float:
    if type(value) is np.ndarray and not value.ndim:
        value = value[()]
    if type(value) in (bool, np.timedelta64) or not isinstance(value, _NUMBERS):
        raise Rejection(check, value, "a number", f"{name} must be a number, not {show(value)}")
    try:
        return float(value)
    except OverflowError:
        raise not_finite(name, value) from None


def as_integer(name: str, value: object) -> int:
    number = as_number(name, value)
    if not math.isfinite(number):
        raise not_finite(name, value)
    if not number.is_integer() or abs(number) >= 2**31:
        limit = "a whole number of 32 bits"
        raise Rejection("fields", value, limit, f"{name} must be {limit}, not {show(value)}")
    return int(number)


def as_text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise Rejection("fields", value, "a string", f"{name} must be a string, not {show(value)}")
    try:
        value.encode()
    except UnicodeEncodeError:
        message = f"{name} holds half of a surrogate pair"
        raise Rejection("fields", value, "valid Unicode", message) from None
    return value


def as_texts(name: str, value: object) -> list[str]:
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if not isinstance(value, list | tuple):
        limit = "a list of strings"
        raise Rejection("fields", value, limit, f"{name} must be {limit}, not {show(value)}")
    return [as_text(f"each of {name}", item) for item in value]


def as_names(name: str, value: object) -> list[str]:
    """Strings whose order means nothing, so a set is accepted too."""
    if isinstance(value, set | frozenset):
        return sorted(as_texts(name, list(value)))
    return as_texts(name, value)


def as_numbers(name: str, value: object) -> list[float]:
    if isinstance(value, np.ndarray) and value.ndim == 1:
        if value.dtype == np.float64 and type(value) is np.ndarray:
            return value.tolist()  # type: ignore[no-any-return]
        value = value.tolist()
    if not isinstance(value, list | tuple):
        limit = "a flat list of numbers"
        raise Rejection("shape", value, limit, f"{name} must be {limit}, not {show(value)}")
    return [
        item if type(item) is float else as_number(f"value {index} of {name}", item, "shape")
        for index, item in enumerate(value)
    ]


def as_flag(name: str, value: object) -> bool:
    if value is True or value is False or getattr(value, "dtype", None) == "bool":
        return bool(value)
    raise Rejection("fields", value, "a boolean", f"{name} must be a boolean, not {show(value)}")


def as_table(what: str, value: object) -> Mapping[str, Any]:
    if type(value) is not dict and not isinstance(value, Mapping):
        raise Rejection("fields", value, "a dict", f"{what} must be a dict, not {show(value)}")
    return value


def not_finite(name: str, value: object) -> Rejection:
    return Rejection("finite", value, "a finite number", f"{name} is {show(value)}, not finite")


def int_if_whole(number: float) -> int | float:
    """A whole number as an int, so that pixels can index an array."""
    return int(number) if number.is_integer() else number


def or_malformed(pack: Pack) -> Pack:
    """Decorates a kind's `pack`, so that a Rejection is sent as `malformed` instead of raised."""

    def pack_or_mark(command: object, into: profile_pb2.Command) -> None:
        try:
            pack(command, into)
        except Rejection as rejection:
            into.malformed.CopyFrom(rejection.reason)

    return pack_or_mark


def wrong_form(
    command: profile_pb2.Command, kind: str, check: str, max_bytes: int
) -> common_pb2.Reason | None:
    """The reason to reject a message that is malformed, of another kind or too large."""
    found = command.WhichOneof("kind")
    if found == "malformed":
        claimed = Reason.from_message(command.malformed)
        name = claimed.check if claimed.check in _CLIENT_CHECKS else check
        message = claimed.message or "the command is malformed"
        return reason(name, claimed.got, claimed.limit, message)
    if found != kind:
        what = f"is for a {found}" if found else "is empty"
        return reason(check, found, kind, f"the command {what}; this worker is a {kind}")
    # The size comes first, as reading unknown fields takes memory for each.
    if (size := command.ByteSize()) > max_bytes:
        message = f"the command has {size} bytes; the limit is {max_bytes}"
        return reason(check, size, max_bytes, message)
    return unknown_field(command, check)


def unknown_field(message: Message, check: str) -> common_pb2.Reason | None:
    if len(unknown := UnknownFieldSet(message)):
        number, fields = unknown[0].field_number, list(message.DESCRIPTOR.fields_by_name)
        text = f"{message.DESCRIPTOR.name} has no such field as number {number}"
        return reason(check, number, fields, text)
    for field, value in message.ListFields():
        if field.message_type:
            for part in [value] if isinstance(value, Message) else value:
                if found := unknown_field(part, check):
                    return found
    return None
