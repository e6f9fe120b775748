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


def states_of(node: Node) -> States:
    return _state_names(node.get_state_set().states)


def rect_of(node: Node) -> list[int] | None:
    if "Component" not in interfaces_of(node):
        return None
    extents = node.get_extents(pyatspi.DESKTOP_COORDS)
    rect = [extents.x, extents.y, extents.width, extents.height]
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
    role, rect = role_of(node), rect_of(node)
    showing = "showing" in states and rect is not None
    enabled = "sensitive" in states or "enabled" in states
    truncated = len(value or "") > MAX_VALUE_CHARS
    derived = {"truncated": truncated, "disabled": not enabled, "hidden": not showing}
    actions = _actions(node, role, states) if enabled else []
    reported = [state for state in _REPORTED_STATES if state in states]
    return {
        "key": f"{key_of(node)} {name}" if role in _RECYCLED else key_of(node),
        "role": role,
        "name": name,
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
        "set_value": "editable" in states
        or ("Value" in interfaces and role not in ("progress bar", "level bar")),
        "scroll_into_view": "Component" in interfaces,
    }
    return [action for action, possible in offered.items() if possible]
