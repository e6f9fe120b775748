"""One tab. Whatever its page does, each call to it ends in bounded time."""

import asyncio
import time
from asyncio import FIRST_COMPLETED
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

from playwright.async_api import CDPSession, Error, Page

T = TypeVar("T")

_POLL_SECONDS = 0.002
# A navigation that the page asks for may never start: a mailto: link, a download.
_START_SECONDS = 0.3
_RECOVERY_SECONDS = 2.0
_running: set[asyncio.Future[Any]] = set()


class Interrupted(Exception):
    """The page can't answer now: it shows a dialog, has navigated, or is closed."""


class DevToolsError(Interrupted):
    """Chromium answered a call with an error, as it does when the call's target is gone."""


@dataclass
class InputState:
    """The one mouse and keyboard of a session. Playwright has a pair for each tab."""

    pointer: tuple[float, float]
    buttons: set[Any] = field(default_factory=set)
    keys: dict[str, str] = field(default_factory=dict)  # each key, and the name it was sent by
    tab: "Tab | None" = None  # where those are down


class TabOwner(Protocol):
    """What a tab needs of its BrowserSession."""

    page_seconds: float
    dialogs: deque[Any]
    input: InputState

    def notify(self, notice: str) -> None: ...

    def expect_popup(self, opener: "Tab") -> None: ...

    def expect_download(self) -> None: ...


def start_task(call: Awaitable[T]) -> asyncio.Future[T]:
    """Runs a call in the background. Its error is ignored unless the caller awaits it."""
    task = asyncio.ensure_future(call)
    _running.add(task)
    task.add_done_callback(_running.discard)
    task.add_done_callback(lambda done: done.cancelled() or done.exception())
    return task


async def wait_until(condition: Callable[[], object], seconds: float) -> bool:
    """Polls `condition`. Returns False if it did not hold within `seconds`."""
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() >= deadline:
            return False
        await asyncio.sleep(_POLL_SECONDS)
    return True


