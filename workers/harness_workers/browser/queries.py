"""The calls `windows`, `elements` and `page_text`."""

from typing import Any

from harness_rpc import BadRequest
from harness_workers.browser.overlays import DialogBox, Element
from harness_workers.browser.popups import Popup
from harness_workers.browser.reading import read_elements, read_text
from harness_workers.browser.session import MAX_URL_CHARS, BrowserSession
from harness_workers.browser.tab import Interrupted, Tab

_NAVIGATING = "the page is changing to another; ask again"


async def windows(session: BrowserSession) -> list[dict[str, Any]]:
    tabs = sorted((each.tab for each in session.tabs.values()), key=lambda t: int(t.name[1:]))
    return [
        {
            "id": tab.name,
            "app": "chromium",
            "title": await _title(tab),
            "url": tab.page.url[:MAX_URL_CHARS],
            "rect": [0, 0, *session.size],
            "active": tab is session.tab,
        }
        for tab in tabs
    ]


async def _title(tab: Tab) -> str:
    """Asks the browser's process, which answers even while the page is busy."""
    try:
        info = await tab.send("Target.getTargetInfo")
    except Interrupted:
        return tab.title
    return str(info["targetInfo"]["title"])


async def elements(
    session: BrowserSession, window: str | None, limit: int, **filters: Any
) -> dict[str, Any]:
    """`filters` are `hidden`, `role` and `text`."""
    if window is not None and window not in session.tabs:
        raise BadRequest(f"no tab {window} is open; there are: {', '.join(session.tabs)}")
    tab, documents, _ = session.tabs[window] if window else session.active
    found: dict[str, Any] = {"elements": []}
    try:
        if not session.dialogs:
            found = await read_elements(documents, session.size, limit, **filters)
    except Interrupted:
        if not session.dialogs:
            return found | {"status": "not_ready", "detail": tab.problem or _NAVIGATING}
    overlay = session.overlay
    if isinstance(overlay, DialogBox):
        found = {"elements": [], "detail": "a dialog is open, and hides the page"}
    elif overlay is None or tab is not session.tab:
        return found
    front = [
        each for each in overlay.elements() if _matches(each, filters["role"], filters["text"])
    ]
    listed = front + _behind(overlay, found["elements"])
    cut = found.get("truncated") or len(listed) > limit
    return found | {"elements": listed[:limit], "truncated": cut}


def _matches(element: Element, role: str | None, text: str | None) -> bool:
    content = f"{element.get('name', '')}\n{element.get('value') or ''}".lower()
    return role in (None, element["role"]) and (text or "").lower() in content


def _behind(overlay: DialogBox | Popup, page: list[Element]) -> list[Element]:
    """The page's elements that the overlay does not list, with an open select as expanded."""
    in_front = {each["id"] for each in overlay.elements()}
    for each in page:
        if isinstance(overlay, Popup) and each["id"] == overlay.owner:
            each["states"] = ["expanded" if s == "collapsed" else s for s in each["states"]]
    return [each for each in page if each["id"] not in in_front]


async def page_text(session: BrowserSession, offset: int, limit: int) -> dict[str, Any]:
    """Where the page can't be read, the text is the dialog's, or empty and marked as cut."""
    await session.refresh()
    try:
        if session.dialogs:
            raise Interrupted
        found = await read_text(session.active.documents, offset, limit)
    except Interrupted:
        content = session.dialogs[0].message if session.dialogs else ""
        found = {"text": content[offset : offset + limit], "truncated": True}
    state = session.state()
    return found | {"url": state["url"], "title": state["title"]}
