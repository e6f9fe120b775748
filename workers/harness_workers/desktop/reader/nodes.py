"""What one element is. Each question is a round trip to its program, so few are asked."""

from typing import Any

import pyatspi
from gi.repository import Atspi

Node = Any  # pyatspi has no types

MAX_VALUE_CHARS = 10_000
_NOWHERE = -(2**30)  # GTK puts hidden widgets at -2**31
_STATES = {
    getattr(pyatspi, f"STATE_{name.upper()}"): name
    for name in (
        *("focused", "selected", "checked", "pressed", "expanded", "editable"),
        *("modal", "busy", "required", "indeterminate"),
    )
}
_FIELDS = {"text", "entry", "terminal", "spin button", "editbar"}
_SWITCHES = {"check box", "check menu item", "radio button", "radio menu item", "toggle button"}
# Toolkits use such an object again for whatever comes to stand in its place.
_RECYCLED = {"table cell", "icon", "list item", "tree item"}

_roles: dict[Node, str] = {}
_invocable: dict[Node, bool] = {}


def key_of(node: Node) -> str:
    """A bus never gives a name twice, nor a program a path."""
    return f"{node.app.bus_name}{node.path}"


def role_of(node: Node) -> str:
    if node not in _roles:
        role = node.getRole()
        if role == pyatspi.ROLE_INVALID:
            return "invalid"
        _roles[node] = Atspi.role_get_name(role)
    return _roles[node]


def states_of(node: Node) -> set[int]:
    return set(node.getState().getStates())


def rect_of(node: Node) -> list[int] | None:
    if "Component" not in node.get_interfaces():
        return None
    rect = node.get_extents(pyatspi.DESKTOP_COORDS)
    placed = min(rect.x, rect.y) > _NOWHERE and min(rect.width, rect.height) >= 0
    return [rect.x, rect.y, rect.width, rect.height] if placed else None


def name_of(node: Node) -> str:
    name = node.name or ""
    if not name and role_of(node) == "icon" and "Text" in node.get_interfaces():
        return str(node.queryText().getText(0, -1))  # its caption
    return name


def value_of(node: Node, states: set[int]) -> str | None:
    role, interfaces = role_of(node), node.get_interfaces()
    if role == "password text":
        return None
    if "Text" in interfaces and (role in _FIELDS or pyatspi.STATE_EDITABLE in states):
        text = node.queryText()
        return str(text.getText(0, min(text.characterCount, MAX_VALUE_CHARS)))
    if "Value" in interfaces:
        return f"{node.queryValue().currentValue:.15g}"
    return None


def describe(node: Node, states: set[int], name: str, value: str | None) -> dict[str, Any]:
    role, rect = role_of(node), rect_of(node)
    showing = pyatspi.STATE_SHOWING in states and rect is not None
    enabled = pyatspi.STATE_SENSITIVE in states or pyatspi.STATE_ENABLED in states
    words = [word for state, word in _STATES.items() if state in states]
    return {
        "key": f"{key_of(node)} {name}" if role in _RECYCLED else key_of(node),
        "role": role,
        "name": name,
        "value": value,
        "rect": rect,
        "states": words + ["disabled"] * (not enabled) + ["hidden"] * (not showing),
        "actions": ["click"] * showing + (_actions(node, role, states) if enabled else []),
    }


def describe_frame(node: Node) -> dict[str, Any]:
    states = states_of(node)
    return {
        "program": node.app.bus_name,
        "title": node.name,
        "rect": rect_of(node),
        "showing": pyatspi.STATE_SHOWING in states,
        "active": pyatspi.STATE_ACTIVE in states,
    }


def _actions(node: Node, role: str, states: set[int]) -> list[str]:
    interfaces = node.get_interfaces()
    if node not in _invocable:
        _invocable[node] = "Action" in interfaces and node.queryAction().nActions > 0
    invocable, expanded = _invocable[node], pyatspi.STATE_EXPANDED in states
    opens = invocable and pyatspi.STATE_EXPANDABLE in states
    offered = {
        "invoke": invocable,
        "toggle": invocable and role in _SWITCHES,
        "select": pyatspi.STATE_SELECTABLE in states or role in ("combo box", "list box"),
        "expand": opens and not expanded,
        "collapse": opens and expanded,
        "set_value": pyatspi.STATE_EDITABLE in states
        or ("Value" in interfaces and role not in ("progress bar", "level bar")),
        "scroll_into_view": "Component" in interfaces,
    }
    return [action for action, possible in offered.items() if possible]
