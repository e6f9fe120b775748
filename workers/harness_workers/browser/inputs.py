"""The commands for pointer, keyboard and history, as real input to the active tab."""

import asyncio
from contextlib import suppress
from typing import Any

from harness_workers.browser.keys import PLAYWRIGHT_KEYS, with_shift
from harness_workers.browser.session import BrowserSession
from harness_workers.browser.tab import Interrupted, Tab

Command = dict[str, Any]

NOTCH_PIXELS = 100
DIRECTIONS = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}
_DRAG_STEP_SECONDS = 1 / 60
_TYPING_SECONDS = 60  # well within the time after which a worker counts as hung


async def click_at(tab: Tab, x: float, y: float, button: Any = "left", count: int = 1) -> None:
    tab.pointer_placed = True
    await tab.run(tab.page.mouse.click(x, y, button=button, click_count=count))


async def move_to(tab: Tab, x: float, y: float) -> None:
    tab.pointer_placed = True
    await tab.run(tab.page.mouse.move(x, y))


async def click(session: BrowserSession, command: Command) -> None:
    await click_at(session.tab, command["x"], command["y"], command["button"], command["count"])


async def move(session: BrowserSession, command: Command) -> None:
    await move_to(session.tab, command["x"], command["y"])


async def drag(session: BrowserSession, command: Command) -> None:
    tab, (x, y, to_x, to_y) = session.tab, (command[key] for key in ("x", "y", "to_x", "to_y"))
    clock, seconds = asyncio.get_running_loop().time, command["duration_ms"] / 1000
    await move_to(tab, x, y)
    try:
        await tab.run(tab.page.mouse.down())
        began, share = clock(), 0.0
        while share < 1:
            # Even on a stalled machine, the page gets at least four moves.
            share = min(1, share + 0.25, (clock() - began + _DRAG_STEP_SECONDS) / seconds)
            step = move_to(tab, x + (to_x - x) * share, y + (to_y - y) * share)
            await asyncio.gather(step, asyncio.sleep(_DRAG_STEP_SECONDS))
        await move_to(tab, to_x, to_y)
    finally:
        await tab.run(tab.page.mouse.up())


async def scroll(session: BrowserSession, command: Command) -> None:
    tab = session.tab
    if "x" in command:
        await move(session, command)
    elif not tab.pointer_placed:
        await move_to(tab, session.size[0] / 2, session.size[1] / 2)
    across, down = DIRECTIONS[command["direction"]]
    pixels = NOTCH_PIXELS * command["amount"]
    await tab.run(tab.page.mouse.wheel(across * pixels, down * pixels))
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
        await tab.run(keyboard.press(key) if key else keyboard.insert_text(character))


async def press_keys(session: BrowserSession, command: Command) -> None:
    tab, held = session.tab, []
    try:
        for key in with_shift([PLAYWRIGHT_KEYS[name] for name in command["keys"]]):
            held.append(key)
            await tab.run(tab.page.keyboard.down(key))
        await asyncio.sleep(command.get("hold_ms", 0) / 1000)
    finally:
        for key in reversed(held):
            with suppress(Interrupted):
                await tab.run(tab.page.keyboard.up(key))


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
