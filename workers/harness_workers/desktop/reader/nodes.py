"""Describes one element. Each query is a round trip to its program, so few are made."""

from functools import cache
from typing import Any

import pyatspi
from gi.repository import Atspi

Node = Any  # pyatspi has no types
States = frozenset[str]

MAX_VALUE_CHARS = 10_000
MAX_DEPTH = 200
_OFFSCREEN = -(2**30)  # GTK puts hidden widgets at -2**31
_REPORTED_STATES = (
    *("focused", "selected", "checked", "pressed", "expanded", "editable"),
    *("modal", "busy", "required", "indeterminate"),
)
_FIELDS = {"text", "entry", "terminal", "spin button", "editbar"}
_SWITCHES = {"check box", "check menu item", "radio button", "radio menu item", "toggle button"}
# Toolkits reuse such an object for whichever item takes its position.
_RECYCLED = {"table cell", "icon", "list item", "tree item"}

shifts: dict[Node, tuple[int, int]] = {}
"""What must be added to the position that an element reports. See `note_shift`."""
_toolkits: dict[str, tuple[str, str]] = {}


@cache
def key_of(node: Node) -> str:
    """A unique key: D-Bus never reuses a bus name, nor a program an object path."""
    return f"{node.app.bus_name}{node.path}"


def role_of(node: Node) -> str:
    role = _cached_role(node)
    # A field changes between these two as its password is shown or hidden.
    return _cached_role.__wrapped__(node) if role in ("text", "password text") else role


@cache
def interfaces_of(node: Node) -> frozenset[str]:
    return frozenset(node.get_interfaces())


def toolkit_of(node: Node) -> tuple[str, str]:
    """The name and the version."""
    if node.app is None:  # its program has ended
        return "", ""
    if (program := node.app.bus_name) not in _toolkits:
        root = node.get_application()
        _toolkits[program] = root.get_toolkit_name() or "", root.get_toolkit_version() or ""
    return _toolkits[program]


def is_gtk4(node: Node) -> bool:
    name, version = toolkit_of(node)
    return name == "GTK" and version.startswith("4.")


def states_of(node: Node) -> States:
    states = _state_names(node.get_state_set().states)
    if "showing" not in states and "visible" in states and is_gtk4(node):
        return states | {"showing"}  # it says so only of windows
    return states


def extents_of(node: Node) -> list[int]:
    """The rect as its program gives it. GTK 4 knows only where it lies in its window."""
    extents = node.get_extents(pyatspi.WINDOW_COORDS if is_gtk4(node) else pyatspi.DESKTOP_COORDS)
    return [extents.x, extents.y, extents.width, extents.height]


def shifted(node: Node, rect: list[int]) -> list[int]:
    right, down = shifts.get(node, (0, 0))
    return [rect[0] + right, rect[1] + down, *rect[2:]]


def note_shift(node: Node, parent: Node, popups: list[list[int]]) -> None:
    """Finds out how far an element lies from where its program says.

    GTK 4 does not know where its pop-ups are; each is the one of `popups` that has its size.
    LibreOffice 7.4 forgets its menu bar in the positions of all that it draws itself. Its root pane
    fills a GTK widget, which knows where it is, as do the GTK widgets within.
    """
    shift = shifts.get(parent)
    if is_gtk4(node):
        if popups and "Component" in interfaces_of(node):
            x, y, *size = extents_of(node)
            shift = next(((at[0] - x, at[1] - y) for at in popups if at[2:] == size), shift)
    elif shift and "toolkit" in node.get_attributes():
        shift = None
    elif not shift and role_of(node) == "root pane":
        inner, outer = extents_of(node), extents_of(parent)
        if inner != outer and inner[2:] == outer[2:]:
            shift = outer[0] - inner[0], outer[1] - inner[1]
    if shift:
        shifts[node] = shift
    else:
        shifts.pop(node, None)


def rect_of(node: Node) -> list[int] | None:
    if "Component" not in interfaces_of(node):
        return None
    rect = shifted(node, extents_of(node))
    return rect if min(rect[:2]) > _OFFSCREEN and min(rect[2:]) >= 0 else None


def name_of(node: Node) -> str:
    name = node.get_name() or ""
    if not name and role_of(node) == "icon" and "Text" in interfaces_of(node):
        return str(node.queryText().getText(0, -1))  # its caption
    return name


def value_of(node: Node, states: States) -> str | None:
    role, interfaces = role_of(node), interfaces_of(node)
    if role == "password text":
        return None
    if "Text" in interfaces and (role in _FIELDS or "editable" in states):
        text = node.queryText()
        return str(text.getText(0, min(text.characterCount, MAX_VALUE_CHARS + 1)))
    if "Value" in interfaces:
        return f"{node.queryValue().currentValue:.15g}"
    return None


def describe(node: Node, states: States, name: str, value: str | None) -> dict[str, Any]:
    role = role_of(node)
    key = f"{key_of(node)} {name}" if role in _RECYCLED else key_of(node)
    facts = {"key": key, "role": role, "name": name}
    return facts | condition(states, value, rect_of(node), _actions(node, role, states))


def condition(
    states: States, value: str | None, rect: list[int] | None, actions: list[str]
) -> dict[str, Any]:
    """The fields of an element that change while it lives."""
    showing = "showing" in states and rect is not None
    enabled = "sensitive" in states or "enabled" in states
    truncated = len(value or "") > MAX_VALUE_CHARS
    derived = {"truncated": truncated, "disabled": not enabled, "hidden": not showing}
    actions = actions if enabled else []
    reported = [state for state in _REPORTED_STATES if state in states]
    return {
        "value": value and value[:MAX_VALUE_CHARS],
        "rect": rect,
        "states": reported + [state for state, holds in derived.items() if holds],
        "actions": ["click", *actions] if showing else actions,
    }


def describe_frame(node: Node) -> dict[str, Any] | None:
    """Describes a top-level element. None if its program stopped answering."""
    found = {"program": node.app.bus_name, "title": name_of(node), "rect": rect_of(node)}
    states = states_of(node)  # last, as only here does a time-out show
    if "defunct" in states:
        return None
    found |= {"toolkit": toolkit_of(node)[0], "relative": is_gtk4(node)}
    return found | {"showing": "showing" in states, "active": "active" in states}


@cache
def _cached_role(node: Node) -> str:
    return str(Atspi.role_get_name(node.get_role()))


@cache
def _state_names(bits: int) -> States:
    names = pyatspi.STATE_VALUE_TO_NAME.items()
    return frozenset(name for state, name in names if bits >> int(state) & 1)


@cache
def _invocable(node: Node) -> bool:
    return "Action" in interfaces_of(node) and node.get_n_actions() > 0


def _actions(node: Node, role: str, states: States) -> list[str]:
    interfaces, invocable = interfaces_of(node), _invocable(node)
    opens = invocable and "expandable" in states
    offered = {
        "invoke": invocable,
        "toggle": invocable and role in _SWITCHES,
        "select": "selectable" in states or role in ("combo box", "list box"),
        "expand": opens and "expanded" not in states,
        "collapse": opens and "expanded" in states,
        "set_value": ("editable" in states and "Text" in interfaces)
        or ("Value" in interfaces and role not in ("progress bar", "level bar")),
        "scroll_into_view": "Component" in interfaces,
    }
    return [action for action, possible in offered.items() if possible]
