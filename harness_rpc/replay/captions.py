"""A command in a few words."""

import json
from collections.abc import Mapping
from typing import Any

_MAX_CHARS = 200
# Said only where they differ from these.
_USUAL = {"button": "left", "count": 1, "duration_ms": 400, "args": []}
# These need no name beside their value.
_BARE = ("button", "direction", "action", "element", "app", "url", "text", "value", "window")


def caption(command: Any, target: Mapping[str, Any] | None = None) -> str:
    """`target` is the element that it names."""
    if command is None:
        return "a command that was malformed or too large to keep"
    if not isinstance(command, Mapping):
        text = " ".join(f"{target:z.3f}" for target in command)
    elif "type" in command:
        text = " ".join(_screen_words(dict(command)))
        if target:
            text += f" on {target['role']} {json.dumps(target['name'], ensure_ascii=False)}"
    else:
        held = [
            *command.get("keys", ()),
            *(f"{name} button" for name in command.get("buttons", ())),
        ]
        moves = [f"{axis} {command[axis]:+.4g}" for axis in ("dx", "dy") if command.get(axis)]
        text = "  ".join(filter(None, [" + ".join(held), *moves])) or "nothing held"
    return text if len(text) <= _MAX_CHARS else f"{text[:_MAX_CHARS]}…"


def _screen_words(fields: dict[str, Any]) -> list[str]:
    words = [fields.pop("type")]
    for lead, x, y in (("", "x", "y"), ("to ", "to_x", "to_y")):
        if x in fields and y in fields:
            words.append(f"{lead}({fields.pop(x):g}, {fields.pop(y):g})")
    for name, value in fields.items():
        if name == "keys":
            words.append("+".join(value))
        elif name in ("text", "value"):
            words.append(json.dumps(value, ensure_ascii=False))
        elif _USUAL.get(name) != value and name != "settle_ms":
            words.append(str(value) if name in _BARE else f"{name}={value}")
    return words
