"""Converts between Python's values, NumPy's among them, and the messages `Array` and `Value`."""

from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from harness_rpc.errors import BadRequest
from harness_rpc.v1 import value_pb2
from harness_rpc.wire.json_codec import valid_text

# protobuf parses 100 levels of messages, and each level of a value takes two.
MAX_DEPTH = 24

DTYPES = {name: np.dtype(name) for name in (np.dtype(code).name for code in "?bhiqBHIQefdFD")}
_NAMES = {dtype: name for name, dtype in DTYPES.items()}  # `dtype.name` takes microseconds

SlotMemory = Callable[[int], Any]
"""Gives the shared memory of a slot of the lane."""


@dataclass(frozen=True)
class Opaque:
    """Stands in for an object that can't be sent, as nothing is ever pickled."""

    type_name: str


def pack_array(array: np.ndarray | np.generic, into: value_pb2.Array) -> None:
    into.dtype = _NAMES[array.dtype]
    into.shape.extend(array.shape)
    into.data = array.tobytes()


def view_array(message: value_pb2.Array, memory: SlotMemory | None = None) -> np.ndarray:
    """A read-only view of the message's bytes or of its slot. Raises BadRequest."""
    try:
        dtype, shape = DTYPES[message.dtype], message.shape[:]
        if memory and message.HasField("slot"):
            return np.ndarray(shape, dtype, memory(message.slot), message.offset)
        return np.frombuffer(message.data, dtype).reshape(shape)
    except (KeyError, TypeError, ValueError, OverflowError):
        what = f"{message.dtype[:40]!r} in the shape {message.shape[:8]}"
        raise BadRequest(f"an array's bytes are not numbers of {what}") from None


def pack(
    value: Any,
    into: value_pb2.Value,
    strict: bool = False,
    put: Callable[[np.ndarray, value_pb2.Array], None] = pack_array,
    depth: int = 0,
) -> None:
    """An object that can't be sent becomes an `Opaque` or, with `strict`, raises BadRequest.

    `put` fills the message of each array.
    """
    if isinstance(value, np.ndarray) and value.dtype in _NAMES:
        put(value, into.array)
    elif value is None:
        into.SetInParent()
    elif isinstance(value, np.generic) and value.dtype in _NAMES:
        pack_array(value, into.scalar)
    elif isinstance(value, bool):
        into.flag = value
    elif isinstance(value, int):
        if value.bit_length() < 64:
            into.integer = value
        else:
            into.large_integer = str(value)
    elif isinstance(value, float):
        into.number = value
    elif isinstance(value, str):
        into.text = valid_text(value)
    elif isinstance(value, bytes):
        into.data = value
    elif depth >= MAX_DEPTH:
        _refuse(f"{type(value).__name__} nested over {MAX_DEPTH} deep", into, strict)
    elif isinstance(value, Mapping):
        table = into.table
        table.SetInParent()
        for key, item in value.items():
            pack(key, table.keys.add(), strict, pack_array, depth + 1)
            pack(item, table.values.add(), strict, put, depth + 1)
    elif (field := _sequence_field(value, into)) is not None:
        field.SetInParent()
        for item in value:
            pack(item, field.items.add(), strict, put, depth + 1)
    else:
        _refuse(type(value).__name__, into, strict)


def unpack(message: value_pb2.Value, read: Callable[[value_pb2.Array], Any] | None = None) -> Any:
    """Arrays are new and writable, unless `read` makes them. Raises BadRequest."""
    kind = message.WhichOneof("kind")
    if kind is None:
        return None
    held = getattr(message, kind)
    if kind == "array":
        return read(held) if read else view_array(held).copy()
    if kind in ("flag", "integer", "number", "text", "data"):
        return held
    if kind == "scalar":
        return view_array(held)[()]
    if kind == "opaque":
        return Opaque(held)
    try:
        if kind == "large_integer":
            return int(held)
        if kind == "table":
            pairs = zip(held.keys, held.values, strict=True)
            return {unpack(key): unpack(item, read) for key, item in pairs}
        items = [unpack(item, read) for item in held.items]
        if kind == "graph":
            from gymnasium.spaces import GraphInstance

            return GraphInstance(*items)
    except (TypeError, ValueError):
        raise BadRequest(f"a value's {kind} is malformed") from None
    if kind == "objects":
        return np.fromiter(items, object, len(items))
    return items if kind == "list" else tuple(items)


def _sequence_field(value: object, into: value_pb2.Value) -> value_pb2.Values | None:
    if isinstance(value, tuple):
        return into.graph if type(value).__name__ == "GraphInstance" else into.tuple
    if isinstance(value, list | deque):
        return into.list
    return into.objects if isinstance(value, np.ndarray) and value.ndim else None


def _refuse(what: str, into: value_pb2.Value, strict: bool) -> None:
    if strict:
        raise BadRequest(f"a {what} can't be sent; use numbers, text, arrays, lists and dicts")
    into.opaque = what
