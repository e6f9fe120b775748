"""The checks that the shields of a desktop and a browser share."""

import math
import re
from typing import Any

from harness_rpc.errors import WorkerError
from harness_rpc.kinds.keys import KEYS
from harness_rpc.kinds.reasons import Rejection, not_among, reason, show
from harness_rpc.kinds.screen.calls import ELEMENT_ID, WINDOW_ID, WINDOWS
from harness_rpc.kinds.screen.commands import ScreenCommands
from harness_rpc.kinds.shields import CheckResult, WorkerAccess
from harness_rpc.kinds.values import not_finite, wrong_form
from harness_rpc.v1 import desktop_pb2, profile_pb2

MAX_BYTES = 1 << 20
MAX_CLICKS = 3
MIN_DRAG_MS = 100

REQUIRED = {
    "click": ("x", "y"),
    "move": ("x", "y"),
    "drag": ("x", "y", "to_x", "to_y"),
    "scroll": ("direction",),
    "type": ("text",),
    "act": ("element",),
    "use_window": ("window",),
    "launch": ("app",),
    "navigate": ("url",),
    "dialog": ("action",),
}

_KEYS = frozenset(KEYS)
_NOT_ASCII = re.compile(r"[^ -~\t\n]")

Plain = dict[str, Any]


class ScreenShield:
    """Checks a command's fields, then its values. A subclass adds its kind's own commands."""

    commands: ScreenCommands
    idle_command = None

    def __init__(self, profile: profile_pb2.Profile, worker: WorkerAccess) -> None:
        self._profile, self._worker = profile, worker
        self._limits = limits = getattr(profile, self.commands.kind).limits
        wait = (0, limits.max_wait_ms, " (max_wait_ms)")
        # By field: the check's name, the least, the most, and the setting behind the most.
        self._ranges: dict[str, tuple[str, int, int, str]] = {
            "count": ("count", 1, MAX_CLICKS, ""),
            "duration_ms": ("duration", MIN_DRAG_MS, limits.max_drag_ms, " (max_drag_ms)"),
            "amount": ("amount", 1, limits.max_scroll, " (max_scroll)"),
            "ms": ("duration", *wait),
            "hold_ms": ("duration", *wait),
            "settle_ms": ("duration", *wait),
        }

    def check(self, command: profile_pb2.Command, period: int) -> CheckResult:
        commands = self.commands
        if wrong := wrong_form(command, commands.kind, "fields", MAX_BYTES):
            return None, [wrong]
        plain = commands.unpack(command)
        if plain is None:
            return None, [reason("fields", None, list(commands.types), "the command has no type")]
        try:
            self._check_fields(plain)
            self._check_values(plain)
        except Rejection as rejection:
            return plain, [rejection.reason]
        return plain, ()

    def commit(self, period: int) -> None:
        """No check depends on earlier commands."""

    def save(self) -> object:
        return None

    def load(self, saved: Any) -> None:
        pass

    def _check_fields(self, plain: Plain) -> None:
        name = plain["type"]
        needed = REQUIRED.get(name, ())
        if name == "scroll" and plain.keys() & {"x", "y", "window"}:
            needed += ("x", "y")
        for key in needed:
            if key not in plain:
                raise Rejection("fields", None, needed, f"{name} needs {key}")
        for key, field in self.commands.types[name].items():
            if field.choices and plain[key] not in field.choices:
                raise not_among(key, f"a known {key}", plain[key], field.choices)
        for key, value in plain.items():
            if isinstance(value, float) and not math.isfinite(value):
                raise not_finite(key, value)
            if key in self._ranges:
                check, least, most, setting = self._ranges[key]
                check_range(check, key, value, least, most, setting)

    def _check_values(self, plain: Plain) -> None:
        name = plain["type"]
        if "x" in plain:
            self._check_points(plain)
        elif name == "type":
            self._check_text("text", plain["text"], least=1)
        elif name == "key":
            self._check_keys(plain["keys"])
        elif name == "act":
            self._check_act(plain["element"], plain["action"], plain.get("value"))
        elif name == "use_window":
            self._find_window(plain["window"])

    def _check_points(self, plain: Plain) -> None:
        screen, window = self._profile.screen, plain.get("window")
        rect = self._find_window(window).rect if window is not None else None
        for keys in (("x", "y"), ("to_x", "to_y")):
            if keys[0] in plain:
                x, y = plain[keys[0]], plain[keys[1]]
                if rect is not None:
                    _check_point(x, y, rect.width, rect.height, f"window {window}")
                    x, y = x + rect.x, y + rect.y
                _check_point(x, y, screen.width, screen.height, "the screen")

    def _find_window(self, window: str) -> desktop_pb2.Window:
        if not WINDOW_ID.fullmatch(window):
            message = f"{show(window)} is not a window's id, such as 'w2'"
            raise Rejection("window", window, "w and a number", message)
        listed = desktop_pb2.WindowsResponse()
        if self._worker.has("windows"):
            try:
                WINDOWS.fill(self._worker.call("windows"), listed)
            except ValueError as error:
                raise WorkerError(str(error)) from None
        windows = {each.id: each for each in listed.windows}
        if window not in windows:
            message = f"no window {window} is open; there are: {', '.join(windows) or '(none)'}"
            raise Rejection("window", window, list(windows), message)
        return windows[window]

    def _check_text(self, key: str, text: str, least: int) -> None:
        most = self._limits.max_text_chars
        check_range("text", f"the length of {key}", len(text), least, most, " (max_text_chars)")
        if not self._limits.unicode_text and (found := _NOT_ASCII.search(text)):
            message = f"{key} holds {found[0]!r}, but only ASCII can be typed here (unicode_text)"
            raise Rejection("text", found[0], "printable ASCII, tab and newline", message)

    def _check_keys(self, keys: list[str]) -> None:
        check_range(
            "keys", "the number of keys", len(keys), 1, self._limits.max_keys, " (max_keys)"
        )
        for key in keys:
            if key not in _KEYS:
                if "+" in key:
                    message = f"{show(key)} is not one key; list them singly, as in ['ctrl', 'a']"
                    raise Rejection("keys", key, "one name for each key", message)
                raise not_among("keys", "a key's name", key, KEYS)
            if keys.count(key) > 1:
                raise Rejection("keys", key, "each once", f"{show(key)} stands twice in keys")

    def _check_act(self, element: str, action: str, value: str | None) -> None:
        if not ELEMENT_ID.fullmatch(element):
            message = f"{show(element)} is not an element's id, such as 'e12'"
            raise Rejection("element", element, "e and a number", message)
        if value is None:
            if action == "set_value":
                raise Rejection("fields", None, ["element", "value"], "set_value needs value")
        elif action in ("set_value", "select"):
            self._check_text("value", value, least=0)
        else:
            raise Rejection("fields", value, None, f"the action {action} takes no value")


def check_range(check: str, what: str, value: float, least: int, most: int, setting: str) -> None:
    if not least <= value <= most:
        message = f"{what} is {show(value)}; it must be {least} to {most}{setting}"
        raise Rejection(check, value, [least, most], message)


def _check_point(x: float, y: float, width: int, height: int, where: str) -> None:
    if not (0 <= x < width and 0 <= y < height):
        message = f"({show(x)}, {show(y)}) is outside {where}, which is {width}x{height}"
        raise Rejection("point", [x, y], [width, height], message)
