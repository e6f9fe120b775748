"""The optional commands and fields. A worker gets only those that its profile lists."""

from collections.abc import Iterator, Mapping
from typing import Any

INPUT_FEATURES = ("modifiers", "mouse_down", "key_down", "drag_path", "pixel_scroll")
"""The features of complete input by pointer and keys, for a profile's `input_features`."""

# By type of command, and by field.
_COMMANDS = {
    "mouse_down": "mouse_down",
    "mouse_up": "mouse_down",
    "key_down": "key_down",
    "key_up": "key_down",
    "answer": "answer",
    "upload": "upload",
}
_FIELDS = {
    "click": {"keys": "modifiers"},
    "drag": {"keys": "modifiers", "path": "drag_path", "button": "drag_path"},
    "scroll": {"keys": "modifiers", "dx": "pixel_scroll"},
}


def features_used(command: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Each feature that a command needs, with the part of the command that needs it."""
    name = command["type"]
    if name in _COMMANDS:
        yield _COMMANDS[name], name
    elif name == "click" and "x" not in command:
        yield "mouse_down", "click without x and y"
    for field, feature in _FIELDS.get(name, {}).items():
        if field in command:
            yield feature, f"{name} with {field}"
