# cython: language_level=3
"""Turns a free-form value into the types of JSON, which a fast encoder then can't misread."""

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
    kind = type(value)
    if kind is float:
        number = value
        if isfinite(number):
            return value
        return INFINITY if number > 0 else MINUS_INFINITY if number < 0 else NAN
    if kind is str or kind is int or kind is bool or value is None:
        return value
    if kind is not dict and kind is not list:
        return convert(nearest(value), depth)
    if depth >= MAX_DEPTH:
        raise ValueError(f"it is nested more than {MAX_DEPTH} deep, or holds itself")
    depth += 1
    if kind is dict:
        return {
            key if type(key) is str else key_text(key): convert(item, depth)
            for key, item in (<dict>value).items()
        }
    return [convert(item, depth) for item in <list>value]


cdef object nearest(object value):
    """The value of a plain type that stands for this one, though not yet its contents."""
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
        key = nearest(key)
    if isinstance(key, (list, tuple, dict)):
        raise TypeError("a key must be a string or a number")
    return key if type(key) is str else json.dumps(key)
