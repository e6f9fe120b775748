"""A spreadsheet's cells. Each query makes a new object, which the program drops after seconds."""

import re
from collections.abc import Callable, Iterator
from typing import Any

import pyatspi
from gi.repository import Atspi

from . import nodes
from .nodes import Node

_ADDRESS = re.compile(r"([A-Z]+)(\d+)$")
_ACTIONS = ["select", "set_value", "scroll_into_view"]


def is_sheet(node: Node) -> bool:
    parent = node.parent if nodes.role_of(node) == "table" else None
    return parent is not None and nodes.role_of(parent) == "document spreadsheet"


def cells_in_view(sheet: Node, wanted: Callable[[str, str], bool]) -> Iterator[dict[str, Any]]:
    """The elements of the cells that are `wanted`, by their name and text."""
    columns = [(column, _letters(column)) for column in _lines_in_view(sheet, axis=0)]
    for row in _lines_in_view(sheet, axis=1):
        for column, letters in columns:
            if (cell := Atspi.Table.get_accessible_at(sheet, row, column)) is not None:
                name, text = f"{letters}{row + 1}", Atspi.Text.get_text(cell, 0, -1)
                if wanted(name, text):
                    yield _describe(sheet, cell, name, text)


def find_cell(sheet: Node, name: str) -> tuple[Node, dict[str, Any]] | None:
    """The cell of that name, and its element."""
    if not (address := _address(name)):
        return None
    if (cell := Atspi.Table.get_accessible_at(sheet, address[1], address[0])) is None:
        return None
    nodes.shifts[cell] = nodes.shifts.get(sheet, (0, 0))
    return cell, _describe(sheet, cell, name, "")


def _lines_in_view(sheet: Node, axis: int) -> Iterator[int]:
    """The columns (axis 0) or rows. Going from edge to edge passes over those that are hidden."""
    view = nodes.extents_of(sheet)
    point, end = view[:2], view[axis] + view[2 + axis]
    span = Atspi.Table.get_row_extent_at if axis else Atspi.Table.get_column_extent_at
    last = -1
    while point[axis] < end:
        cell = sheet.get_accessible_at_point(*point, pyatspi.DESKTOP_COORDS)
        if cell is None or not (address := _address(cell.get_name())):
            return
        after = address[axis] + max(span(sheet, address[1], address[0]), 1)  # it may be merged
        yield from range(max(address[axis], last + 1), after)
        rect, last = nodes.extents_of(cell), max(last, after - 1)
        point[axis] = max(rect[axis] + rect[2 + axis], point[axis] + 1)


def _address(name: str) -> tuple[int, int] | None:
    """The column and the row, from 0."""
    if not (found := _ADDRESS.search(name)):
        return None
    column = 0
    for letter in found[1]:
        column = column * 26 + ord(letter) - ord("A") + 1
    return column - 1, int(found[2]) - 1


def _letters(column: int) -> str:
    return (_letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)


def _describe(sheet: Node, cell: Node, name: str, text: str) -> dict[str, Any]:
    facts = {"key": f"{nodes.key_of(sheet)} {name}", "role": "table cell", "name": name}
    rect = nodes.shifted(sheet, nodes.extents_of(cell))
    return facts | nodes.condition(nodes.states_of(cell), text, rect, _ACTIONS)
