"""Desktop and browser commands: as messages, as captions, and those that `harness check` tries.

The protos define the commands: a dict's `type` names a member of the `action` oneof, and
its other keys are that member's fields.
"""

import json
import random
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from google.protobuf.descriptor import FieldDescriptor

from harness_rpc.kinds.base import ProfileDict
from harness_rpc.kinds.reasons import Rejection, not_among, show
from harness_rpc.kinds.values import as_integer, as_number, as_text, as_texts, int_if_whole
from harness_rpc.v1 import desktop_pb2, profile_pb2

NOTCH_PIXELS = 100
"""How far a notch of the wheel counts as scrolling."""

DEFAULTS: dict[str, dict[str, Any]] = {
    "click": {"button": "left", "count": 1},
    "mouse_down": {"button": "left"},
    "mouse_up": {"button": "left"},
    "drag": {"duration_ms": 400},
    "scroll": {"amount": 5},
    "wait": {"ms": 1000},
    "act": {"action": "click"},
}
_PIXEL_SCROLL_DEFAULTS = {"dx": 0, "dy": 0}
# In these commands an empty list is left out, as their lists belong to optional features.
_POINTER_COMMANDS = ("click", "drag", "scroll")
_DIRECTIONS = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}
# A caption leaves these out where they have their defaults.
_UNSAID = {**DEFAULTS["click"], **DEFAULTS["drag"], **_PIXEL_SCROLL_DEFAULTS, "args": []}
# In a caption, these fields are clear from their value alone.
_UNLABELLED = ("button", "direction", "action", "element", "app", "url", "text", "value", "window")


def drag_path(command: Mapping[str, Any]) -> list[list[float]]:
    """The `[x, y]` points of a `drag` command, whether it has a `path` or two ends."""
    return command.get("path") or [[command["x"], command["y"]], [command["to_x"], command["to_y"]]]


def scroll_pixels(command: Mapping[str, Any]) -> tuple[float, float]:
    """How far a `scroll` command goes to the right and down, at 100 pixels for a notch."""
    if "dx" in command:
        return command["dx"], command["dy"]
    across, down = _DIRECTIONS[command["direction"]]
    return across * command["amount"] * NOTCH_PIXELS, down * command["amount"] * NOTCH_PIXELS


def _as_points(name: str, value: object) -> list[desktop_pb2.ScreenPoint]:
    points = value.tolist() if isinstance(value, np.ndarray) else value
    if not isinstance(points, list | tuple) or not all(
        isinstance(point, list | tuple) and len(point) == 2 for point in points
    ):
        limit = "a list of [x, y]"
        raise Rejection("fields", value, limit, f"{name} must be {limit}, not {show(value)}")
    return [
        desktop_pb2.ScreenPoint(x=as_number(f"an x of {name}", x), y=as_number(f"a y of {name}", y))
        for x, y in points
    ]


class CommandField:
    """One field of one command."""

    def __init__(self, descriptor: Any) -> None:
        self.name: str = descriptor.name
        self.is_list: bool = not descriptor.has_presence
        values = descriptor.enum_type.values if descriptor.enum_type else []
        prefix = values[0].name.removesuffix("UNSPECIFIED") if values else ""
        self.choices: dict[str, int] = {
            v.name.removeprefix(prefix).lower(): v.number for v in values if v.number
        }
        self._names = {number: name for name, number in self.choices.items()}
        readers: dict[int, Callable[[str, object], Any]] = {
            FieldDescriptor.TYPE_DOUBLE: as_number,
            FieldDescriptor.TYPE_SINT32: as_integer,
            FieldDescriptor.TYPE_STRING: as_texts if self.is_list else as_text,
            FieldDescriptor.TYPE_ENUM: self._as_choice,
            FieldDescriptor.TYPE_MESSAGE: _as_points,
        }
        self._read = readers[descriptor.type]
        self._is_path: bool = descriptor.type == FieldDescriptor.TYPE_MESSAGE

    def _as_choice(self, name: str, value: object) -> int:
        if isinstance(value, str) and value in self.choices:
            return self.choices[value]
        raise not_among(name, f"a known {name}", value, self.choices)

    def put(self, message: Any, value: object) -> None:
        if self.is_list:
            getattr(message, self.name).extend(self._read(self.name, value))
        else:
            setattr(message, self.name, self._read(self.name, value))

    def plain(self, value: Any) -> Any:
        """A message's value as a plain one. An enum's number that has no name stays a number."""
        if type(value) is float:
            return int_if_whole(value)
        if self._is_path:
            return [[int_if_whole(point.x), int_if_whole(point.y)] for point in value]
        if self.is_list:
            return value[:]
        return self._names.get(value, value)


