"""The command `act`. A dry run comes first, so that an impossible one is rejected unsent."""

from .devices import DisplayDevices
from .tree import AccessibilityTree, JsonDict


class ElementActions:
    """Checks and then performs an `act`, by AT-SPI or by real pointer and keys."""

    def __init__(self, devices: DisplayDevices, tree: AccessibilityTree) -> None:
        self._devices, self._tree = devices, tree
        self._found: JsonDict = {}
        self._point: tuple[int, int] | None = None

    def refusal(self, command: JsonDict) -> str | None:
        """Why the command can't work, as the end of a sentence that begins with the element id."""
        self._found = found = self._tree.act(command, self._devices.display.box)
        self._point = None
        if "refusal" in found:
            return str(found["refusal"])
        if found["by_typing"] and (
            key := self._devices.keyboard.missing_key(command["value"], True)
        ):
            return f"can't take {key!r}, for which X has no key"
        problem = self._find_click_point() if "points" in found else None
        return problem if command["action"] == "click" else None

    def perform(self, command: JsonDict) -> str | None:
        """Runs the command that `refusal` has just passed. Gives a warning if it fails anyway."""
        devices, by_typing = self._devices, self._found["by_typing"]
        if self._point:
            devices.pointer.click(*self._point, button="left", count=1)
            return None
        if by_typing and (window := self._window()):
            devices.windows.activate(window)
        if refusal := self._tree.act(command).get("refusal"):
            return f"{command['element']} {refusal}"
        if by_typing:
            devices.keyboard.chord(["ctrl", "a"])
            devices.keyboard.chord(["backspace"])
            return devices.keyboard.type(command["value"])
        return None

    def _window(self) -> int | None:
        """The handle of the element's window, if that is still open."""
        return self._devices.windows.open().get(self._found["window"])

    def _find_click_point(self) -> str | None:
        """Finds a point at which a click hits the element, or says why there is none."""
        windows, points, window = self._devices.windows, self._found["points"], self._window()
        if points is None:
            return "is out of view; scroll to it"
        if not points:
            return "is covered by another part of its page"
        for x, y in points:
            front = windows.at(x, y)
            if (front and front == window) or (front == 0 and self._found["in_popup"]):
                self._point = x, y
                return None
        names = {handle: name for name, handle in windows.open().items()}
        cover = names.get(windows.at(*points[0]) or 0, "a pop-up or a title bar")
        return f"is covered by {cover}; close that, or bring the element's window to the front"
