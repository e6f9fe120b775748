"""Free-form values taken apart, to say where two of them differ."""

import re
import reprlib
from collections.abc import Iterator, Mapping
from typing import Any

_short = reprlib.Repr()
_short.maxstring = _short.maxother = 120
# An app gets whichever port is free, so that is no part of what an episode did.
_OWN_PORT = re.compile(r"(?<=http://127\.0\.0\.1):\d+")


def leaves(value: object, path: str) -> Iterator[tuple[str, Any]]:
    """Each plain value inside nested dicts and lists, and each empty one, with its path."""
    if isinstance(value, Mapping) and value:
        for key, item in value.items():
            yield from leaves(item, f"{path}.{key}")
    elif isinstance(value, list | tuple) and value:
        for index, item in enumerate(value):
            yield from leaves(item, f"{path}[{index}]")
    else:
        yield path, value


def unequal(first: Mapping[str, Any], second: Mapping[str, Any]) -> Iterator[tuple[str, str, str]]:
    """Each path at which two tables of leaves differ, and both values as short texts."""
    for path in {**first, **second}:
        # As text, NaN equals itself and 1 differs from True.
        was, now = repr(first.get(path, ...)), repr(second.get(path, ...))
        if was != now and _OWN_PORT.sub("", was) != _OWN_PORT.sub("", now):
            yield path, _show(first, path), _show(second, path)


def _show(values: Mapping[str, Any], path: str) -> str:
    return _short.repr(values[path]) if path in values else "absent"
