"""The shields of the kinds `desktop` and `browser`."""

import math
import re
from typing import Any

from harness_rpc.errors import WorkerError
from harness_rpc.kinds.base import Checked, World
from harness_rpc.kinds.keys import KEYS
from harness_rpc.kinds.origins import origin_allowed, origin_of
from harness_rpc.kinds.reasons import Rejection, not_among, reason, show
from harness_rpc.kinds.screen_calls import ELEMENT_ID, WINDOW_ID, WINDOWS
from harness_rpc.kinds.screen_commands import ScreenCommands
from harness_rpc.kinds.values import not_finite, wrong_form
from harness_rpc.v1 import desktop_pb2, profile_pb2

MAX_BYTES = 1 << 20
MAX_CLICKS = 3
MIN_DRAG_MS = 100
MAX_ARGS = 64
MAX_URL_CHARS = 8192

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
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_CREDENTIALS = re.compile(r"[^/]*//[^/?#]*@")

Plain = dict[str, Any]


class DesktopShield:
    commands = ScreenCommands("desktop")
    idle_command = None

    def __init__(self, profile: profile_pb2.Profile, world: World) -> None:
        self._profile, self._world = profile, world
        self._limits = limits = getattr(profile, self.commands.kind).limits
        wait = (0, limits.max_wait_ms, " (max_wait_ms)")
        # By field: the check's name, the least, the most, and where the most comes from.
        self._ranges: dict[str, tuple[str, int, int, str]] = {
            "count": ("count", 1, MAX_CLICKS, ""),
            "duration_ms": ("duration", MIN_DRAG_MS, limits.max_drag_ms, " (max_drag_ms)"),
            "amount": ("amount", 1, limits.max_scroll, " (max_scroll)"),
            "ms": ("duration", *wait),
            "hold_ms": ("duration", *wait),
            "settle_ms": ("duration", *wait),
        }

    def check(self, command: profile_pb2.Command, period: int) -> Checked:
        commands = self.commands
        if wrong := wrong_form(command, commands.kind, "fields", MAX_BYTES):
            return None, [wrong]
        plain = commands.unpack(command)
        if plain is None:
            return None, [reason("fields", None, list(commands.types), "the command has no type")]
        try:
            self._fields(plain)
            self._meaning(plain)
        except Rejection as rejection:
            return plain, [rejection.reason]
        return plain, ()

    def commit(self, period: int) -> None:
        """No check depends on earlier commands."""

    def save(self) -> object:
        return None

    def load(self, saved: Any) -> None:
        pass

    def _fields(self, plain: Plain) -> None:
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
                _within(check, key, value, least, most, setting)

    def _meaning(self, plain: Plain) -> None:
        name = plain["type"]
        if "x" in plain:
            self._points(plain)
        elif name == "type":
            self._text("text", plain["text"], least=1)
        elif name == "key":
            self._keys(plain["keys"])
        elif name == "act":
            self._act(plain["element"], plain["action"], plain.get("value"))
        elif name == "use_window":
            self._window(plain["window"])
        elif name == "launch":
            self._launch(plain["app"], plain["args"])

    def _points(self, plain: Plain) -> None:
        screen, window = self._profile.screen, plain.get("window")
        rect = self._window(window).rect if window is not None else None
        for keys in (("x", "y"), ("to_x", "to_y")):
            if keys[0] in plain:
                x, y = plain[keys[0]], plain[keys[1]]
                if rect is not None:
                    _inside(x, y, rect.width, rect.height, f"window {window}")
                    x, y = x + rect.x, y + rect.y
                _inside(x, y, screen.width, screen.height, "the screen")

    def _window(self, window: str) -> desktop_pb2.Window:
        if not WINDOW_ID.fullmatch(window):
            message = f"{show(window)} is not a window's id, such as 'w2'"
            raise Rejection("window", window, "w and a number", message)
        listed = desktop_pb2.WindowsResponse()
        if self._world.has("windows"):
            try:
                WINDOWS.fill(self._world.call("windows"), listed)
            except ValueError as error:
                raise WorkerError(str(error)) from None
        windows = {each.id: each for each in listed.windows}
        if window not in windows:
            message = f"no window {window} is open; there are: {', '.join(windows) or '(none)'}"
            raise Rejection("window", window, list(windows), message)
        return windows[window]

    def _text(self, key: str, text: str, least: int) -> None:
        most = self._limits.max_text_chars
        _within("text", f"the length of {key}", len(text), least, most, " (max_text_chars)")
        if not self._limits.unicode_text and (found := _NOT_ASCII.search(text)):
            message = f"{key} holds {found[0]!r}, but only ASCII can be typed here (unicode_text)"
            raise Rejection("text", found[0], "printable ASCII, tab and newline", message)

    def _keys(self, keys: list[str]) -> None:
        _within("keys", "the number of keys", len(keys), 1, self._limits.max_keys, " (max_keys)")
        for key in keys:
            if key not in _KEYS:
                if "+" in key:
                    message = f"{show(key)} is not one key; list them singly, as in ['ctrl', 'a']"
                    raise Rejection("keys", key, "one name for each key", message)
                raise not_among("keys", "a key's name", key, KEYS)
            if keys.count(key) > 1:
                raise Rejection("keys", key, "each once", f"{show(key)} stands twice in keys")

    def _act(self, element: str, action: str, value: str | None) -> None:
        if not ELEMENT_ID.fullmatch(element):
            message = f"{show(element)} is not an element's id, such as 'e12'"
            raise Rejection("element", element, "e and a number", message)
        if value is None:
            if action == "set_value":
                raise Rejection("fields", None, ["element", "value"], "set_value needs value")
        elif action in ("set_value", "select"):
            self._text("value", value, least=0)
        else:
            raise Rejection("fields", value, None, f"the action {action} takes no value")

    def _launch(self, app: str, args: list[str]) -> None:
        if app not in (apps := self._profile.desktop.apps[:]):
            raise not_among("app", "among this desktop's apps", app, apps)
        _within("args", "the number of args", len(args), 0, MAX_ARGS, "")
        text, most = "".join(args), self._limits.max_text_chars
        _within("args", "the length of all args", len(text), 0, most, " (max_text_chars)")
        if "\0" in text:
            raise Rejection("args", args, "no NUL", "no program can take an argument with NUL")


