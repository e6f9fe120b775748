"""Dialogs, which Chromium leaves out of a page's image, and what pop-ups share with them.

They are drawn here, and listed as elements, so that an agent answers them as a person would.
"""

import textwrap
from functools import cache
from typing import Any

from PIL import Image, ImageDraw, ImageFont
from playwright.async_api import Dialog

from harness_workers.browser.document import ElementIds

Element = dict[str, Any]
Size = tuple[int, int]

ROW = 22
_MAX_MESSAGE_CHARS = 2000
TEXT, GREY, EDGE, ACCENT = "#202124", "#9aa0a6", "#80868b", "#1a66d2"


@cache
def font() -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    try:
        return ImageFont.truetype("DejaVuSans.ttf", 13)
    except OSError:
        return ImageFont.load_default(13)


def corners(rect: list[int]) -> tuple[int, int, int, int]:
    x, y, width, height = rect
    return x, y, x + width - 1, y + height - 1


def write(
    draw: ImageDraw.ImageDraw, rect: list[int], text: str, colour: str, centred: bool = False
) -> None:
    x, y, width, height = rect
    text = " ".join(text.split())[: width // 3]
    while text and font().getlength(text) > width - (2 if centred else 12):
        text = text[:-1]
    left, anchor = (width // 2, "mm") if centred else (6, "lm")
    draw.text((x + left, y + height // 2), text, colour, font(), anchor=anchor)


def element_at(elements: list[Element], x: float, y: float) -> Element | None:
    """The last of these that holds the point."""
    for element in reversed(elements):
        if rect := element.get("rect"):
            left, top, right, bottom = corners(rect)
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
        self._lines = lines[: max(1, (size[1] - 130) // ROW)]
        height = 72 + ROW * len(self._lines) + (0 if self.text is None else 36)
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
        draw.rounded_rectangle(corners(self._rect), 8, "white", EDGE)
        x, y, width, _ = self._rect
        for at, line in enumerate(self._lines):
            write(draw, [x + 10, y + 14 + ROW * at, width - 20, ROW], line, TEXT)
        for element in self.elements()[1:]:
            main = element.get("name") == "OK"
            draw.rounded_rectangle(corners(element["rect"]), 4, ACCENT if main else None, EDGE)
            label = element.get("name") or element["value"]
            write(draw, element["rect"], label, "white" if main else TEXT)
        return image


def draw_problem(page: Image.Image, problem: str) -> Image.Image:
    image = page.copy()
    write(ImageDraw.Draw(image), [16, 16, image.width - 32, ROW], problem, TEXT)
    return image
