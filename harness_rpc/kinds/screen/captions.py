"""A screen's command in a few words."""

import json
from collections.abc import Mapping
from typing import Any

# A field is left out where it has its default.
_DEFAULTS = {"button": "left", "count": 1, "duration_ms": 400, "args": []}
# These fields are clear from their value alone.
_UNLABELLED = ("button", "direction", "action", "element", "app", "url", "text", "value", "window")


def caption(command: Mapping[str, Any], target: Mapping[str, Any] | None) -> str:
    fields = dict(command)
    words = [fields.pop("type")]
    for lead, x, y in (("", "x", "y"), ("to ", "to_x", "to_y")):
        if x in fields and y in fields:
            words.append(f"{lead}({fields.pop(x):g}, {fields.pop(y):g})")
    for name, value in fields.items():
        if name == "keys":
            words.append("+".join(value))
        elif name in ("text", "value"):
            words.append(json.dumps(value, ensure_ascii=False))
        elif _DEFAULTS.get(name) != value and name != "settle_ms":
            words.append(str(value) if name in _UNLABELLED else f"{name}={value}")
    if target:
        words += "on", target["role"], json.dumps(target["name"], ensure_ascii=False)
    return " ".join(words)
