"""One episode's browser profile: its tabs, its dialogs and its way to the network."""

import asyncio
import itertools
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple, Self

from PIL import Image
from playwright.async_api import Browser, Dialog, Error, Page

from harness_workers.browser.camera import Camera
from harness_workers.browser.document import Documents, ElementIds
from harness_workers.browser.gatekeeper import Gatekeeper
from harness_workers.browser.overlays import DialogBox, SelectList, draw_problem
from harness_workers.browser.private_network import PrivateNetwork
from harness_workers.browser.tab import Interrupted, Tab, start, until
from harness_workers.browser.traffic import Traffic

MAX_TABS = 10
MAX_NOTICES = 10
MAX_URL_CHARS = 8192

_POPUP_SECONDS = 2.0
_CLOSE_SECONDS = 3.0
_NEW_TAB_SECONDS = 30.0
# A caret blinks more slowly than this, so it does not keep a page from counting as settled.
_STILL_SECONDS = 0.15
_EMPTY_THE_CLIPBOARD = """
document.addEventListener("copy", (event) => {
  event.clipboardData.setData("text/plain", "");
  event.preventDefault();
}, {once: true});
document.execCommand("copy")"""


class Window(NamedTuple):
    tab: Tab
    documents: Documents
    camera: Camera


class Session:
    def __init__(self, size: tuple[int, int], page_seconds: float) -> None:
        self.size, self.page_seconds = size, page_seconds
        self.ids = ElementIds()
        self.windows: dict[str, Window] = {}  # the active one is last
        self.dialogs: deque[DialogBox] = deque()
        self.select_list: SelectList | None = None
        self.notices: list[str] = []
        self.gatekeeper = Gatekeeper(self.tell)
        self._numbers = itertools.count(1)
        self._adopting: set[asyncio.Future[None]] = set()
        # Since the last command.
        self._popups_asked = self._popups_seen = 0

    async def open(self, browser: Browser) -> None:
        """Makes the profile and its first tab, which can reach nothing yet."""
        proxy = await self.gatekeeper.open()
        try:
            await self._open(browser, proxy)
        except BaseException:
            self.gatekeeper.close()
            raise

    async def _open(self, browser: Browser, proxy: str) -> None:
        self._context = await browser.new_context(
            viewport={"width": self.size[0], "height": self.size[1]},
            # Without "<-loopback>", this machine's own addresses would go round the proxy.
            proxy={"server": proxy, "bypass": "<-loopback>"},
            accept_downloads=False,
            locale="en-US",
            timezone_id="UTC",
        )
        self.traffic = Traffic(self._context, self.gatekeeper)
        self._context.on("page", self._on_page)
        self._context.on("dialog", self._on_dialog)
        await self.new_tab()

    async def begin(self, allowed: Sequence[str], apps_network: PrivateNetwork | None) -> Self:
        # Profiles share one clipboard.
        await self.tab.send("Runtime.evaluate", expression=_EMPTY_THE_CLIPBOARD, userGesture=True)
        self.gatekeeper.allowed, self.gatekeeper.apps_network = allowed, apps_network
        return self

    async def close(self) -> bool:
        """False if the browser did not manage it, and should not be used again."""
        self.gatekeeper.close()
        try:
            await asyncio.wait_for(self._context.close(), _CLOSE_SECONDS)
        except (Error, TimeoutError):
            return False
        return True

    @property
    def window(self) -> Window:
        return next(reversed(self.windows.values()))

    @property
    def tab(self) -> Tab:
        return self.window.tab

    @property
    def shows_dialog(self) -> bool:
        return bool(self.dialogs)

    @property
    def overlay(self) -> DialogBox | SelectList | None:
        if self.select_list and (self.select_list.document.gone or self.tab.dead):
            self.select_list = None
        return self.dialogs[0] if self.dialogs else self.select_list

    def tell(self, notice: str) -> None:
        if notice not in self.notices and len(self.notices) < MAX_NOTICES:
            self.notices.append(notice)

    def begin_command(self) -> None:
        self.notices = []
        self._popups_asked = self._popups_seen = 0

    def expect_popup(self, opener: Tab) -> None:
        self._popups_asked += 1
        if self._popups_asked > MAX_TABS:
            opener.stop_scripts(f"the page opened more than {MAX_TABS} pop-ups at once")

    async def new_tab(self) -> None:
        """Takes the place of the active tab if there is one."""
        if self.windows:
            start(self.windows.pop(self.tab.name).tab.page.close())
        await asyncio.wait_for(self._context.new_page(), _NEW_TAB_SECONDS)
        await asyncio.gather(*self._adopting)

    async def use(self, name: str) -> None:
        self.windows[name] = self.windows.pop(name)
        await self.tab.send("Page.bringToFront")

    async def catch_up(self) -> None:
        """After a command, waits for the pages and pop-ups that it has begun to load."""
        # The page's answer comes after its news of a navigation or a pop-up.
        tab = self.tab
        loads, loading = tab.loads, tab.is_loading
        await self.look()
        # A quick load may begin or end during that look, which then saw the old page or none.
        changed = await self.tab.finish_loading() or loading or tab.loads != loads
        if self._popups_asked or self._adopting:
            await until(self._popups_are_open, _POPUP_SECONDS)
            with suppress(Interrupted):
                await self.tab.run(self.tab.page.wait_for_load_state(timeout=1000 * _POPUP_SECONDS))
            changed = True
        if changed or tab is not self.tab:
            await self.look()

    async def look(self) -> None:
        """Reads the title, and takes over a select list that Chromium has opened."""
        tab, documents, _ = self.window
        if self.dialogs or tab.dead:
            return
        with suppress(Interrupted):
            document = await documents.top()
            found = await document.call("probe")
            tab.title = found["title"]
            while "frame" in found:
                document = await document.inside(found["frame"])
                found = await document.call("probe")
            if opened := found.get("list"):
                # Chromium's own list takes this key; the page does not hear it.
                escape = {"type": "rawKeyDown", "key": "Escape", "windowsVirtualKeyCode": 27}
                await tab.send("Input.dispatchKeyEvent", **escape)
                first, _ = await document.on_screen(opened["box"][:2])
                last, _ = await document.on_screen(opened["box"][2:])
                if options := opened["options"]:
                    box = first + last
                    self.select_list = SelectList(document, opened["id"], options, box, self.size)

    async def settle(self, seconds: float) -> bool:
        """Waits until neither the image nor the network has moved for a moment."""
        clock = asyncio.get_running_loop().time
        deadline, last, since = clock() + seconds, "", 0.0
        while not self.dialogs and not self.tab.dead:
            # Screenshots, since a gap in the screencast may only mean that the machine is busy.
            asked, shot = clock(), await self.window.camera.shoot()
            if not shot or shot != last:
                last, since = shot, clock()
            elif min(asked - since, self.traffic.quiet_for()) >= _STILL_SECONDS:
                break
            if clock() >= deadline:
                return False
        return True

    async def picture(self, streaming: bool) -> Image.Image:
        tab, _, camera = self.window
        if not self.dialogs and not tab.dead:
            await (camera.watch() if streaming else camera.shoot())
        if overlay := self.overlay:
            return overlay.draw(camera.picture())
        return draw_problem(camera.picture(), tab.problem) if tab.dead else camera.picture()

    def state(self) -> dict[str, Any]:
        tab = self.tab
        return {
            "url": tab.page.url[:MAX_URL_CHARS],
            "title": tab.title,
            "window": tab.name,
            "tabs": len(self.windows),
            "dialog": self.dialogs[0].summary() if self.dialogs else None,
            "notices": self.notices + [tab.problem] * bool(tab.problem),
        }

    def _popups_are_open(self) -> bool:
        arrived = self._popups_seen >= min(self._popups_asked, MAX_TABS) and not self._adopting
        return arrived or self.shows_dialog

    def _on_page(self, page: Page) -> None:
        self._popups_seen += 1
        full = len(self.windows) + len(self._adopting) >= MAX_TABS
        if full or self._popups_seen > MAX_TABS:
            self.tell(f"a pop-up was closed: the limit is {MAX_TABS} tabs")
            start(page.close())
        else:
            self._adopting.add(task := start(self._adopt(page)))
            task.add_done_callback(self._adopting.discard)

    async def _adopt(self, page: Page) -> None:
        with suppress(Error):  # it has closed already
            devtools = await self._context.new_cdp_session(page)
            tab = Tab(f"w{next(self._numbers)}", page, devtools, self)
            if page.viewport_size != (size := {"width": self.size[0], "height": self.size[1]}):
                start(page.set_viewport_size(size))  # type: ignore[arg-type]
            # With a listener, Chromium shows no file chooser, which could list local files.
            page.on("filechooser", lambda _: self.tell("no file can be chosen here"))
            page.on("close", lambda _: self._on_close(tab))
            if not page.is_closed():
                self.select_list = None
                self.windows[tab.name] = Window(
                    tab, Documents(tab, self.ids), Camera(tab, self.size)
                )

    def _on_close(self, tab: Tab) -> None:
        self.dialogs = deque(box for box in self.dialogs if box.dialog.page is not tab.page)
        # The last one stays, dead, so that there is always something to show.
        if len(self.windows) > 1:
            self.windows.pop(tab.name, None)

    def _on_dialog(self, dialog: Dialog) -> None:
        self.dialogs.append(DialogBox(dialog, self.ids, self.size))
        # Tabs may share a process, and then the dialog stops them all.
        for window in self.windows.values():
            window.tab.interrupt()
