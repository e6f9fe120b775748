"""What a tool gives a model: text, and images."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np

from harness_rpc.client import View
from harness_rpc.frames import EncodedImage
from harness_rpc.skills.elements import Element, ElementList, Scale, Window
from harness_rpc.wire.json_codec import valid_text

MAX_TEXT_CHARS = 60_000
MAX_STATE_CHARS = 4000

# Without a name, these tell a model nothing.
_LAYOUT_ROLES = {"filler", "panel", "scroll pane", "viewport"}
_STATUSES = {
    "empty": "Nothing matches.",
    "cut_short": "The list was cut short: ask for a role or a text.",
    "not_ready": "The program has no elements yet: wait, then ask again.",
    "no_bus": "This desktop gives no elements: use the image.",
}


class Reply(NamedTuple):
    """A tool's answer to a model: its text, its images, and whether the call failed."""

    text: str
    pictures: tuple[EncodedImage, ...] = ()
    failed: bool = False


def describe_result(result: object, scale: Scale) -> str:
    """A skill's result as text. Positions are scaled to the image that the model sees."""
    if result is None or isinstance(result, View):
        return ""
    items: list[Any] = result if isinstance(result, list) else [result]
    if isinstance(result, ElementList):
        informative = [each for each in result if each.name or each.role not in _LAYOUT_ROLES]
        notes = [_STATUSES.get(result.status), _cut(result.detail, MAX_STATE_CHARS)]
        return "\n".join(filter(None, [*notes, *_lines(informative, scale)]))
    if items and all(isinstance(item, Element | Window) for item in items):
        return "\n".join(_lines(items, scale))
    return _cut(result if isinstance(result, str) else _json(result), MAX_TEXT_CHARS)


def describe_view(step: int, state: Mapping[str, Any], images: dict[str, EncodedImage]) -> str:
    state = {key: value for key, value in state.items() if key not in ("step", "ended")}
    lines = [f"Step {step}. {_cut(_json(state), MAX_STATE_CHARS) if state else ''}".strip()]
    lines += [f"Picture: {name}, {each.width}x{each.height}" for name, each in images.items()]
    return "\n".join(lines)


def _lines(items: Sequence[Element | Window], scale: Scale) -> list[str]:
    """Only whole lines: one cut within a number would give a wrong point."""
    lines, room = list[str](), MAX_TEXT_CHARS
    for item in items:
        line = item.line(scale)
        if (room := room - len(line) - 1) < 0:
            return [*lines, f"[cut: {len(items) - len(lines)} more; ask for a role or a text]"]
        lines.append(line)
    return lines


def _json(value: object) -> str:
    plain = _rounded(msgspec.to_builtins(value, enc_hook=_plain, str_keys=True))
    return msgspec.json.encode(plain).decode()


def _plain(value: object) -> object:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else repr(value)


def _rounded(value: Any) -> Any:
    """Digits past the sixth only cost tokens."""
    if isinstance(value, dict):
        return {_rounded(key): _rounded(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_rounded(item) for item in value]
    if isinstance(value, str):
        return valid_text(value)
    return round(value, 6) if isinstance(value, float) else value


def _cut(text: str, most: int) -> str:
    note = f"\n[cut: {len(text) - most} more characters]" if len(text) > most else ""
    return text[:most] + note
