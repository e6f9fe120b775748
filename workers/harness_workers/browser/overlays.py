"""Dialogs and open select lists, which Chromium leaves out of a page's image.

They are drawn here, and listed as elements, so that an agent answers them as a person would.
"""

import textwrap
from functools import cache
from typing import Any

from PIL import Image, ImageDraw, ImageFont
from playwright.async_api import Dialog

from harness_workers.browser.document import Document, ElementIds

Element = dict[str, Any]
Size = tuple[int, int]

_ROW = 22
_MAX_ROWS = 20
_MAX_MESSAGE_CHARS = 2000
_TEXT, _GREY, _EDGE, _ACCENT = "#202124", "#9aa0a6", "#80868b", "#1a66d2"


@cache
def _font() -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    try:
        return ImageFont.truetype("DejaVuSans.ttf", 13)
    except OSError:
        return ImageFont.load_default(13)


def _corners(rect: list[int]) -> tuple[int, int, int, int]:
    x, y, width, height = rect
    return x, y, x + width - 1, y + height - 1


def _write(draw: ImageDraw.ImageDraw, rect: list[int], text: str, colour: str) -> None:
    x, y, width, height = rect
    text = " ".join(text.split())[: width // 3]
    while text and _font().getlength(text) > width - 12:
        text = text[:-1]
    draw.text((x + 6, y + height // 2), text, colour, _font(), anchor="lm")


def element_at(elements: list[Element], x: float, y: float) -> Element | None:
    """The last of these that holds the point."""
    for element in reversed(elements):
        if rect := element.get("rect"):
            left, top, right, bottom = _corners(rect)
            if left <= x < right + 1 and top <= y < bottom + 1:
                return element
    return None


class DialogBox:
    """An alert, a confirm, a prompt, or the question whether to leave a page."""

    def __init__(self, dialog: Dialog, ids: ElementIds, size: Size) -> None:
        self.dialog, self._ids, self._size = dialog, ids, size
        self.message = dialog.message[:_MAX_MESSAGE_CHARS] or (
            "Leave this page?" if dialog.type == "beforeunload" else ""
        )
        self.text = dialog.default_value[:_MAX_MESSAGE_CHARS] if dialog.type == "prompt" else None
        self.untouched = True  # a prompt's default is selected, so typing replaces it
        self._names: list[str] = []
        width = min(440, size[0] - 16)
        lines = textwrap.wrap(self.message, max(1, (width - 32) // 8))
        self._lines = lines[: max(1, (size[1] - 130) // _ROW)]
        height = 72 + _ROW * len(self._lines) + (0 if self.text is None else 36)
        self._rect = [(size[0] - width) // 2, 8, width, height]

    def summary(self) -> dict[str, Any]:
        return {"type": self.dialog.type, "message": self.message, "text": self.text}

    def elements(self) -> list[Element]:
        x, y, width, height = self._rect
        found: list[Element] = [{"role": "dialog", "name": self.message, "rect": self._rect}]
        if self.text is not None:
            rect = [x + 16, y + height - 84, width - 32, 28]
            box = {"role": "textbox", "value": self.text, "states": ["focused"], "rect": rect}
            found.append(box | {"actions": ["click", "set_value"], "depth": 1})
        labels = ["OK"] if self.dialog.type == "alert" else ["Cancel", "OK"]
        for at, label in enumerate(labels):
            rect = [x + width - 8 - 72 * (len(labels) - at), y + height - 44, 64, 28]
            button = {"role": "button", "name": label, "rect": rect}
            found.append(button | {"actions": ["click", "invoke"], "depth": 1})
        self._names = self._names or [self._ids.take() for _ in found]
        return [each | {"id": name} for name, each in zip(self._names, found, strict=True)]

    def draw(self, page: Image.Image) -> Image.Image:
        image = page.point(lambda level: level * 0.7)
        draw = ImageDraw.Draw(image)
        draw.rounded_rectangle(_corners(self._rect), 8, "white", _EDGE)
        x, y, width, _ = self._rect
        for at, line in enumerate(self._lines):
            _write(draw, [x + 10, y + 14 + _ROW * at, width - 20, _ROW], line, _TEXT)
        for element in self.elements()[1:]:
            main = element.get("name") == "OK"
            draw.rounded_rectangle(_corners(element["rect"]), 4, _ACCENT if main else None, _EDGE)
            label = element.get("name") or element["value"]
            _write(draw, element["rect"], label, "white" if main else _TEXT)
        return image


class SelectList:
    """The open drop-down list of a <select>, with its highlighted option and scroll position."""

    def __init__(
        self, document: Document, select: str, options: list[Element], box: list[float], size: Size
    ) -> None:
        self.document, self.select, self._options = document, select, options
        chosen = (at for at, option in enumerate(options) if "selected" in option["states"])
        self._highlighted = next(chosen, 0)
        left, top, right, bottom = map(round, box)
        below, above = (size[1] - bottom) // _ROW, top // _ROW
        wanted = min(len(options), _MAX_ROWS)
        downward = below >= min(wanted, above)
        self._rows = max(1, min(wanted, below if downward else above))
        widest = max(_font().getlength(option["name"][:80]) for option in options[:500])
        width = min(size[0], max(right - left, round(widest) + 16))
        y = bottom if downward else top - self._rows * _ROW
        y = max(0, min(y, size[1] - self._rows * _ROW))
        self._rect = [max(0, min(left, size[0] - width)), y, width, self._rows * _ROW]
        self._first = 0
        self.highlight(self._highlighted)

    @property
    def highlighted(self) -> Element:
        return self._options[self._highlighted]

    def scroll(self, rows: int) -> None:
        self._first = max(0, min(self._first + rows, len(self._options) - self._rows))

    def highlight(self, at: int) -> None:
        self._highlighted = at
        self._first = max(min(self._first, at), at - self._rows + 1)

    def press(self, key: str) -> None:
        count, page = len(self._options), self._rows
        steps = {"ArrowDown": 1, "ArrowUp": -1, "PageDown": page, "PageUp": -page}
        step = (steps | {"End": count, "Home": -count}).get(key)
        if step is None:
            self.search(key if len(key) == 1 else "")
            return
        onward = range(self._highlighted, count) if step > 0 else range(self._highlighted, -1, -1)
        usable = [at for at in onward[1:] if "disabled" not in self._options[at]["states"]]
        if usable:
            self.highlight(usable[min(abs(step), len(usable)) - 1])

    def search(self, start: str) -> None:
        for at, option in enumerate(self._options if start else ()):
            if option["name"].casefold().startswith(start.casefold()):
                self.highlight(at)
                break

    def elements(self) -> list[Element]:
        x, y, width, _ = self._rect
        found = []
        for at, option in enumerate(self._options):
            states = option["states"] + (["focused"] if at == self._highlighted else [])
            if 0 <= (row := at - self._first) < self._rows:
                found.append(option | {"states": states, "rect": [x, y + row * _ROW, width, _ROW]})
            else:
                found.append(option | {"states": [*states, "offscreen"]})
        return found

    def draw(self, page: Image.Image) -> Image.Image:
        image = page.copy()
        draw = ImageDraw.Draw(image)
        for option in self.elements()[self._first : self._first + self._rows]:
            focused, disabled = "focused" in option["states"], "disabled" in option["states"]
            draw.rectangle(_corners(option["rect"]), _ACCENT if focused else "white")
            colour = "white" if focused else _GREY if disabled else _TEXT
            _write(draw, option["rect"], option["name"], colour)
        x, y, width, height = self._rect
        if (count := len(self._options)) > self._rows:
            top, length = y + height * self._first // count, max(height * self._rows // count, 4)
            draw.rectangle(_corners([x + width - 6, top, 4, length]), _GREY)  # the scroll bar
        draw.rectangle(_corners(self._rect), None, _EDGE)
        return image


def draw_problem(page: Image.Image, problem: str) -> Image.Image:
    image = page.copy()
    _write(ImageDraw.Draw(image), [16, 16, image.width - 32, _ROW], problem, _TEXT)
    return image
