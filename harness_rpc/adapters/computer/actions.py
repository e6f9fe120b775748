"""Turns the providers' computer actions into commands, with points still in the model's pixels.

Beside the protocol's commands there are three that only look: `screenshot`, `zoom` with its
`region`, and `cursor_position`.
"""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from harness_rpc.kinds.keys import chord
from harness_rpc.skills import SkillError
from harness_rpc.suggestions import suggest

MAX_REPEAT = 100

Command = dict[str, Any]
_Point = tuple[float, float]
_Fields = TypeVar("_Fields", bound=Struct)

# Anthropic's clicks, each with its button and count.
_CLICKS = {
    "left_click": ("left", 1),
    "right_click": ("right", 1),
    "middle_click": ("middle", 1),
    "double_click": ("left", 2),
    "triple_click": ("left", 3),
}
# For each action: the fields that it needs, and those that it may have too.
_ANTHROPIC = {
    **dict.fromkeys(_CLICKS, ("", "coordinate text")),
    "mouse_move": ("coordinate", ""),
    "left_click_drag": ("coordinate", "start_coordinate text"),
    "left_mouse_down": ("", "coordinate"),
    "left_mouse_up": ("", "coordinate"),
    "scroll": ("scroll_direction scroll_amount", "coordinate text"),
    "type": ("text", ""),
    "key": ("text", "repeat"),
    "hold_key": ("text duration", ""),
    "wait": ("duration", ""),
    "screenshot": ("", "region"),
    "zoom": ("region", ""),
    "cursor_position": ("", ""),
}
_OPENAI = {
    "click": ("x y", "button keys"),
    "double_click": ("x y", "keys"),
    "move": ("x y", "keys"),
    "drag": ("path", "keys"),
    "scroll": ("x y", "scroll_x scroll_y keys"),
    "keypress": ("keys", ""),
    "type": ("text", ""),
    "wait": ("", ""),
    "screenshot": ("", ""),
}


class _AnthropicFields(Struct, frozen=True):
    coordinate: _Point | None = None
    start_coordinate: _Point | None = None
    text: str = ""
    repeat: int = 1
    duration: Annotated[float, Meta(ge=0)] = 0
    scroll_direction: str = ""
    scroll_amount: int = 0
    region: tuple[float, float, float, float] | None = None


class _PathPoint(Struct, frozen=True):
    x: float
    y: float


class _OpenAIFields(Struct, frozen=True):
    x: float = 0
    y: float = 0
    button: Literal["left", "right", "wheel", "middle", "back", "forward"] = "left"
    keys: tuple[str, ...] = ()
    path: tuple[_PathPoint, ...] = ()
    scroll_x: float = 0
    scroll_y: float = 0
    text: str = ""


def commands_of(action: Mapping[Any, Any]) -> list[Command]:
    """The commands for an action, or a call, of either provider. Raises SkillError."""
    given = {key: value for key, value in action.items() if value is not None}
    match given:
        case {"type": "tool_use", "name": "computer", "input": {**fields}}:
            return commands_of(fields)
        case {"type": "tool_use", "name": name, "input": {**fields}}:
            return commands_of({**fields, "action": name})
        case {"type": "computer_call", "status": "in_progress" | "incomplete"}:
            raise SkillError("the call was cut off")
        case {"type": "computer_call", "actions": [*actions]} if all(map(_is_table, actions)):
            return [command for each in actions for command in commands_of(each)]
        case {"type": "computer_call", "action": {**fields}}:
            return commands_of(fields)
        case {"action": str(name), **fields}:
            return _from_anthropic(name, _read(name, fields, _ANTHROPIC, _AnthropicFields))
        case {"type": str(name), **fields}:
            return _from_openai(name, _read(name, fields, _OPENAI, _OpenAIFields))
    raise SkillError(f"{given!r:.200} is no computer action: it has no `action` or `type`")


def repeated(command: Command, times: int) -> list[Command]:
    if not 1 <= times <= MAX_REPEAT:
        raise SkillError(f"repeat is {times}; it must be 1 to {MAX_REPEAT}")
    return [command] * times


