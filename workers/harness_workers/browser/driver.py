"""Runs Playwright on a thread of its own, so pages are attended to between a worker's calls."""

import asyncio
import threading
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any, TypeVar

from playwright.async_api import Browser, Error, async_playwright

from harness_workers.browser.chromium import find_chromium, launch_chromium
from harness_workers.browser.session import Session
from harness_workers.browser.tab import start

T = TypeVar("T")


class Driver:
    def __init__(self, chromium: str | None) -> None:
        self._program = find_chromium(chromium)
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, name="playwright", daemon=True).start()
        self._session: Session | None = None
        self._playwright = self.run(async_playwright().start())
        try:
            self._browser: Browser = self.run(launch_chromium(self._playwright, self._program))
        except BaseException:
            self.run(self._playwright.stop())
            raise

    def run(self, call: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(call, self._loop).result()

    def check_alive(self) -> None:
        if not self._browser.is_connected():
            raise RuntimeError("Chromium has exited")

    async def replace_session(self, session: Session) -> None:
        """Ends the last episode's profile and opens this one, in a new browser if need be."""
        old, self._session = self._session, None
        if (old and not await old.close()) or not self._browser.is_connected():
            start(self._browser.close())
            self._browser = await launch_chromium(self._playwright, self._program)
        await session.open(self._browser)
        self._session = session

    def close(self) -> None:
        self.run(self._close())
        self._loop.call_soon_threadsafe(self._loop.stop)

    async def _close(self) -> None:
        if self._session:
            self._session.gatekeeper.close()
        with suppress(Error, TimeoutError):
            await asyncio.wait_for(self._browser.close(), 2)
        await self._playwright.stop()
