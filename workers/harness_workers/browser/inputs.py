"""The commands for pointer, keyboard and history, as real input to the active tab."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

from harness_rpc.kinds import drag_path, drag_steps, scroll_pixels
from harness_workers.browser.keys import PLAYWRIGHT_KEYS, shifted
from harness_workers.browser.session import BrowserSession
from harness_workers.browser.tab import Interrupted, Tab

Command = dict[str, Any]

_DRAG_STEP_SECONDS = 1 / 60
_GLIDE_SECONDS = 0.1
_TYPING_SECONDS = 60  # well within the time after which a worker counts as hung


async def click_at(tab: Tab, x: float, y: float, button: Any = "left", count: int = 1) -> None:
    await _release_button(tab, button)
    tab.pointer = tab.input.pointer = x, y
    await tab.run(tab.page.mouse.click(x, y, button=button, click_count=count))


async def move_to(tab: Tab, x: float, y: float) -> None:
    tab.pointer = tab.input.pointer = x, y
    await tab.run(tab.page.mouse.move(x, y))


def point_of(session: BrowserSession, command: Command) -> tuple[float, float]:
    """A command's point, or else the pointer's."""
    return (command["x"], command["y"]) if "x" in command else session.input.pointer


async def click(session: BrowserSession, command: Command) -> None:
    tab = session.tab
    async with holding(tab, command.get("keys", ())):
        await click_at(tab, *point_of(session, command), command["button"], command["count"])


async def move(session: BrowserSession, command: Command) -> None:
    """Jumps there, unless a button is down: a page takes one jump for no drag."""
    tab, point = session.tab, point_of(session, command)
    if tab.input.buttons and tab.pointer and tab.pointer != point:
        await _glide(tab, [tab.pointer, point], _GLIDE_SECONDS)
    elif "x" in command or tab.pointer != point:
        await move_to(tab, *point)


async def mouse_down(session: BrowserSession, command: Command) -> None:
    await move(session, command)
    await _press_button(session.tab, command["button"])


async def mouse_up(session: BrowserSession, command: Command) -> None:
    try:
        await move(session, command)
    finally:
        await _release_button(session.tab, command["button"])


async def drag(session: BrowserSession, command: Command) -> None:
    tab, path, button = session.tab, drag_path(command), command.get("button", "left")
    await _release_button(tab, button)
    async with holding(tab, command.get("keys", ())):
        await move_to(tab, *path[0])
        try:
            await _press_button(tab, button)
            await _glide(tab, path, command["duration_ms"] / 1000)
        finally:
            await _release_button(tab, button)


async def scroll(session: BrowserSession, command: Command) -> None:
    tab = session.tab
    async with holding(tab, command.get("keys", ())):
        await move(session, command)
        await tab.run(tab.page.mouse.wheel(*scroll_pixels(command)))
        # The compositor scrolls first, and the page learns of it only when a frame is drawn.
        await session.active.capture.screenshot()


async def type_text(session: BrowserSession, command: Command) -> None:
    tab, clock = session.tab, asyncio.get_running_loop().time
    deadline = clock() + _TYPING_SECONDS
    for typed, character in enumerate(command["text"].replace("\r\n", "\n")):
        if clock() > deadline:
            session.notify(f"typing stopped after {_TYPING_SECONDS} s and {typed} characters")
            return
        key, keyboard = PLAYWRIGHT_KEYS.get(character), tab.page.keyboard
        if key and key in tab.input.keys:
            await tab.run(keyboard.down(tab.input.keys[key]))  # a repeat; it stays down
        elif key:
            await tab.run(keyboard.press(shifted(key, tab.input.keys)))
        else:
            await tab.run(keyboard.insert_text(character))


async def press_keys(session: BrowserSession, command: Command) -> None:
    async with holding(session.tab, command["keys"]):
        await asyncio.sleep(command.get("hold_ms", 0) / 1000)


async def key_down(session: BrowserSession, command: Command) -> None:
    keys = [PLAYWRIGHT_KEYS[name] for name in command["keys"]]
    await _press_keys(session.tab, [key for key in keys if key not in session.input.keys])


async def key_up(session: BrowserSession, command: Command) -> None:
    await _release_keys(session.tab, [PLAYWRIGHT_KEYS[name] for name in command["keys"]])


@asynccontextmanager
async def holding(tab: Tab, names: Iterable[str]) -> AsyncIterator[None]:
    """Keeps keys down during the block. Those that were down before it stay down."""
    keys = [PLAYWRIGHT_KEYS[name] for name in names]
    new = [key for key in keys if key not in tab.input.keys]
    try:
        await _press_keys(tab, keys)
        yield
    finally:
        await _release_keys(tab, new)


async def release_all(session: BrowserSession) -> None:
    if tab := session.input.tab:
        for button in list(tab.input.buttons):
            await _release_button(tab, button)
        await _release_keys(tab, list(tab.input.keys))


async def follow_active_tab(session: BrowserSession) -> None:
    """Once another tab is in front, the held keys go with it, and a drag ends."""
    if session.input.tab is not session.tab:
        keys = list(session.input.keys)
        await release_all(session)
        session.input.tab = session.tab
        await _press_keys(session.tab, keys)


async def _glide(tab: Tab, path: Sequence[Sequence[float]], seconds: float) -> None:
    for points in drag_steps(path, seconds):
        for x, y in points:
            await asyncio.gather(move_to(tab, x, y), asyncio.sleep(_DRAG_STEP_SECONDS))
    await move_to(tab, *path[-1])  # a drop target accepts a drag only on a second move over it


async def _press_button(tab: Tab, button: Any) -> None:
    if button not in tab.input.buttons:
        tab.input.buttons.add(button)
        await tab.run(tab.page.mouse.down(button=button))


async def _release_button(tab: Tab, button: Any) -> None:
    if button in tab.input.buttons:
        tab.input.buttons.remove(button)
        with suppress(Interrupted):  # the page gets it once its dialog is closed
            await tab.run(tab.page.mouse.up(button=button))


async def _press_keys(tab: Tab, keys: Sequence[str]) -> None:
    for key in keys:
        sent = tab.input.keys.setdefault(key, shifted(key, [*tab.input.keys, *keys]))
        await tab.run(tab.page.keyboard.down(sent))


async def _release_keys(tab: Tab, keys: Sequence[str]) -> None:
    for key in reversed(keys):
        if sent := tab.input.keys.pop(key, None):
            with suppress(Interrupted):
                await tab.run(tab.page.keyboard.up(sent))


async def wait(session: BrowserSession, command: Command) -> None:
    await asyncio.sleep(command.get("ms", 0) / 1000)


async def use_window(session: BrowserSession, command: Command) -> None:
    if command["window"] in session.tabs:
        await session.activate(command["window"])


async def navigate(session: BrowserSession, command: Command) -> None:
    if session.tab.problem:
        await session.new_tab()
    if failure := await session.tab.navigate("Page.navigate", url=command["url"]):
        session.notify(f"the page did not load: {failure}")


async def go_in_history(session: BrowserSession, command: Command) -> None:
    """The commands `back` and `forward`."""
    history = await session.tab.send("Page.getNavigationHistory")
    at = history["currentIndex"] + (-1 if command["type"] == "back" else 1)
    entry = history["entries"][at : at + 1] if at >= 0 else []
    # Never go back to the blank page on which a new tab starts.
    if not entry or (at == 0 and entry[0]["url"] == "about:blank"):
        session.notify(f"there is no page to go {command['type']} to")
    else:
        await session.tab.navigate("Page.navigateToHistoryEntry", entryId=entry[0]["id"])
