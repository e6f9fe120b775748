"""The calls `windows` and `elements`."""

import re
from collections.abc import Callable, Mapping, Sequence
from json.encoder import encode_basestring
from typing import Any

from harness_rpc.errors import BadRequest
from harness_rpc.kinds.calls import KindCall, Request
from harness_rpc.kinds.reasons import show
from harness_rpc.kinds.values import as_flag, as_integer, as_names, as_table, as_text
from harness_rpc.suggestions import suggest
from harness_rpc.v1 import common_pb2, desktop_pb2, profile_pb2

WINDOW_ID = re.compile(r"w[0-9]{1,18}")
ELEMENT_ID = re.compile(r"e[0-9]{1,18}")

DEFAULT_ELEMENTS, MAX_ELEMENTS = 500, 20_000
MAX_FILTER_CHARS = 1000
OUTLINE_CHARS = 100
OUTLINE_DEPTH = 20

_STATUSES: dict[str, Any] = {
    name.removeprefix("ELEMENTS_STATUS_").lower(): number
    for name, number in desktop_pb2.ElementsStatus.items()
    if number
}
_STATUS_NAMES = {number: name for name, number in _STATUSES.items()}
_READERS: dict[str, Callable[[str, object], Any]] = {
    "window": as_text,
    "role": as_text,
    "text": as_text,
    "limit": as_integer,
    "offset": as_integer,
    "include_hidden": as_flag,
}


def request_writer(request: type[Request]) -> Callable[[dict[str, Any]], Request]:
    return lambda given: request(**{key: _READERS[key](key, given[key]) for key in given})


def read_limit(request: Any, default: int, most: int) -> int:
    limit: int = request.limit if request.HasField("limit") else default
    if not 1 <= limit <= most:
        raise BadRequest(f"limit is {limit}; it must be 1 to {most}")
    return limit


def clean_text(value: object) -> str:
    """Text read from a program. Half of a surrogate pair is replaced, as protobuf refuses it."""
    text = "" if value is None else str(value)
    return text if text.isascii() else text.encode(errors="replace").decode()


def _id(pattern: re.Pattern[str], value: object, example: str) -> str:
    if isinstance(value, str) and pattern.fullmatch(value):
        return value
    raise ValueError(f"{show(value)} is not an id such as {example!r}")


def _put_rect(rect: Any, into: common_pb2.Rect) -> None:
    if type(rect) is not list and isinstance(rect, Mapping):
        rect = rect["x"], rect["y"], rect["width"], rect["height"]
    if len(rect) != 4:
        raise ValueError(f"a rect is [x, y, width, height], not {show(rect)}")
    into.x, into.y, width, height = map(round, rect)
    # Toolkits give -1 for the size of what is not laid out.
    into.width, into.height = width if width > 0 else 0, height if height > 0 else 0


def _rect(rect: common_pb2.Rect) -> list[int]:
    return [rect.x, rect.y, rect.width, rect.height]


def _listing(result: object, key: str) -> Mapping[str, Any]:
    return {key: result} if isinstance(result, list) else as_table("it", result)


def _fill_windows(result: object, reply: desktop_pb2.WindowsResponse) -> None:
    for window in _listing(result, "windows")["windows"]:
        added = reply.windows.add(
            id=_id(WINDOW_ID, as_table("a window", window)["id"], "w2"),
            app=clean_text(window.get("app")),
            title=clean_text(window.get("title")),
            minimized=bool(window.get("minimized")),
            active=bool(window.get("active")),
            url=clean_text(window.get("url")),
        )
        _put_rect(window["rect"], added.rect)


def _windows(reply: desktop_pb2.WindowsResponse) -> dict[str, Any]:
    windows = [
        {
            "id": window.id,
            "app": window.app,
            "title": window.title,
            "rect": _rect(window.rect),
            "minimized": window.minimized,
            "active": window.active,
        }
        | ({"url": window.url} if window.url else {})
        for window in reply.windows
    ]
    return {"windows": windows}