class BrowserShield(DesktopShield):
    commands = ScreenCommands("browser")

    def __init__(self, profile: profile_pb2.Profile, world: World) -> None:
        super().__init__(profile, world)
        self._origins: list[str] | None = None

    def check(self, command: profile_pb2.Command, period: int) -> Checked:
        # Settled before the first command runs, so no page that the agent visits can widen it.
        self._allowed()
        return super().check(command, period)

    def save(self) -> object:
        return self._allowed()

    def load(self, saved: Any) -> None:
        self._origins = saved

    def _allowed(self) -> list[str]:
        if self._origins is None:
            state = self._world.state()
            start = origin_of(str(state.get("start_url") or state.get("url")))
            self._origins = ([start] if start else []) + self._profile.browser.allowed_origins[:]
        return self._origins

    def _meaning(self, plain: Plain) -> None:
        if plain["type"] == "navigate":
            self._url(plain["url"])
        elif plain["type"] == "dialog" and "text" in plain:
            if plain["action"] != "accept":
                raise Rejection("fields", plain["text"], None, "dismiss takes no text")
            self._text("text", plain["text"], least=0)
        else:
            super()._meaning(plain)

    def _url(self, url: str) -> None:
        _within("url", "the length of url", len(url), 1, MAX_URL_CHARS, "")
        if _CREDENTIALS.match(url):
            raise Rejection("url", "credentials", "none", "the address holds a user or password")
        if not url[:8].lower().startswith(("http://", "https://")):
            message = f"{show(url)} does not start with http:// or https://"
            raise Rejection("url", url, ["http", "https"], message)
        origin = origin_of(url)
        if origin is None or _CONTROL.search(url):
            limit = "a plain ASCII host, a port up to 65535 and no control character"
            raise Rejection("url", url, limit, f"{show(url)} must have {limit}")
        if not origin_allowed(url, allowed := self._allowed()):
            listed = ", ".join(allowed) or "(none)"
            message = f"{origin} is not allowed; these are: {listed} (allowed_origins)"
            raise Rejection("origin", origin, allowed, message)


def _within(check: str, what: str, value: float, least: int, most: int, setting: str) -> None:
    if not least <= value <= most:
        message = f"{what} is {show(value)}; it must be {least} to {most}{setting}"
        raise Rejection(check, value, [least, most], message)


def _inside(x: float, y: float, width: int, height: int, where: str) -> None:
    if not (0 <= x < width and 0 <= y < height):
        message = f"({show(x)}, {show(y)}) is outside {where}, which is {width}x{height}"
        raise Rejection("point", [x, y], [width, height], message)
