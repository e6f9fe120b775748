"""The shortcuts of a browser's own window, which a headless Chromium lacks.

As in Chrome, the page gets the keys first and may keep them. Otherwise the shortcut works, or a
notice says that it does not.
"""

from collections.abc import Iterable
from contextlib import suppress

from playwright.async_api import JSHandle

from harness_workers.browser import inputs
from harness_workers.browser.inputs import Command
from harness_workers.browser.keys import PLAYWRIGHT_KEYS
from harness_workers.browser.session import BrowserSession
from harness_workers.browser.tab import Interrupted, Tab

_CHORDS = {
    "reload": "F5 Control+F5 Shift+F5 Control+r Control+Shift+r",
    "back": "Alt+ArrowLeft",
    "forward": "Alt+ArrowRight",
    "next_tab": "Control+Tab Control+PageDown",
    "previous_tab": "Control+Shift+Tab Control+PageUp",
    "numbered_tab": " ".join(f"Control+{digit}" for digit in range(1, 10)),
    "close_tab": "Control+w Control+F4",
    "address bar; navigate opens an address": "Control+l Control+k Control+e Alt+d F6",
    "blank tab; navigate opens an address": "Control+t Control+n Control+Shift+n Control+Shift+t",
    "find bar; elements and the page's text can be searched": "Control+f Control+g F3",
    "page zoom": "Control+= Control++ Control+Shift+= Control+- Control+0",
    "menu for printing, saving or opening": "Control+p Control+s Control+o",
    "history, bookmarks or list of downloads": "Control+h Control+d Control+j",
    "developer tools": "F12 Control+Shift+i Control+Shift+j Control+Shift+c",
    "full screen": "F11",
    "Command key; use ctrl": " ".join(f"Meta+{letter}" for letter in "acflrtvwxz"),
}
# By chord: an action's name, or what the browser lacks.
_SHORTCUTS = {
    frozenset(chord.replace("+", " ", chord[:-1].count("+")).split()): meaning
    for meaning, chords in _CHORDS.items()
    for chord in chords.split()
}
_LISTEN = """() => {
  const seen = [], note = (event) => seen.push(event);
  addEventListener("keydown", note, true);
  return () => (removeEventListener("keydown", note, true), seen.at(-1)?.defaultPrevented);
}"""


async def press_keys(session: BrowserSession, command: Command) -> None:
    """The command `key`."""
    tab = session.tab
    chord = _chord([*tab.input.keys, *(PLAYWRIGHT_KEYS[name] for name in command["keys"])])
    if (meaning := _SHORTCUTS.get(chord)) is None:
        await inputs.press_keys(session, command)
        return
    was_kept = await _listen(tab)
    await inputs.press_keys(session, command)
    if was_kept and await tab.run(was_kept.evaluate("(ask) => ask()")):
        return
    names = sorted(session.tabs, key=lambda name: int(name[1:]))
    match meaning:
        case "reload":
            await tab.navigate("Page.reload")
        case "back" | "forward":
            await inputs.go_in_history(session, {"type": meaning})
        case "next_tab" | "previous_tab":
            at = names.index(tab.name) + (1 if meaning == "next_tab" else -1)
            await session.activate(names[at % len(names)])
        case "numbered_tab":
            number = int(min(chord))
            for name in names[-1:] if number == 9 else names[number - 1 : number]:
                await session.activate(name)
        case "close_tab" if len(names) > 1:
            await tab.page.close()
        case "close_tab":
            session.notify("the last tab can't be closed")
        case _:
            session.notify(f"{'+'.join(command['keys'])} did nothing: there is no {meaning}")


def _chord(keys: Iterable[str]) -> frozenset[str]:
    """Left and right modifiers count as one, and so do a letter's cases."""
    sides = {f"{key}Right": key for key in ("Control", "Shift", "Alt", "Meta")}
    return frozenset(key.lower() if len(key) == 1 else sides.get(key, key) for key in keys)


async def _listen(tab: Tab) -> JSHandle | None:
    """A function in the focused frame that says whether the page cancelled the last key since."""
    frame = tab.page.main_frame
    with suppress(Interrupted):
        while True:
            focused = (await tab.run(frame.evaluate_handle("document.activeElement"))).as_element()
            inner = await tab.run(focused.content_frame()) if focused else None
            if inner is None:
                return await tab.run(frame.evaluate_handle(_LISTEN))
            frame = inner
    return None
