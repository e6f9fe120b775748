"""Finds elements in reading order, without asking after those that aren't showing."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from time import monotonic
from typing import Any

import pyatspi
from gi.repository import Atspi, GLib

from . import nodes
from .nodes import Node

# Above this many children, one search inside the program beats asking each child.
WIDE = 50
# Above this many, the program makes them up on demand: a spreadsheet claims 2**31.
ENDLESS = 20_000
MAX_DEPTH = 200

_ANY = Atspi.CollectionMatchType.ALL
_SHOWING = Atspi.MatchRule.new(
    Atspi.StateSet.new([Atspi.StateType.SHOWING]), _ANY, {}, _ANY, [], _ANY, [], _ANY, False
)

Found = Iterator[tuple[Node, dict[str, Any]]]


def children(node: Node, count: int | None = None) -> Iterator[Node]:
    for index in range(min(node.childCount if count is None else count, ENDLESS)):
        if (child := node.getChildAtIndex(index)) is not None:
            yield child


class _Stop(Exception):
    pass


@dataclass
class Search:
    role: str | None
    text: str | None
    limit: int
    include_hidden: bool
    deadline: float
    cut: str = ""
    _listed: int = 0
    _seen: set[Node] = field(default_factory=set)

    def through(self, frame: Node) -> Found:
        try:
            yield from self._visit(frame, None, 0, 0)
        except _Stop as stop:
            self.cut = str(stop)

    def _visit(
        self, node: Node, showing: dict[Node, list[Node]] | None, depth: int, level: int
    ) -> Found:
        """`showing` holds the children of each node, once the program was searched for them."""
        if monotonic() > self.deadline:
            raise _Stop("the deadline passed")
        if node in self._seen:  # a menu hangs under its button and in a window of its own
            return
        self._seen.add(node)
        try:
            states = nodes.states_of(node)
            if pyatspi.STATE_SHOWING not in states and not self.include_hidden:
                return
            if element := self._match(node, states):
                if self._listed == self.limit:
                    raise _Stop(f"there are more than {self.limit}")
                self._listed += 1
                yield node, element | {"depth": depth}
                depth += 1
            if level == MAX_DEPTH:
                self.cut = f"elements are nested more than {MAX_DEPTH} deep"
                return
            if showing is None:
                below, showing = self._below(node)
            else:
                below = iter(showing.get(node, ()))
            for child in below:
                yield from self._visit(child, showing, depth, level + 1)
        except GLib.Error:
            self.cut = "a program changed or fell silent while it was read"

    def _match(self, node: Node, states: set[int]) -> dict[str, Any] | None:
        if self.role and self.role.lower() != nodes.role_of(node):
            return None
        name, value = nodes.name_of(node), nodes.value_of(node, states)
        wanted = (self.text or "").casefold()
        if wanted not in name.casefold() and wanted not in (value or "").casefold():
            return None
        element = nodes.describe(node, states, name, value)
        return element if element["rect"] or self.include_hidden else None

    def _below(self, node: Node) -> tuple[Iterator[Node], dict[Node, list[Node]] | None]:
        count, interfaces = node.childCount, node.get_interfaces()
        if not 0 <= count <= ENDLESS:
            if self.include_hidden or "Table" not in interfaces:
                self.cut = f"an element has more than {ENDLESS} children"
            return (_cells_in_view if "Table" in interfaces else children)(node), None
        # In a page, what is showing may lie within something that is not.
        worth_a_search = count > WIDE or nodes.role_of(node) == "document web"
        if self.include_hidden or not worth_a_search or "Collection" not in interfaces:
            return children(node, count), None
        showing: dict[Node, list[Node]] = {node: []}
        for match in node.get_matches(_SHOWING, Atspi.CollectionSortOrder.CANONICAL, 0, True):
            parent = match.parent
            while parent is not None and parent not in showing:
                parent = parent.parent
            showing[parent or node].append(match)
            showing[match] = []
        return iter(showing[node]), showing


def _cells_in_view(node: Node) -> Iterator[Node]:
    """From the cell in the top left corner, right and down while they show."""
    table, (x, y, width, height) = node.queryTable(), nodes.rect_of(node) or (0, 0, 0, 0)
    corners = ((x + 2, y + down) for down in range(2, min(height, 100), 10))  # below any header
    probes = (node.get_accessible_at_point(*corner, pyatspi.DESKTOP_COORDS) for corner in corners)
    first = next((cell for cell in probes if cell and nodes.role_of(cell) == "table cell"), None)
    if first is None:
        return
    _, top, left = first.get_table_cell().get_position()
    for row in range(top, table.nRows):
        for column in range(left, table.nColumns):
            cell = table.getAccessibleAt(row, column)
            rect = cell and nodes.rect_of(cell)
            if not rect or rect[0] >= x + width or rect[1] >= y + height:
                if column == left:
                    return
                break
            yield cell
