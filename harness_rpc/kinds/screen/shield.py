"""The checks that the shields of a desktop and a browser share."""

import math
import re
from typing import Any

from harness_rpc.errors import WorkerError
from harness_rpc.kinds.keys import KEYS, key_name
from harness_rpc.kinds.reasons import Rejection, not_among, reason, show
from harness_rpc.kinds.screen.calls import ELEMENT_ID, WINDOW_ID, WINDOWS
from harness_rpc.kinds.screen.commands import NOTCH_PIXELS, ScreenCommands, drag_path
from harness_rpc.kinds.screen.features import features_used
from harness_rpc.kinds.shields import CheckResult, WorkerAccess
from harness_rpc.kinds.values import not_finite, wrong_form
from harness_rpc.v1 import desktop_pb2, profile_pb2

MAX_BYTES = 1 << 20
MAX_CLICKS = 3
MIN_DRAG_MS = 100
MAX_PATH_POINTS = 1000
MAX_ANSWER_CHARS = 100_000

REQUIRED = {
    "move": ("x", "y"),
    "drag": ("x", "y", "to_x", "to_y"),
    "scroll": ("direction",),
    "type": ("text",),
    "act": ("element",),
    "use_window": ("window",),
    "launch": ("app",),
    "navigate": ("url",),
    "dialog": ("action",),
    "answer": ("text",),
}
# By command: a field that takes the place of the required ones, and those that it excludes.
_ALTERNATIVES = {"drag": ("path", REQUIRED["drag"]), "scroll": ("dx", ("direction", "amount"))}
_AT_THE_POINTER = ("click", "scroll", "mouse_down", "mouse_up")  # these may leave out their point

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
        self._features = frozenset(profile.input_features)
        self._held: frozenset[str] = frozenset()  # by `key_down`
        self._held_next = self._held  # once the command last checked has run
        pixels = limits.max_scroll * NOTCH_PIXELS
        wait = (0, limits.max_wait_ms, " (max_wait_ms)")
        # By field: the check's name, the least, the most, and the setting behind the most.
        self._ranges: dict[str, tuple[str, int, int, str]] = {
            "count": ("count", 1, MAX_CLICKS, ""),
            "duration_ms": ("duration", MIN_DRAG_MS, limits.max_drag_ms, " (max_drag_ms)"),
            "amount": ("amount", 1, limits.max_scroll, " (max_scroll)"),
            "dx": ("amount", -pixels, pixels, " (max_scroll)"),
            "dy": ("amount", -pixels, pixels, " (max_scroll)"),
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
        self._held_next = self._held
        try:
            self._check_fields(plain)
            self._check_features(plain)
            if "keys" in plain:
                self._check_keys(plain["type"], plain["keys"])
            self._check_values(plain)
        except Rejection as rejection:
            return plain, [rejection.reason]
        return plain, ()

    def commit(self, period: int) -> None:
        self._held = self._held_next

    def save(self) -> object:
        return sorted(self._held)

    def load(self, saved: Any) -> None:
        self._held = frozenset(saved)

    def _check_features(self, plain: Plain) -> None:
        for feature, what in features_used(plain):
            if feature not in self._features:
                message = f"this worker takes no {what}: its input_features lack {feature!r}"
                raise Rejection("fields", feature, sorted(self._features), message)

    def _check_fields(self, plain: Plain) -> None:
        name = plain["type"]
        needed = REQUIRED.get(name, ())
        alternative, excluded = _ALTERNATIVES.get(name, ("", ()))
        if alternative in plain:
            needed = ()
            if both := [key for key in excluded if key in plain]:
                message = f"{name} takes {alternative} or {both[0]}, not both"
                raise Rejection("fields", both[0], alternative, message)
        has_point = "x" in plain or "y" in plain or "window" in plain
        if has_point and name in _AT_THE_POINTER:
            needed += ("x", "y")
        for key in needed:
            if key not in plain:
                raise Rejection("fields", None, needed, f"{name} needs {key}")
        for key, choices in self.commands.choices[name]:
            if key in plain and plain[key] not in choices:
                raise not_among(key, f"a known {key}", plain[key], choices)
        for key, value in plain.items():
            if isinstance(value, float) and not math.isfinite(value):
                raise not_finite(key, value)
            if key in self._ranges:
                check, least, most, setting = self._ranges[key]
                check_range(check, key, value, least, most, setting)

    def _check_values(self, plain: Plain) -> None:
        name = plain["type"]
        if "x" in plain or "path" in plain:
            self._check_points(plain)
        elif name == "type":
            self._check_text("text", plain["text"], least=1)
        elif name == "answer":
            check_range("text", "the length of text", len(plain["text"]), 0, MAX_ANSWER_CHARS, "")
        elif name == "act":
            self._check_act(plain["element"], plain["action"], plain.get("value"))
        elif name == "use_window":
            self._find_window(plain["window"])

    def _check_points(self, plain: Plain) -> None:
        screen, window = self._profile.screen, plain.get("window")
        rect = self._find_window(window).rect if window is not None else None
        points = drag_path(plain) if plain["type"] == "drag" else [[plain["x"], plain["y"]]]
        if "path" in plain:
            check_range("point", "the number of points", len(points), 2, MAX_PATH_POINTS, "")
        for x, y in points:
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

    def _check_keys(self, name: str, keys: list[str]) -> None:
        most = self._limits.max_keys
        check_range("keys", "the number of keys", len(keys), 1, most, " (max_keys)")
        for key in keys:
            if key not in _KEYS:
                if "+" in key:
                    message = f"{show(key)} is not one key; list them singly, as in ['ctrl', 'a']"
                    raise Rejection("keys", key, "one name for each key", message)
                if (meant := key_name(key)) in _KEYS:
                    message = f"{show(key)} is not a key's name; did you mean {meant!r}?"
                    raise Rejection("keys", key, KEYS, message)
                raise not_among("keys", "a key's name", key, KEYS)
            if keys.count(key) > 1:
                raise Rejection("keys", key, "each once", f"{show(key)} stands twice in keys")
        if name == "key_up":
            self._held_next = self._held.difference(keys)
        elif len(down := self._held.union(keys)) > most:
            message = (
                f"{len(down)} keys would be down, as key_down holds {show(sorted(self._held))}; "
                f"the limit is {most} (max_keys)"
            )
            raise Rejection("keys", len(down), [1, most], message)
        elif name == "key_down":
            self._held_next = down

    def _check_act(self, element: str, action: str, value: str | None) -> None:
        check_element(element)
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


def check_element(element: str) -> None:
    if not ELEMENT_ID.fullmatch(element):
        message = f"{show(element)} is not an element's id, such as 'e12'"
        raise Rejection("element", element, "e and a number", message)


def _check_point(x: float, y: float, width: int, height: int, where: str) -> None:
    if not (0 <= x < width and 0 <= y < height):
        message = f"({show(x)}, {show(y)}) is outside {where}, which is {width}x{height}"
        raise Rejection("point", [x, y], [width, height], message)
