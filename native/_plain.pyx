# cython: language_level=3
"""Converts a value to JSON's built-in types, so that msgspec encodes it as `json` would."""

from libc.math cimport isfinite

import json
import os
from collections.abc import Mapping

from msgspec import Raw

cdef enum:
    MAX_DEPTH = 512

# JSON has no such numbers, and the encoder would write null.
cdef object NAN = Raw(b"NaN"), INFINITY = Raw(b"Infinity"), MINUS_INFINITY = Raw(b"-Infinity")


def plain(value):
    """Raises TypeError for what JSON can't hold, and ValueError past the limit of nesting."""
    return convert(value, 0)


cdef object convert(object value, int depth):
    cdef double number
    cls = type(value)
    if cls is float:
        number = value
        if isfinite(number):
            return value
        return INFINITY if number > 0 else MINUS_INFINITY if number < 0 else NAN
    if cls is str or cls is int or cls is bool or value is None:
        return value
    if cls is not dict and cls is not list:
        return convert(to_builtin(value), depth)
    if depth >= MAX_DEPTH:
        raise ValueError(f"it is nested more than {MAX_DEPTH} deep, or holds itself")
    depth += 1
    if cls is dict:
        return {
            key if type(key) is str else key_text(key): convert(item, depth)
            for key, item in (<dict>value).items()
        }
    return [convert(item, depth) for item in <list>value]


cdef object to_builtin(object value):
    """Converts the value itself to a built-in type, but not the items inside it."""
    if isinstance(value, (list, tuple)):
        return list(value)
    if hasattr(value, "tolist"):  # NumPy's arrays and scalars
        listed = value.tolist()
        if listed is None or type(listed) in (list, tuple, dict, str, bool, int, float):
            return listed
    if isinstance(value, str):
        return "".join(value)  # an enum's own `str` may be its name
    if isinstance(value, int):
        return int(value)
    if isinstance(value, float):
        return float(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    raise TypeError(f"a {type(value).__name__} is not a number, string, list or dict")


cdef object key_text(object key):
    if key is not None and type(key) not in (bool, int, float):
        key = to_builtin(key)
    if isinstance(key, (list, tuple, dict)):
        raise TypeError("a key must be a string or a number")
    return key if type(key) is str else json.dumps(key)