def _elements_arguments(
    request: desktop_pb2.ElementsRequest, profile: profile_pb2.Profile
) -> dict[str, Any]:
    filters = {
        key: getattr(request, key) if request.HasField(key) else None
        for key in ("window", "role", "text")
    }
    for key, value in filters.items():
        if value and len(value) > MAX_FILTER_CHARS:
            raise BadRequest(f"{key} has {len(value)} characters; the limit is {MAX_FILTER_CHARS}")
    if filters["window"] is not None and not WINDOW_ID.fullmatch(request.window):
        raise BadRequest(f"{show(request.window)} is not a window's id, such as 'w2'")
    limit = read_limit(request, DEFAULT_ELEMENTS, MAX_ELEMENTS)
    return filters | {"limit": limit, "include_hidden": request.include_hidden}


def _quote(text: str) -> str:
    return encode_basestring(text if len(text) <= OUTLINE_CHARS else text[:OUTLINE_CHARS] + "…")


def _words(key: str, value: Any) -> Sequence[str]:
    return value if type(value) is list else as_names(key, value)


def _add_element(element: Mapping[str, Any], added: desktop_pb2.Element) -> str:
    """Fills in one element, and gives its outline line."""
    get = element.get
    added.id = line = _id(ELEMENT_ID, element["id"], "e12")
    added.role = role = clean_text(element["role"])
    line = f"{line} {role}"
    if name := get("name"):
        added.name = name = clean_text(name)
        line = f"{line} {_quote(name)}"
    if (value := get("value")) is not None:
        added.value = value = clean_text(value)
        line = f"{line} = {_quote(value)}"
    if states := get("states"):
        added.states.extend(states := _words("states", states))
        line = f"{line} [{', '.join(states)}]"
    if actions := get("actions"):
        added.actions.extend(_words("actions", actions))
    if (rect := get("rect")) is not None:
        _put_rect(rect, place := added.rect)
        line = f"{line} at {place.x},{place.y} {place.width}x{place.height}"
    if depth := get("depth"):
        added.depth = depth
        line = " " * min(depth, OUTLINE_DEPTH) + line
    # Keep it to one line: a page controls the role too, and JSON escapes only some line breaks.
    return line if line.isprintable() else " ".join(line.splitlines())


def _fill_elements(result: object, reply: desktop_pb2.ElementsResponse) -> None:
    found = _listing(result, "elements")
    elements, add = found["elements"], reply.elements.add
    reply.outline.extend([_add_element(element, add()) for element in elements[:MAX_ELEMENTS]])
    status = found.get("status")
    if status is not None and status not in _STATUSES:
        raise ValueError(f"{show(status)} is not a status; {suggest(status, _STATUSES)}")
    if status in (None, "complete", "empty"):
        cut = found.get("truncated") or len(elements) > MAX_ELEMENTS
        status = "cut_short" if cut else "complete" if elements else "empty"
    reply.status = _STATUSES[status]
    reply.detail = clean_text(found.get("detail"))


def _elements(reply: desktop_pb2.ElementsResponse) -> dict[str, Any]:
    status = _STATUS_NAMES.get(reply.status, "unspecified")
    elements = [
        {
            "id": element.id,
            "role": element.role,
            "name": element.name,
            "value": element.value if element.HasField("value") else None,
            "rect": _rect(element.rect) if element.HasField("rect") else None,
            "actions": element.actions[:],
            "states": element.states[:],
            "depth": element.depth,
        }
        for element in reply.elements
    ]
    return {
        "elements": elements,
        "outline": reply.outline[:],
        "status": status,
        "truncated": status == "cut_short",
        "detail": reply.detail,
    }


WINDOWS = KindCall(
    "windows",
    desktop_pb2.WindowsRequest,
    desktop_pb2.WindowsResponse,
    (),
    request_writer(desktop_pb2.WindowsRequest),
    lambda request, profile: {},
    _fill_windows,
    _windows,
)
ELEMENTS = KindCall(
    "elements",
    desktop_pb2.ElementsRequest,
    desktop_pb2.ElementsResponse,
    ("window", "role", "text", "limit", "include_hidden"),
    request_writer(desktop_pb2.ElementsRequest),
    _elements_arguments,
    _fill_elements,
    _elements,
)
