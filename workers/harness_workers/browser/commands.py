"""Sends each command to what is in front: a dialog, a pop-up, or the page."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

from playwright.async_api import Error

from harness_rpc.kinds import NOTCH_PIXELS, drag_path, scroll_pixels
from harness_workers.browser import inputs, shortcuts
from harness_workers.browser.acts import CommandRejected, act, check_act, check_action
from harness_workers.browser.inputs import Command
from harness_workers.browser.keys import PLAYWRIGHT_KEYS
from harness_workers.browser.overlays import DialogBox, Element, element_at
from harness_workers.browser.popups import Popup
from harness_workers.browser.session import BrowserSession
from harness_workers.browser.tab import Interrupted
from harness_workers.browser.uploads import check_upload, upload

_ON_THE_PAGE: dict[str, Callable[[BrowserSession, Command], Awaitable[None]]] = {
    "click": inputs.click,
    "move": inputs.move,
    "drag": inputs.drag,
    "scroll": inputs.scroll,
    "type": inputs.type_text,
    "key": shortcuts.press_keys,
    "mouse_down": inputs.mouse_down,
    "mouse_up": inputs.mouse_up,
    "key_down": inputs.key_down,
    "key_up": inputs.key_up,
    "wait": inputs.wait,
    "noop": inputs.wait,
    "use_window": inputs.use_window,
    "navigate": inputs.navigate,
    "back": inputs.go_in_history,
    "forward": inputs.go_in_history,
    "act": act,
    "upload": upload,
}
_IDLE = ("wait", "noop", "answer")
_RELEASES = ("mouse_up", "key_up")
_MODIFIERS = ("Shift", "Control", "Alt", "Meta")
_ROWS_PER_NOTCH = 3
_DIALOG_KEYS = {"Enter": "accept", "Escape": "dismiss"}
_BUTTONS = {"OK": "accept", "Cancel": "dismiss"}


async def check(session: BrowserSession, command: Command) -> None:
    """Raises CommandRejected for what depends on the page's state. Changes nothing."""
    name, tab = command["type"], session.tab
    for key in command.get("keys", ()):
        if key not in PLAYWRIGHT_KEYS:
            message = f"a page can't get the key {key!r}"
            raise CommandRejected("keys", key, "a key of a US keyboard", message)
    if _passes_overlays(command):
        return
    if session.dialogs:
        _check_for_dialog(session.dialogs[0], _for_overlay(session, command))
    elif name == "dialog":
        raise CommandRejected("dialog", None, "an open dialog", "no dialog is open")
    elif name in ("navigate", "use_window"):
        return
    elif tab.dead:
        raise CommandRejected("window", tab.name, "a live tab", tab.problem)
    elif command.get("window", tab.name) != tab.name:
        message = f"{command['window']} is behind {tab.name}; use_window brings it to the front"
        raise CommandRejected("window", command["window"], tab.name, message)
    elif name == "act":
        await check_act(session, command)
    elif name == "upload":
        await check_upload(session, command)


async def perform(session: BrowserSession, command: Command) -> None:
    """Runs a command, and waits for any page or pop-up that it starts to load."""
    session.begin_command()
    overlay = session.overlay
    with suppress(Interrupted):  # by a dialog or a crash, which the state will show
        await inputs.follow_active_tab(session)
    with suppress(Interrupted):
        if overlay is None or _passes_overlays(command):
            await _on_the_page(session, command)
        else:
            session.input.pointer = inputs.point_of(session, command)
            if isinstance(overlay, DialogBox):
                await _on_a_dialog(session, overlay, _for_overlay(session, command))
            elif await _on_a_popup(overlay, _for_overlay(session, command)):
                session.suggesting &= not overlay.closed
            else:
                await _on_the_page(session, command)
    await session.wait_for_loads()


def _passes_overlays(command: Command) -> bool:
    """Whether it goes to the page whatever is in front, so that nothing stays down by mistake."""
    if command["type"] == "key_down":
        return all(PLAYWRIGHT_KEYS[key].startswith(_MODIFIERS) for key in command["keys"])
    return command["type"] in (*_IDLE, *_RELEASES)


