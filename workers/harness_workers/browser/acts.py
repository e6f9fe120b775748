"""The command `act`: checks that an element supports the action, and performs it."""

from contextlib import suppress
from functools import partial
from typing import Any

from harness_workers.browser.document import Document, Point
from harness_workers.browser.inputs import Command, click_at
from harness_workers.browser.overlays import Element
from harness_workers.browser.session import BrowserSession
from harness_workers.browser.tab import Interrupted


class CommandRejected(Exception):
    """Rejects a command. Its arguments are the check's name, the value, the limit and a message."""

    def reason(self) -> dict[str, Any]:
        return dict(zip(("check", "got", "limit", "message"), self.args, strict=True))


def check_action(element: str, facts: dict[str, Any], action: str) -> None:
    if action not in (actions := facts.get("actions", [])):
        role = ("disabled " if "disabled" in facts.get("states", ()) else "") + facts["role"]
        offered = ", ".join(actions) or "none"
        message = f"{element} is a {role}, which can't {action}; it can: {offered}"
        raise CommandRejected("action", action, actions, message)


async def check_act(session: BrowserSession, command: Command) -> None:
    """Raises CommandRejected if the element can't take the action. Changes nothing."""
    element, action, value = command["element"], command["action"], command.get("value")
    if drawn := _drawn_only(session, element):
        check_action(element, drawn, action)
        return
    _, facts = await inspect(session, command)
    check_action(element, facts, action)
    if not facts["showing"]:
        raise CommandRejected("element", element, "a visible element", f"{element} is hidden")
    if action == "select" and (value is None) == (facts["native"] == "select"):
        need = "needs the option as its value" if value is None else "takes no value"
        message = f"select on {element}, a {facts['role']}, {need}"
        raise CommandRejected("value", value, None, message)
    if facts["valueProblem"]:
        raise CommandRejected("value", value, None, f"{element} {facts['valueProblem']}")


async def act(session: BrowserSession, command: Command) -> None:
    element, action, value = command["element"], command["action"], command.get("value")
    if session.popup and (drawn := _drawn_only(session, element)):
        session.suggesting = False
        await session.popup.click(drawn)
        return
    popup, session.popup = session.popup, None
    try:
        document, facts = await inspect(session, command)
    except CommandRejected as gone:
        session.notify(gone.reason()["message"])
        return
    states, is_open = facts["states"], popup and popup.owner == element
    if action == "scroll_into_view":
        await document.call("scrollToNode", id=element)
    elif facts["native"] == "option" or (facts["native"] and value is not None):
        await document.call("choose", id=element, value=value, toggle=action == "click")
    elif action == "set_value":
        await _set_value(session, document, element, command["value"])
    elif is_open:
        session.popup = popup if action == "expand" else None
        session.suggesting = False
    elif not any(state in states for state in _DONE_ALREADY.get(action, ())):
        await click_element(session, document, element)


# An action is skipped if the element is in one of these states already.
_DONE_ALREADY = {
    "expand": ("expanded",),
    "collapse": ("collapsed",),
    "select": ("selected", "checked"),
}


def _drawn_only(session: BrowserSession, element: str) -> Element | None:
    """The open pop-up's element of this id, unless that is a node of the page."""
    if session.overlay is None or session.ids.document_of(element):
        return None
    return next((each for each in session.overlay.elements() if each["id"] == element), None)


async def inspect(session: BrowserSession, command: Command) -> tuple[Document, dict[str, Any]]:
    """The document and facts of a command's element. Raises CommandRejected if it is not there."""
    element = command["element"]
    if document := session.ids.document_of(element):
        if document.tab is not session.tab:
            message = f"{element} is in the tab {document.tab.name}; use_window goes there"
            raise CommandRejected("element", element, session.tab.name, message)
        with suppress(Interrupted):
            if facts := await document.call("inspect", id=element, value=command.get("value")):
                return document, facts
    message = f"{element} is not on the page, or no longer; call elements() for the present ones"
    raise CommandRejected("element", element, "an element on the page", message)


async def _click_point(document: Document, element: str) -> tuple[Point | None, str | None]:
    """A screen point at which a click hits the element, or else what covers the element."""
    found = await document.call("clickPoint", id=element)
    if "point" not in found:
        return None, found["cover"]
    point, cover = await document.on_screen(found["point"])
    return (None, cover) if cover else (point, None)


async def click_element(session: BrowserSession, document: Document, element: str) -> None:
    point, cover = await _click_point(document, element)
    if point is None:
        await document.call("scrollToNode", id=element)
        point, cover = await _click_point(document, element)
    if point is None:
        why = f"it is covered by {cover}" if cover else "it can't be brought into view"
        session.notify(f"{element} was not clicked: {why}")
    else:
        await click_at(document.tab, point[0], point[1])


async def _set_value(session: BrowserSession, document: Document, element: str, value: str) -> None:
    tab, keyboard = document.tab, document.tab.page.keyboard
    todo = await document.call("prepareValue", id=element, value=value)
    if todo is None:
        session.notify(f"{element} was not set: it does not take the focus")
    elif todo == "type":
        await tab.run(keyboard.insert_text(value) if value else keyboard.press("Delete"))
        await document.call("moveCaretToEnd")  # a page that reformats the text may move it
    elif todo == "select and type":
        # An editor keeps its own selection, which only keys change. It may take a frame to.
        for step in (
            partial(keyboard.press, "Control+a"),
            partial(keyboard.insert_text, value) if value else partial(keyboard.press, "Delete"),
            partial(keyboard.press, "Control+End"),
        ):
            await tab.run(step())
            await session.active.capture.screenshot()
