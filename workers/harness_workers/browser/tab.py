"""One tab. Whatever its page does, each call to it ends in bounded time."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any, Protocol, TypeVar

from playwright.async_api import CDPSession, Error, Page

T = TypeVar("T")

_POLL_SECONDS = 0.002
# A navigation that the page asks for may never start: a mailto: link, a download.
_START_SECONDS = 0.3
_RECOVERY_SECONDS = 2.0
_running: set[asyncio.Future[Any]] = set()


class Interrupted(Exception):
    """The page can't answer now: it shows a dialog, has moved on, or is gone."""


class Owner(Protocol):
    page_seconds: float

    @property
    def shows_dialog(self) -> bool: ...

    def tell(self, notice: str) -> None: ...

    def expect_popup(self, opener: "Tab") -> None: ...


def start(call: Awaitable[T]) -> asyncio.Future[T]:
    """Starts a call that may be left to end, or to fail, by itself."""
    task = asyncio.ensure_future(call)
    _running.add(task)
    task.add_done_callback(_running.discard)
    task.add_done_callback(lambda done: done.cancelled() or done.exception())
    return task


async def until(condition: Callable[[], object], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() >= deadline:
            return False
        await asyncio.sleep(_POLL_SECONDS)
    return True


class Tab:
    def __init__(self, name: str, page: Page, devtools: CDPSession, owner: Owner) -> None:
        self.name, self.page, self.devtools, self._owner = name, page, devtools, owner
        self.title = ""
        self.problem = ""  # what is wrong with it for good
        self.dead = False
        self.pointer_placed = False
        self._loading: set[str] = set()
        self._requested = False
        self.loads = 0  # how many it has begun
        self._alarm = asyncio.get_running_loop().create_future()
        page.on("crash", lambda _: self._die("the tab crashed"))
        page.on("close", lambda _: self._die("the tab was closed"))
        devtools.on("Page.frameRequestedNavigation", self._on_request)
        devtools.on("Page.frameStartedLoading", self._on_start)
        devtools.on("Page.windowOpen", lambda _: owner.expect_popup(self))
        for event in ("Page.frameStoppedLoading", "Page.frameDetached"):
            devtools.on(event, lambda event: self._loading.discard(event["frameId"]))
        self._enabled = start(devtools.send("Page.enable"))

    async def send(self, method: str, **parameters: Any) -> dict[str, Any]:
        return await self.run(self.devtools.send(method, parameters))

    async def run(self, call: Awaitable[T]) -> T:
        """Awaits a call to the page, and stops the page if it keeps the call waiting too long."""
        task, seconds = start(call), self._owner.page_seconds
        if not await self._ends(task, seconds):
            if self._loading:
                self._stop_loading()
            if not self._loading or not await self._ends(task, _RECOVERY_SECONDS / 2):
                self.stop_scripts(f"the page kept busy for {seconds:g} s (page_seconds)")
                if not await self._ends(task, _RECOVERY_SECONDS):
                    self._die("the tab does not respond")
                    raise Interrupted
        try:
            return task.result()
        except Error as error:
            raise Interrupted(error.message) from error

    async def finish_loading(self) -> bool:
        """Waits for what the page has begun to load. True if there was anything."""
        await until(lambda: not self._requested or self._blocked, _START_SECONDS)
        self._requested = False
        if not self._loading:
            return False
        if not await until(lambda: not self._loading or self._blocked, self._owner.page_seconds):
            self._stop_loading()
            self._loading.clear()
        return True

    async def go(self, method: str, **parameters: Any) -> str:
        """Navigates, and gives Chromium's word for what went wrong, if anything did."""
        await self.run(self._enabled)
        failure: str = (await self.send(method, **parameters)).get("errorText", "")
        await self.finish_loading()
        return failure

    async def evaluate(self, script: str) -> Any:
        """Runs a worker's script in the page's own world. No command leads here."""
        reply = await self.send(
            "Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True
        )
        return result_of(reply).get("value")

    def stop_scripts(self, why: str) -> None:
        self.problem = f"{why}, so scripts are off in this tab; navigate opens a new one"
        # Only the second can break into a running script. The first keeps timers from firing.
        start(self.devtools.send("Emulation.setScriptExecutionDisabled", {"value": True}))
        start(self.devtools.send("Runtime.terminateExecution"))

    def interrupt(self) -> None:
        """Ends the wait of every call to this tab."""
        self._alarm.set_result(None)
        self._alarm = asyncio.get_running_loop().create_future()

    @property
    def is_loading(self) -> bool:
        return bool(self._loading)

    @property
    def _blocked(self) -> bool:
        return self.dead or self._owner.shows_dialog

    async def _ends(self, task: asyncio.Future[Any], seconds: float) -> bool:
        alarm = self._alarm
        if not self._blocked:
            await asyncio.wait((task, alarm), timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        if not task.done() and (self._blocked or alarm.done()):
            raise Interrupted
        return task.done()

    def _stop_loading(self) -> None:
        seconds = self._owner.page_seconds
        self._owner.tell(f"the page was still loading after {seconds:g} s and was stopped")
        start(self.devtools.send("Page.stopLoading"))

    def _die(self, why: str) -> None:
        self.dead, self.problem = True, f"{why}; navigate opens a new one"
        self.interrupt()

    def _on_request(self, event: dict[str, Any]) -> None:
        if event["disposition"] == "currentTab":
            self._requested = True
        elif event["reason"] == "anchorClick" and event["disposition"] != "download":
            self._owner.expect_popup(self)

    def _on_start(self, event: dict[str, Any]) -> None:
        self._requested = False
        self.loads += 1
        self._loading.add(event["frameId"])


def result_of(reply: dict[str, Any]) -> dict[str, Any]:
    if failure := reply.get("exceptionDetails"):
        raise Interrupted(failure.get("exception", {}).get("description", failure["text"]))
    result: dict[str, Any] = reply["result"]
    return result