class Tab:
    """A Playwright page and its DevTools session, with a time limit on every call."""

    def __init__(self, name: str, page: Page, devtools: CDPSession, owner: TabOwner) -> None:
        self.name, self.page, self.devtools, self._owner = name, page, devtools, owner
        self._seconds = owner.page_seconds
        self.title = ""
        self.problem = ""  # why the tab must be replaced, if it must
        self.dead = False
        self.input = owner.input
        self.pointer: tuple[float, float] | None = None  # where this page last saw it
        self.loading: set[str] = set()  # the ids of the frames that are loading
        self._requested = False
        self._awaiting_page: set[str] = set()  # the frames that asked for one and have none yet
        self.loads = 0  # how many loads it has started
        self._interruption = asyncio.get_running_loop().create_future()
        page.on("crash", lambda _: self._mark_dead("the tab crashed"))
        page.on("close", lambda _: self._mark_dead("the tab was closed"))
        devtools.on("Page.frameRequestedNavigation", self._on_request)
        devtools.on("Page.frameStartedLoading", self._on_start)
        devtools.on("Page.downloadWillBegin", lambda _: owner.expect_download())
        devtools.on("Page.windowOpen", lambda _: owner.expect_popup(self))
        for event in ("Page.frameStoppedLoading", "Page.frameDetached"):
            devtools.on(event, lambda event: self.loading.discard(event["frameId"]))
        devtools.on("Page.frameStoppedLoading", self._on_stop)
        devtools.on("Page.frameNavigated", lambda e: self._awaiting_page.discard(e["frame"]["id"]))
        devtools.on(
            "Page.navigatedWithinDocument", lambda e: self._awaiting_page.discard(e["frameId"])
        )
        self._enabled = self.post("Page.enable")
        # Chromium then shows no chooser of its own, which would list this machine's files.
        self.post("Page.setInterceptFileChooserDialog", enabled=True)

    async def send(self, method: str, **parameters: Any) -> dict[str, Any]:
        return await self.run(self.devtools.send(method, parameters))

    def post(self, method: str, **parameters: Any) -> asyncio.Future[Any]:
        """Sends a DevTools command, and does not wait for its answer."""
        return start_task(self.devtools.send(method, parameters))

    async def run(self, call: Awaitable[T]) -> T:
        """Awaits a call to the page, and stops the page if it keeps the call waiting too long."""
        task, seconds = start_task(call), self._seconds
        if not await self._finishes(task, seconds):
            if self.loading:
                self._stop_loading()
            if not self.loading or not await self._finishes(task, _RECOVERY_SECONDS / 2):
                self.stop_scripts(f"the page kept busy for {seconds:g} s (page_seconds)")
                if not await self._finishes(task, _RECOVERY_SECONDS):
                    self._mark_dead("the tab does not respond")
                    raise Interrupted
        try:
            return task.result()
        except Error as error:
            raise DevToolsError(error.message) from error

    async def finish_loading(self) -> bool:
        """Waits for what the page has begun to load. True if there was anything."""
        await wait_until(lambda: not self._requested or self._blocked, _START_SECONDS)
        self._requested = False
        if not self.loading:
            return False
        if not await wait_until(lambda: not self.loading or self._blocked, self._seconds):
            self._stop_loading()
            self.loading.clear()
        return True

    async def navigate(self, method: str, **parameters: Any) -> str:
        """Navigates. Returns Chromium's error text, which is empty on success."""
        await self.run(self._enabled)
        reply = await self.send(method, **parameters)
        await self.finish_loading()
        if reply.get("isDownload"):
            self._owner.expect_download()
            return ""
        return str(reply.get("errorText", ""))

    async def evaluate(self, script: str) -> Any:
        """Runs a worker's script in the page's own world. An agent has no command for this."""
        reply = await self.send(
            "Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True
        )
        return result_of(reply).get("value")

    def stop_scripts(self, why: str) -> None:
        self.problem = f"{why}, so scripts are off in this tab; navigate opens a new one"
        # Only the second can break into a running script. The first keeps timers from firing.
        self.post("Emulation.setScriptExecutionDisabled", value=True)
        self.post("Runtime.terminateExecution")

    def interrupt(self) -> None:
        """Makes every pending call to this tab raise Interrupted."""
        self._interruption.set_result(None)
        self._interruption = asyncio.get_running_loop().create_future()

    @property
    def _blocked(self) -> bool:
        return self.dead or bool(self._owner.dialogs)

    async def _finishes(self, task: asyncio.Future[Any], seconds: float) -> bool:
        """Whether the task ends in time. Raises Interrupted on a dialog or a dead tab."""
        interruption = self._interruption
        if not self._blocked:
            await asyncio.wait((task, interruption), timeout=seconds, return_when=FIRST_COMPLETED)
        if not task.done() and (self._blocked or interruption.done()):
            raise Interrupted
        return task.done()

    def _stop_loading(self) -> None:
        self._owner.notify(f"the page was still loading after {self._seconds:g} s and was stopped")
        self._awaiting_page.clear()
        self.post("Page.stopLoading")

    def _mark_dead(self, why: str) -> None:
        self.dead, self.problem = True, f"{why}; navigate opens a new one"
        self.interrupt()

    def _on_request(self, event: dict[str, Any]) -> None:
        if event["disposition"] == "currentTab":
            self._requested = True
            if event["url"].startswith("http"):
                self._awaiting_page.add(event["frameId"])
        elif event["reason"] == "anchorClick" and event["disposition"] != "download":
            self._owner.expect_popup(self)

    def _on_stop(self, event: dict[str, Any]) -> None:
        """A load that brings no page is most likely a download, whose event may come later."""
        if event["frameId"] in self._awaiting_page:
            self._awaiting_page.remove(event["frameId"])
            self._owner.expect_download()

    def _on_start(self, event: dict[str, Any]) -> None:
        self._requested = False
        self.loads += 1
        self.loading.add(event["frameId"])


def result_of(reply: dict[str, Any]) -> dict[str, Any]:
    if failure := reply.get("exceptionDetails"):
        raise Interrupted(failure.get("exception", {}).get("description", failure["text"]))
    return dict(reply["result"])
