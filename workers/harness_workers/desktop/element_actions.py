"""The command `act`: rehearsed first, so that what can't work is rejected with nothing sent."""

from .seat import Seat
from .tree import Table, Tree


class ElementActions:
    def __init__(self, seat: Seat, tree: Tree) -> None:
        self._seat, self._tree = seat, tree
        self._found: Table = {}
        self._point: tuple[int, int] | None = None

    def refusal(self, command: Table) -> str | None:
        """Why not, as the end of a sentence that begins with the element's id."""
        self._found = found = self._tree.act(command, self._seat.display.box)
        self._point = None
        if "refusal" in found:
            return str(found["refusal"])
        if found["by_typing"] and (key := self._seat.keyboard.lacks(command["value"], True)):
            return f"can't take {key!r}, for which X has no key"
        missed = self._aim() if "points" in found else None
        return missed if command["action"] == "click" else None

    def perform(self, command: Table) -> str | None:
        """Carries out what `refusal` has just passed. Gives a warning if it failed after all."""
        seat, by_typing = self._seat, self._found["by_typing"]
        if self._point:
            seat.pointer.click(*self._point, button="left", count=1)
            return None
        if by_typing and (owner := self._owner()):
            seat.windows.activate(owner)
        if refusal := self._tree.act(command).get("refusal"):
            return f"{command['element']} {refusal}"
        if by_typing:
            seat.keyboard.chord(["ctrl", "a"])
            seat.keyboard.chord(["backspace"])
            return seat.keyboard.type(command["value"])
        return None

    def _owner(self) -> int | None:
        return self._seat.windows.open().get(self._found["window"])

    def _aim(self) -> str | None:
        """Finds a point at which a click hits the element, or says why there is none."""
        windows, points, owner = self._seat.windows, self._found["points"], self._owner()
        if points is None:
            return "is out of view; scroll to it"
        if not points:
            return "is covered by another part of its page"
        for x, y in points:
            front = windows.at(x, y)
            if (front and front == owner) or (front == 0 and self._found["in_popup"]):
                self._point = x, y
                return None
        names = {handle: name for name, handle in windows.open().items()}
        cover = names.get(windows.at(*points[0]) or 0, "a pop-up or a title bar")
        return f"is covered by {cover}; close that, or bring the element's window to the front"
