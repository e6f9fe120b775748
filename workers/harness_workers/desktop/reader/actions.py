"""Acts on an element. Everything is checked before anything is changed."""

import math
from collections.abc import Callable
from itertools import islice
from time import monotonic, sleep
from typing import Any

from gi.repository import Atspi

from . import hit_test, nodes, walk
from .nodes import Node

MAX_OPTIONS = 2000
_FOCUS_SECONDS = 1
_POPUPS = {"menu", "popup menu", "menu bar", "combo box", "list box", "window", "tool tip"}
# If one of these opens a dialog when AT-SPI invokes it, GTK answers nothing until that is closed.
_BETTER_CLICKED = ("push button", "menu item")

Perform = Callable[[Node], object]


class ActionRefused(Exception):
    """The action can't be done. The text ends a sentence that begins with the element's id."""


def prepare(
    node: Node | None, key: str, action: str, value: str | None
) -> tuple[dict[str, Any], Perform]:
    """The element as it is now, and what carries the action out."""
    states = nodes.states_of(node) if node is not None else frozenset()
    if node is None or not states or "defunct" in states:
        raise ActionRefused("is gone, or its program does not answer")
    element = nodes.describe(node, states, nodes.name_of(node), None)
    if element["key"] != key:
        raise ActionRefused("is gone")
    if "hidden" in element["states"] and action != "scroll_into_view":
        raise ActionRefused("is not showing")
    if action not in element["actions"]:
        raise ActionRefused(f"can't {action}; it can: {', '.join(element['actions']) or 'nothing'}")
    if action == "click":
        return element, bool  # nothing to do here: the worker clicks
    if action == "select":
        option = node if value is None else _option(node, value)
        return element, lambda _: _select(option)
    if action == "set_value":
        return element, _setter(node, value or "")
    if action == "scroll_into_view":
        return element, lambda _: node.scroll_to(Atspi.ScrollType.ANYWHERE) or focus(node)
    return element, lambda _: _invoke(node, action)


def is_clicked(element: dict[str, Any], action: str) -> bool:
    return action == "click" or (action == "invoke" and element["role"] in _BETTER_CLICKED)


def target(node: Node, screen: list[int]) -> dict[str, Any]:
    """The `points` for a click, which are None if nothing of the element is in view."""
    above = hit_test.ancestors(node)
    left, top, right, bottom = view = hit_test.view_of(node, above, screen)
    return {
        "points": hit_test.points_on(node, above, view) if left < right and top < bottom else None,
        "in_popup": any(nodes.role_of(each) in _POPUPS for each in above),
    }


def focus(node: Node) -> object:
    """Waits for the focus to arrive, as keys sent earlier would erase another field."""
    asked, deadline = node.queryComponent().grabFocus(), monotonic() + _FOCUS_SECONDS
    while asked and "focused" not in nodes.states_of(node) and monotonic() < deadline:
        sleep(0.005)
    return asked


def _invoke(node: Node, action: str) -> object:
    offered = node.queryAction()
    names = [offered.getName(index) for index in range(offered.nActions)]
    # A row of a tree has several, and its first does not open it.
    hint = {"expand": "expand", "collapse": "expand", "toggle": "toggle"}.get(action, "activate")
    return offered.doAction(next((i for i, name in enumerate(names) if hint in name), 0))


def _option(node: Node, name: str) -> Node:
    options = list(islice(walk.children(node), MAX_OPTIONS))
    for container in options[:2]:  # a combo box keeps them in a menu
        if nodes.role_of(container) in _POPUPS:
            options = list(islice(walk.children(container), MAX_OPTIONS))
    names = [option.name for option in options]
    if name not in names:
        raise ActionRefused(f"has no option {name!r}; it has: {', '.join(names[:30]) or 'none'}")
    return options[names.index(name)]


def _select(option: Node) -> object:
    container, index = option.parent, option.getIndexInParent()
    outer = container.parent
    if nodes.role_of(outer) == "combo box" and "Selection" in nodes.interfaces_of(outer):
        container = outer
    can_select = "Selection" in nodes.interfaces_of(container)
    selected = can_select and container.querySelection().selectChild(index)
    return selected or _invoke(option, "select")


def _setter(node: Node, value: str) -> Perform:
    interfaces = nodes.interfaces_of(node)
    if "Value" in interfaces:
        scale = node.queryValue()
        try:
            number = float(value)
        except ValueError:
            number = math.nan
        if not (low := scale.minimumValue) <= number <= (high := scale.maximumValue):
            raise ActionRefused(f"takes a number from {low:g} to {high:g}, not {value[:40]!r}")
        return lambda _: node.set_current_value(number)
    if "EditableText" in interfaces:
        return lambda _: node.queryEditableText().setTextContents(value)
    return focus  # a page's fields can only be typed into
