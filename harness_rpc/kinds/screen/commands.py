"""Desktop and browser commands, between dicts and messages.

The protos define the commands: a dict's `type` names a member of the `action` oneof, and
its other keys are that member's fields.
"""

from collections.abc import Callable, Mapping
from typing import Any

from google.protobuf.descriptor import FieldDescriptor

from harness_rpc.kinds.reasons import Rejection, not_among, show
from harness_rpc.kinds.values import as_integer, as_number, as_text, as_texts, int_if_whole
from harness_rpc.v1 import profile_pb2

DEFAULTS: dict[str, dict[str, Any]] = {
    "click": {"button": "left", "count": 1},
    "drag": {"duration_ms": 400},
    "scroll": {"amount": 5},
    "wait": {"ms": 1000},
    "act": {"action": "click"},
}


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
        }
        self._read = readers[descriptor.type]

    def _as_choice(self, name: str, value: object) -> int:
        if isinstance(value, str) and value in self.choices:
            return self.choices[value]
        raise not_among(name, f"a known {name}", value, self.choices)

    def put(self, message: Any, value: object) -> None:
        if self.is_list:
            getattr(message, self.name).extend(self._read(self.name, value))
        else:
            setattr(message, self.name, self._read(self.name, value))

    def get(self, message: Any) -> Any:
        """The plain value, or None. An enum's number that has no name stays a number."""
        value = getattr(message, self.name)
        if self.is_list:
            return value[:]
        if not message.HasField(self.name):
            return None
        if self.choices:
            return self._names.get(value, value)
        return int_if_whole(value) if isinstance(value, float) else value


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
        action, defaults = getattr(message, name), DEFAULTS.get(name, {})
        plain = {"type": name}
        for key, field in self.types[name].items():
            if (value := field.get(action)) is not None or (value := defaults.get(key)) is not None:
                plain[key] = value
        if (settle_ms := self._settle.get(message)) is not None:
            plain["settle_ms"] = settle_ms
        return plain
