"""Runs Playwright on its own thread, so that pages' events are handled between worker calls."""

import asyncio
import tempfile
import threading
from collections.abc import Awaitable, Coroutine, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from playwright.async_api import Browser, Error, async_playwright

from harness_rpc.isolation.network import NetworkNamespace
from harness_rpc.kinds import origin_of
from harness_workers.browser.chromium import find_chromium, launch_chromium, trust_certificates
from harness_workers.browser.commands import perform
from harness_workers.browser.session import BrowserSession
from harness_workers.browser.tab import Interrupted, start_task

T = TypeVar("T")

# The next profile is made this long after a reset, so as not to delay the first observation.
_SPARE_DELAY_SECONDS = 0.1


class ChromiumDriver:
    """Chromium and its event loop.

    It keeps one unused profile ready, since making one takes longer than loading a small page.
    """

    def __init__(
        self,
        chromium: str | None,
        size: tuple[int, int],
        page_seconds: float,
        certificates: Sequence[Path] = (),
    ) -> None:
        self._program, self._size, self._page_seconds = find_chromium(chromium), size, page_seconds
        self._folder = tempfile.TemporaryDirectory(
            prefix="harness-browser-", ignore_cleanup_errors=True
        )
        self._incoming = Path(self._folder.name, "incoming")
        self._incoming.mkdir()
        self._home = Path(self._folder.name, "home") if certificates else None
        if self._home:
            trust_certificates(certificates, self._home)
        self._options: Mapping[str, Any] = {}  # Playwright's, for the last and the next profile
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, name="playwright", daemon=True).start()
        self._session: BrowserSession | None = None
        self._spare: asyncio.Future[BrowserSession] | None = None
        self._spare_url = ""
        self._timer: asyncio.TimerHandle | None = None
        self._closing: asyncio.Future[bool] | None = None
        self._playwright = self.run(async_playwright().start())
        try:
            self._browser: Browser = self.run(self._launch())
        except BaseException:
            self.run(self._playwright.stop())
            raise

    def run(self, call: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(call, self._loop).result()

    def check_alive(self) -> None:
        if not self._browser.is_connected():
            raise RuntimeError("Chromium has exited")

    async def end_session(self) -> None:
        """Disconnects the last episode's pages, so that they can't reach the next one's app."""
        if self._timer:
            self._timer.cancel()
        if self._session:
            self._session.proxy.close()

    async def next_session(
        self,
        url: str,
        allowed: Sequence[str],
        network: NetworkNamespace | None,
        options: Mapping[str, Any],
    ) -> BrowserSession:
        """Gives an unused profile, in a new browser if need be. Its tab is blank, or at `url`."""
        healthy = self._closing is None or await self._closing
        self._closing = start_task(self._session.close()) if self._session else None
        spare, self._spare, self._session = self._spare, None, None
        if spare and (self._spare_url not in ("", url) or options != self._options):
            start_task(_discard(spare))
            spare = None
        self._options = options
        with suppress(Error, Interrupted, TimeoutError):
            if healthy:
                self._session = await (await (spare or self._open())).begin(allowed, network)
        if self._session is None:
            start_task(self._browser.close())
            self._browser = await self._launch()
            self._closing = None
            self._session = await (await self._open()).begin(allowed, network)
        return self._session

    async def prepare_next(self, page: str) -> None:
        """Schedules making the next episode's profile, and loading `page` in it if given."""

        def prepare() -> None:
            self._spare, self._spare_url = start_task(self._open(page)), page

        self._timer = self._loop.call_later(_SPARE_DELAY_SECONDS, prepare)

    def close(self) -> None:
        self.run(self._close())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._folder.cleanup()

    async def _launch(self) -> Browser:
        return await launch_chromium(self._playwright, self._program, self._incoming, self._home)

    async def _open(self, page: str = "") -> BrowserSession:
        session = BrowserSession(self._size, self._page_seconds, self._incoming)
        await session.open(self._browser, self._options)
        if page:
            session.proxy.allowed = [str(origin_of(page))]
            await perform(session, {"type": "navigate", "url": page})
        return session

    async def _close(self) -> None:
        await self.end_session()
        with suppress(Error, TimeoutError):
            await asyncio.wait_for(self._browser.close(), 2)
        await self._playwright.stop()


async def _discard(spare: Awaitable[BrowserSession]) -> None:
    await (await spare).close()
