"""Reads, calls and sets an environment's attributes, for the holder of the run's token."""

from typing import Any

from harness_rpc.errors import BadRequest, Unsupported
from harness_rpc.v1 import batch_pb2
from harness_rpc.wire import values


def check_attribute(request: batch_pb2.BatchAttribute, count: int) -> None:
    name, rows = request.name, request.rows[:]
    if name in ("step", "reset", "close", "send", "recv") or name.startswith("__"):
        raise BadRequest(f"{name} can't be reached as an attribute; use the vector's own method")
    if rows != sorted(set(rows)) or (rows and rows[-1] >= count):
        raise BadRequest(f"the rows must rise, and be below {count}")
    if request.HasField("values") and len(request.values.items) != (wanted := len(rows) or count):
        raise BadRequest(f"there are {len(request.values.items)} values for {wanted} environments")


def use_attribute(env: Any, request: batch_pb2.BatchAttribute, position: int) -> Any:
    """`position` is that of this environment among the rows of the request."""
    if request.HasField("values"):
        env.set_wrapper_attr(request.name, values.unpack(request.values.items[position]))
        return None
    try:
        found = env.get_wrapper_attr(request.name)
    except AttributeError:
        raise Unsupported(f"the environment has no attribute {request.name[:80]!r}") from None
    if callable(found) and request.HasField("arguments"):
        return found(*values.unpack(request.arguments), **values.unpack(request.keywords) or {})
    return found
