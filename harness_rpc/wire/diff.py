"""Finds where two nested values of dicts and lists differ."""

import re
import reprlib
from collections.abc import Iterator, Mapping
from typing import Any

_short = reprlib.Repr()
_short.maxstring = _short.maxother = 120
# A local app gets any free port, so a different port does not count as a difference.
_LOCAL_PORT = re.compile(r"(?<=http://127\.0\.0\.1):\d+")


def flatten(value: object, path: str) -> Iterator[tuple[str, Any]]:
    """Yields the path, such as `state.pose[2]`, and value of each scalar or empty container."""
    if isinstance(value, Mapping) and value:
        for key, item in value.items():
            yield from flatten(item, f"{path}.{key}")
    elif isinstance(value, list | tuple) and value:
        for index, item in enumerate(value):
            yield from flatten(item, f"{path}[{index}]")
    else:
        yield path, value


def differences(
    first: Mapping[str, Any], second: Mapping[str, Any]
) -> Iterator[tuple[str, str, str]]:
    """Yields each path at which two flattened values differ, and both sides as short text."""
    for path in {**first, **second}:
        # As text, NaN equals itself and 1 differs from True.
        was, now = repr(first.get(path, ...)), repr(second.get(path, ...))
        if was != now and _LOCAL_PORT.sub("", was) != _LOCAL_PORT.sub("", now):
            yield path, _show(first, path), _show(second, path)


def _show(values: Mapping[str, Any], path: str) -> str:
    return _short.repr(values[path]) if path in values else "absent"
