"""The command `act`: whether an element can take it, and how it is done."""

from typing import Any

from harness_workers.browser.document import Document, Point
from harness_workers.browser.inputs import Command, click_at
from harness_workers.browser.session import Session
from harness_workers.browser.tab import Interrupted


class Refused(Exception):
    """A reason to reject a command: the check's name, the value, the limit and a sentence."""

    def reason(self) -> dict[str, Any]:
        return dict(zip(("check", "got", "limit", "message"), self.args, strict=True))


def check_action(element: str, facts: dict[str, Any], action: str) -> None:
    if action not in (actions := facts.get("actions", [])):
        what = f"a {'disabled ' * ('disabled' in facts.get('states', ()))}{facts['role']}"
        message = (
            f"{element} is {what}, which can't {action}; it can: {', '.join(actions) or 'none'}"
        )
        raise Refused("action", action, actions, message)


async def check_act(session: Session, command: Command) -> None:
    """Raises Refused. Changes nothing."""
    element, action, value = command["element"], command["action"], command.get("value")
    document, facts = await _inspect(session, command)
    if document.tab is not session.tab:
        message = f"{element} is in the tab {document.tab.name}; use_window goes there"
        raise Refused("element", element, session.tab.name, message)
    check_action(element, facts, action)
    if not facts["showing"]:
        raise Refused("element", element, "a visible element", f"{element} is hidden")
    if action == "select" and (value is None) == (facts["native"] == "select"):
        need = "needs the option as its value" if value is None else "takes no value"
        raise Refused("value", value, None, f"select on {element}, a {facts['role']}, {need}")
    if facts["misfit"]:
        raise Refused("value", value, None, f"{element} {facts['misfit']}")


async def act(session: Session, command: Command) -> None:
    element, action, value = command["element"], command["action"], command.get("value")
    select_list, session.select_list = session.select_list, None
    try:
        document, facts = await _inspect(session, command)
    except Refused as gone:
        return session.tell(gone.reason()["message"])
    states, is_open = facts["states"], select_list and select_list.select == element
    if action == "scroll_into_view":
        await document.call("reveal", id=element)
    elif facts["native"] == "option" or (facts["native"] and value is not None):
        await document.call("choose", id=element, value=value, flip=action == "click")
    elif action == "set_value":
        await _set_value(session, document, element, command["value"])
    elif is_open:
        session.select_list = select_list if action == "expand" else None
    elif not any(state in states for state in _DONE_ALREADY.get(action, ())):
        await _click(session, document, element)
    return None


_DONE_ALREADY = {
    "expand": ("expanded",),
    "collapse": ("collapsed",),
    "select": ("selected", "checked"),
}


async def _inspect(session: Session, command: Command) -> tuple[Document, dict[str, Any]]:
    element = command["element"]
    if document := session.ids.owner(element):
        try:
            if facts := await document.call("inspect", id=element, value=command.get("value")):
                return document, facts
        except Interrupted:
            pass
    message = f"{element} is not on the page, or no longer; call elements() for the present ones"
    raise Refused("element", element, "an element on the page", message)


async def _aim(document: Document, element: str) -> tuple[Point | None, str | None]:
    found = await document.call("aim", id=element)
    if "point" not in found:
        return None, found["cover"]
    point, cover = await document.on_screen(found["point"])
    return (None, cover) if cover else (point, None)


async def _click(session: Session, document: Document, element: str) -> None:
    point, cover = await _aim(document, element)
    if point is None:
        await document.call("reveal", id=element)
        point, cover = await _aim(document, element)
    if point is None:
        why = f"it is covered by {cover}" if cover else "it can't be brought into view"
        session.tell(f"{element} was not clicked: {why}")
    else:
        await click_at(document.tab, point[0], point[1])


async def _set_value(session: Session, document: Document, element: str, value: str) -> None:
    tab = document.tab
    ready = await document.call("prepare", id=element, value=value)
    if ready is None:
        session.tell(f"{element} was not set: it does not take the focus")
    elif ready:
        keyboard = tab.page.keyboard
        await tab.run(keyboard.insert_text(value) if value else keyboard.press("Delete"))
