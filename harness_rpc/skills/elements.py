"""A screen's elements and windows, and how a text selects among them."""

from collections.abc import Sequence
from json.encoder import encode_basestring
from typing import NamedTuple

from harness_rpc.skills.errors import NoMatch

MAX_QUOTED_CHARS = 200
_LISTED = 8

Scale = tuple[float, float]


class Element(NamedTuple):
    """One node of the accessibility tree, such as a button or a text field."""

    id: str
    role: str
    name: str
    value: str | None
    rect: list[int] | None  # x, y, width, height on the screen
    actions: list[str]
    states: list[str]
    depth: int

    @property
    def centre(self) -> tuple[float, float]:
        if not self.rect or not self.rect[2] or not self.rect[3]:
            raise NoMatch(f"{self.label} has no place on the screen")
        x, y, width, height = self.rect
        return x + width / 2, y + height / 2

    @property
    def label(self) -> str:
        return f"{self.id} {' '.join(self.role.split())} {_quoted(self.name)}"

    def line(self, scale: Scale = (1, 1)) -> str:
        value = "" if self.value is None else f" = {_quoted(self.value)}"
        states = f" [{', '.join(self.states)}]" if self.states else ""
        place = "" if "offscreen" in self.states else _position_text(self.rect, scale)
        return f"{' ' * min(self.depth, 20)}{self.label}{value}{states}{place}"


class ElementList(list[Element]):
    """A list of elements, whose `status` and `detail` say whether it is complete."""

    status = "complete"
    detail = ""


class Window(NamedTuple):
    """A desktop's window or a browser's tab."""

    id: str
    app: str
    title: str
    rect: list[int]
    minimized: bool
    active: bool
    url: str = ""  # of a tab

    @property
    def label(self) -> str:
        return f"{self.id} {_quoted(self.title)} ({_quoted(self.url or self.app)})"

    def line(self, scale: Scale = (1, 1)) -> str:
        state = " [active]" if self.active else " [minimized]" if self.minimized else ""
        return f"{self.label}{state}{_position_text(self.rect, scale)}"


def is_named(element: Element, text: str) -> bool:
    """Whether `text` is its whole name, but for spacing, case and a label's colon."""
    return _normalized(element.name).casefold() == _normalized(text).casefold()


def best_matches(elements: Sequence[Element], text: str, action: str) -> Sequence[Element]:
    """The best-ranked of the elements that hold `text`.

    One that offers the action ranks first, so a field beats its label. Then come an exact name,
    the name in another letter case, and a name that only contains the text.
    """
    if len(elements) < 2:
        return elements
    wanted = _normalized(text)
    folded = wanted.casefold()

    def rank(element: Element) -> tuple[bool, ...]:
        name, offers_action = _normalized(element.name), action in element.actions
        own = name.casefold()
        return (
            offers_action and action != "click",
            own == folded,
            offers_action,
            name == wanted,
            folded in own,
        )

    ranks = [rank(element) for element in elements]
    top = max(ranks)
    return [element for element, own in zip(elements, ranks, strict=True) if own == top]


def ambiguous(what: str, matches: Sequence[Element | Window]) -> NoMatch:
    listed = ", ".join(match.label for match in matches[:_LISTED])
    more = ", ..." if len(matches) > _LISTED else ""
    return NoMatch(f"{len(matches)} fit {what}: {listed}{more}; name one by its id")


def _normalized(name: str) -> str:
    return " ".join(name.split()).removesuffix(":")


def _quoted(text: str) -> str:
    cut = text if len(text) <= MAX_QUOTED_CHARS else f"{text[:MAX_QUOTED_CHARS]}…"
    return " ".join(encode_basestring(cut).splitlines())


def _position_text(rect: Sequence[int] | None, scale: Scale) -> str:
    """The centre, which is where a model would point."""
    if not rect or not rect[2] or not rect[3]:
        return ""
    x, y, width, height = (value * factor for value, factor in zip(rect, scale * 2, strict=True))
    return f" centre {int(x + width / 2)},{int(y + height / 2)} size {width:.0f}x{height:.0f}"