def _for_overlay(session: BrowserSession, command: Command) -> Command:
    """An overlay takes a press as a whole click or tap, and every click with its point."""
    if command["type"] in ("click", "mouse_down"):
        x, y = inputs.point_of(session, command)
        return {"count": 1, **command, "type": "click", "x": x, "y": y}
    return command | {"type": "key"} if command["type"] == "key_down" else command


async def _on_the_page(session: BrowserSession, command: Command) -> None:
    if not _passes_overlays(command) and command["type"] != "move":
        session.suggesting = _shows_suggestions(command)
    # A dialog may have closed since its command was checked.
    if handler := _ON_THE_PAGE.get(command["type"]):
        await handler(session, command)


def _shows_suggestions(command: Command) -> bool:
    """Whether a field with a <datalist> shows it, if it has the focus after this command."""
    name, key = command["type"], _key(command)
    if name == "type":
        return not command["text"].endswith(("\n", "\t"))
    edits = len(key) == 1 or key in ("ArrowDown", "ArrowUp", "Backspace", "Delete", "Space")
    return edits or name in ("click", "mouse_down") or command.get("action") in ("click", "invoke")


def _target(box: DialogBox, command: Command) -> Element | None:
    """The dialog's element that a command points at or names."""
    if command["type"] == "click":
        return element_at(box.elements(), command["x"], command["y"])
    return next((each for each in box.elements() if each["id"] == command.get("element")), None)


def _key(command: Command) -> str:
    """Playwright's name for a command's key, or an empty string unless it has exactly one."""
    keys = command["keys"] if command["type"] == "key" else []
    return PLAYWRIGHT_KEYS[keys[0]] if len(keys) == 1 else ""


def _check_for_dialog(box: DialogBox, command: Command) -> None:
    name, target = command["type"], _target(box, command)
    if "text" in command and box.text is None:
        message = f"the open {box.dialog.type} dialog takes no text"
        raise CommandRejected("dialog", name, None, message)
    if name == "act" and target:
        check_action(command["element"], target, command["action"])
    elif not (target or name in ("dialog", "type", "move") or _key(command) in _DIALOG_KEYS):
        message = f"a dialog ({box.dialog.type}) is open; accept or dismiss it first"
        raise CommandRejected("dialog", name, "an answer to the dialog", message)


async def _on_a_dialog(session: BrowserSession, box: DialogBox, command: Command) -> None:
    name, target = command["type"], _target(box, command) or {}
    answer = _DIALOG_KEYS.get(_key(command))
    if name == "dialog":
        answer, box.text = command["action"], command.get("text", box.text)
    elif target.get("role") == "button":
        answer = _BUTTONS[target["name"]]
    elif name == "type" and box.text is not None:
        typed, enter, _ = command["text"].partition("\n")
        box.text = typed if box.untouched and typed else box.text + typed
        box.untouched, answer = False, "accept" if enter else None
    elif target and "value" in command:
        box.text, box.untouched = command["value"], False
    if answer:
        session.dialogs.popleft()
        with suppress(Error):  # its page has gone
            await (box.dialog.accept(box.text) if answer == "accept" else box.dialog.dismiss())


async def _on_a_popup(popup: Popup, command: Command) -> bool:
    """Returns False if the command is for the page. Most of those close the pop-up."""
    name = command["type"]
    if name in ("click", "drag"):
        path = drag_path(command) if name == "drag" else [(command["x"], command["y"])]
        if popup.covers(*path[0]):
            await popup.click(element_at(popup.elements(), *path[-1]))
            return True
        popup.closed = True
        return popup.keeps_click(*path[0])
    if name == "move":
        return popup.covers(command["x"], command["y"])
    if name == "scroll" and ("x" not in command or popup.covers(command["x"], command["y"])):
        popup.scroll(round(_ROWS_PER_NOTCH * scroll_pixels(command)[1] / NOTCH_PIXELS))
        return True
    if name == "key" and (_key(command) == "Escape" or await popup.press(_key(command))):
        popup.closed |= _key(command) == "Escape"
        return True
    if name == "type" and await popup.type(command["text"]):
        return True
    popup.closed = name not in ("act", "upload")  # these two see to it themselves
    return False
