"""The command `act`. A dry run comes first, so that an impossible one is rejected unsent."""

from .devices import DisplayDevices
from .placement import JsonDict
from .tree import AccessibilityTree

_READ_SECONDS = 1


class ElementActions:
    """Checks and then performs an `act`, by AT-SPI or by real pointer and keys."""

    def __init__(self, devices: DisplayDevices, tree: AccessibilityTree) -> None:
        self._devices, self._tree = devices, tree
        self._found: JsonDict = {}
        self._point: tuple[int, int] | None = None

    def refusal(self, command: JsonDict) -> str | None:
        """Why the command can't work, as the end of a sentence that begins with the element id."""
        devices = self._devices
        self._found = found = self._tree.act(
            command, devices.display.visible, devices.windows.describe()
        )
        self._point = None
        if "refusal" in found:
            return str(found["refusal"])
        if found["method"] in ("typing", "cell") and (
            key := devices.keyboard.missing_key(command["value"], True)
        ):
            return f"can't take {key!r}, for which X has no key"
        problem = self._find_click_point() if "points" in found else None
        return None if command["action"] == "invoke" else problem

    def perform(self, command: JsonDict) -> str | None:
        """Runs the command that `refusal` has just passed. Gives a warning if it fails anyway."""
        devices, method = self._devices, self._found["method"]
        if self._point:
            devices.pointer.click(*self._point, button="left", count=1)
            if not method:
                return None
        elif method and (window := self._window()) and window != devices.windows.active():
            devices.windows.activate(window)
        if method == "cell":
            warning = devices.keyboard.type(command["value"])
            devices.keyboard.chord(["delete"])  # what was completed for us, or else the old value
            devices.keyboard.chord(["enter"])
            return warning
        if method:  # AT-SPI would overtake the click, and keys sent before
            devices.windows.ping(self._window(), _READ_SECONDS)
        if refusal := self._tree.act(command).get("refusal"):
            return f"{command['element']} {refusal}"
        if method == "typing":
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