def _is_table(value: object) -> bool:
    return isinstance(value, Mapping)


def _read(
    name: str, given: dict[Any, Any], actions: Mapping[str, tuple[str, str]], fields: type[_Fields]
) -> _Fields:
    """A field that the action does not take is refused: without it, something else would run."""
    if name not in actions:
        raise SkillError(f"there is no action {name!r:.80}; {suggest(name, actions)}")
    needed, optional = (names.split() for names in actions[name])
    if missing := [key for key in needed if key not in given]:
        raise SkillError(f"{name} needs {missing[0]}")
    if unknown := [key for key in given if key not in needed + optional]:
        raise SkillError(f"{name} takes no {unknown[0]!r:.80}")
    try:
        return msgspec.convert(given, fields, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise SkillError(f"{name}: {error}") from None


def _from_anthropic(name: str, fields: _AnthropicFields) -> list[Command]:
    at = dict(zip("xy", fields.coordinate or (), strict=False))
    if fields.region:
        return [{"type": "zoom", "region": fields.region}]
    match name:
        case "mouse_move":
            return [{"type": "move", **at}]
        case "left_click_drag" if fields.start_coordinate:
            path = [fields.start_coordinate, fields.coordinate]
            return [{"type": "drag", "path": path, "keys": chord(fields.text)}]
        case "left_click_drag":  # the first version of the tool drags from the pointer
            return _holding(fields.text, {"type": "mouse_down"}, {"type": "mouse_up", **at})
        case "left_mouse_down" | "left_mouse_up":
            return [{"type": name.removeprefix("left_"), **at}]
        case "scroll":
            turn = {"direction": fields.scroll_direction, "amount": fields.scroll_amount}
            return [{"type": "scroll", **turn, **at, "keys": chord(fields.text)}]
        case "type":
            return [{"type": "type", "text": fields.text}]
        case "key":  # as for xdotool, a space separates one chord from the next
            taps = [{"type": "key", "keys": chord(each)} for each in fields.text.split() or " "]
            return [command for tap in taps for command in repeated(tap, fields.repeat)]
        case "hold_key":
            return [{"type": "key", "keys": chord(fields.text), "hold_ms": 1000 * fields.duration}]
        case "wait":
            return [{"type": "wait", "ms": 1000 * fields.duration}]
        case "screenshot" | "cursor_position":
            return [{"type": name}]
    button, count = _CLICKS[name]
    return [{"type": "click", **at, "button": button, "count": count, "keys": chord(fields.text)}]


def _from_openai(name: str, fields: _OpenAIFields) -> list[Command]:
    # OpenAI's models write every key in capitals, and mean no Shift by that.
    at, keys = {"x": fields.x, "y": fields.y}, chord([key.lower() for key in fields.keys])
    match name:
        case "click" if fields.button in ("back", "forward"):
            return [
                {"type": "key", "keys": ["alt", "left" if fields.button == "back" else "right"]}
            ]
        case "click" | "double_click":
            button = "middle" if fields.button == "wheel" else fields.button
            count = 1 if name == "click" else 2
            return [{"type": "click", **at, "button": button, "count": count, "keys": keys}]
        case "move":
            return _holding(keys, {"type": "move", **at})
        case "drag":
            return [{"type": "drag", "path": [(p.x, p.y) for p in fields.path], "keys": keys}]
        case "scroll":
            pixels = {"dx": fields.scroll_x, "dy": fields.scroll_y}
            return [{"type": "scroll", **pixels, **at, "keys": keys}]
        case "keypress":
            return [{"type": "key", "keys": keys}]
        case "type":
            return [{"type": "type", "text": fields.text}]
        case "wait":
            return [{"type": "wait", "ms": 1000}]
    return [{"type": "screenshot"}]


def _holding(keys: str | list[str], *commands: Command) -> list[Command]:
    if not (names := chord(keys)):
        return list(commands)
    return [{"type": "key_down", "keys": names}, *commands, {"type": "key_up", "keys": names}]
