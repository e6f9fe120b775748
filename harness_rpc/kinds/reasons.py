"""Why a command was rejected. A reason is short, whatever the size of the command."""

import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from harness_rpc.suggestions import suggest
from harness_rpc.v1 import common_pb2

MAX_TEXT = 120
MAX_ITEMS = 32
MAX_MESSAGE = 1000
MAX_JSON = 8192


@dataclass(frozen=True)
class Reason:
    """One failed check: its stable name, the offending value, the limit and a sentence."""

    check: str
    got: Any = None
    limit: Any = None
    message: str = ""

    def __str__(self) -> str:
        return f"{self.check}: {self.message}"

    @classmethod
    def from_message(cls, reason: common_pb2.Reason) -> "Reason":
        return cls(reason.check, _parse(reason.got_json), _parse(reason.limit_json), reason.message)

    def to_message(self) -> common_pb2.Reason:
        return common_pb2.Reason(
            check=_shorten(str(self.check), MAX_TEXT),
            got_json=json.dumps(brief(self.got)),
            limit_json=json.dumps(brief(self.limit)),
            message=_shorten(str(self.message), MAX_MESSAGE),
        )


class Rejection(Exception):
    """Raised by a failed check, with the Reason to send back."""

    def __init__(self, check: str, got: object, limit: object, message: str) -> None:
        super().__init__(message)
        self.reason = reason(check, got, limit, message)


def reason(check: str, got: object, limit: object, message: str) -> common_pb2.Reason:
    return Reason(check, got, limit, message).to_message()


def brief(value: object, depth: int = 2) -> Any:
    """Any value, cut down in length and depth to one that strict JSON can hold."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str):
        return _shorten(value, MAX_TEXT)
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, int):
        return value if value.bit_length() <= 64 else f"an integer of {value.bit_length()} bits"
    if value is None:
        return None
    if depth and isinstance(value, Mapping):
        items = islice(value.items(), MAX_ITEMS)
        return {str(brief(key, 0)): brief(item, depth - 1) for key, item in items}
    if depth and (isinstance(value, list | tuple) or (type(value) is np.ndarray and value.ndim)):
        shown = [brief(item, depth - 1) for item in value[:MAX_ITEMS]]
        return [*shown, "..."] if len(value) > MAX_ITEMS else shown
    return f"<{type(value).__name__}>"


def show(value: object) -> str:
    """A short `repr` of a value, for a message."""
    return _shorten(repr(brief(value)), 2 * MAX_TEXT)


def _shorten(text: str, length: int) -> str:
    text = text if len(text) <= length else text[:length] + "..."
    return text.encode(errors="backslashreplace").decode()


def _parse(text: str) -> Any:
    # The text may be an agent's, by way of `Command.malformed`.
    try:
        return json.loads(text) if 0 < len(text) <= MAX_JSON else text[:MAX_TEXT] or None
    except (ValueError, RecursionError):
        return text[:MAX_TEXT]


def not_among(check: str, what: str, got: object, choices: Iterable[str]) -> Rejection:
    names = list(choices)
    return Rejection(check, got, names, f"{show(got)} is not {what}; {suggest(got, names)}")