class ScreenCommands:
    """The commands of the kind `desktop` or `browser`."""

    def __init__(self, kind: str) -> None:
        self.kind = kind
        command: Any = profile_pb2.Command.DESCRIPTOR.fields_by_name[kind].message_type
        self._settle = CommandField(command.fields_by_name["settle_ms"])
        self.types = {
            action.name: {field.name: CommandField(field) for field in action.message_type.fields}
            for action in command.oneofs_by_name["action"].fields
        }
        self.choices = {
            name: [(key, field.choices) for key, field in fields.items() if field.choices]
            for name, fields in self.types.items()
        }

    def pack(self, command: object, into: profile_pb2.Command) -> None:
        """Raises Rejection. A field that is None counts as left out, as models often send those."""
        if not isinstance(command, Mapping):
            text = f"a {self.kind}'s command is a dict with a type, not {show(command)}"
            raise Rejection("fields", command, "a dict", text)
        name = command.get("type")
        if not isinstance(name, str) or name not in self.types:
            raise not_among("fields", f"a type of {self.kind} command", name, self.types)
        fields, message = self.types[name], getattr(into, self.kind)
        action = getattr(message, name)
        action.SetInParent()
        for key, value in command.items():
            if key == "type":
                continue
            if key != "settle_ms" and key not in fields:
                raise not_among("fields", f"a field of {name}", key, [*fields, "settle_ms"])
            if value is None:
                continue
            if key == "settle_ms":
                self._settle.put(message, value)
            else:
                fields[key].put(action, value)

    def unpack(self, command: profile_pb2.Command) -> dict[str, Any] | None:
        """An absent field that has no default is left out."""
        message = getattr(command, self.kind)
        name = message.WhichOneof("action")
        if name is None:
            return None
        given = {field.name: value for field, value in getattr(message, name).ListFields()}
        by_pixels = "dx" in given or "dy" in given
        defaults = _PIXEL_SCROLL_DEFAULTS if by_pixels else DEFAULTS.get(name, {})
        plain: dict[str, Any] = {"type": name}
        for key, field in self.types[name].items():
            if key in given:
                plain[key] = field.plain(given[key])
            elif key in defaults:
                plain[key] = defaults[key]
            elif field.is_list and name not in _POINTER_COMMANDS:
                plain[key] = []
        if message.HasField("settle_ms"):
            plain["settle_ms"] = int_if_whole(message.settle_ms)
        return plain


def caption(command: Mapping[str, Any], target: Mapping[str, Any] | None) -> str:
    fields = dict(command)
    words = [fields.pop("type")]
    for lead, x, y in (("", "x", "y"), ("to ", "to_x", "to_y")):
        if x in fields and y in fields:
            words.append(f"{lead}({fields.pop(x):g}, {fields.pop(y):g})")
    if path := fields.pop("path", None):
        ends = [f"({x:g}, {y:g})" for x, y in (path[0], path[-1])]
        words.append(" to ".join(ends) + (f" in {len(path) - 1} legs" if path[2:] else ""))
    for name, value in fields.items():
        if name == "keys":
            words.append(("with " if words[0] in _POINTER_COMMANDS else "") + "+".join(value))
        elif name == "files":
            words.append(", ".join(value))
        elif name in ("text", "value"):
            words.append(json.dumps(value, ensure_ascii=False))
        elif _UNSAID.get(name) != value and name != "settle_ms":
            words.append(str(value) if name in _UNLABELLED else f"{name}={value}")
    if target:
        words += "on", target["role"], json.dumps(target["name"], ensure_ascii=False)
    return " ".join(words)


def idle_command(profile: ProfileDict, state: Mapping[str, Any]) -> object:
    return {"type": "noop"}


def probe_commands(profile: ProfileDict, state: Mapping[str, Any], count: int) -> list[Any]:
    """They only move the pointer."""
    rng, width, height = random.Random(0), profile["screen"]["width"], profile["screen"]["height"]
    return [
        {"type": "move", "x": rng.randrange(width), "y": rng.randrange(height)}
        for _ in range(count)
    ]
