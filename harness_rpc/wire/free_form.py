"""Free-form values as JSON, which keeps 3 apart from 3.0 and every digit of a large integer.

msgspec is several times as quick with numbers. `json` takes the two things that it refuses: the
numbers that are not finite, and half a surrogate pair.
"""

import json
from typing import Any

import msgspec

from harness_rpc._plain import plain

_encode, _decode = msgspec.json.Encoder().encode, msgspec.json.Decoder().decode


def dumps(value: object) -> str:
    tree = plain(value)
    try:
        return _encode(tree).decode()
    except UnicodeEncodeError:
        return json.dumps(tree, separators=(",", ":"), default=lambda raw: float(bytes(raw)))


def loads(text: str | bytes) -> Any:
    try:
        return _decode(text)
    except (msgspec.DecodeError, UnicodeError):
        return json.loads(text)


def valid_text(text: str) -> str:
    """A worker's text may hold half a surrogate pair, which UTF-8 can't."""
    return text.encode(errors="backslashreplace").decode()
