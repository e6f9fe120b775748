"""JSON for values that have no schema, such as a worker's state.

Unlike protobuf's `Struct`, JSON keeps 3 apart from 3.0, and every digit of a large integer. msgspec
does the work, as it is faster. `json` handles what msgspec refuses: NaN, infinities, and strings
with a lone surrogate.
"""

import json
from typing import Any

import msgspec

from harness_rpc._plain import plain

_encode, _decode = msgspec.json.Encoder().encode, msgspec.json.Decoder().decode


def dumps(value: object) -> str:
    """Also takes NumPy values, tuples and paths. Raises TypeError or ValueError."""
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
    """Escapes lone surrogates, which a worker's text may hold and UTF-8 can't encode."""
    return text.encode(errors="backslashreplace").decode()
