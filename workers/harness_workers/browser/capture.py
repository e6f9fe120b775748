"""Captures a tab's image: by screenshot for `observe`, and by screencast for a stream."""

import io
import time
from base64 import b64decode
from contextlib import suppress
from typing import Any

from PIL import Image

from harness_workers.browser.tab import Interrupted, Tab, wait_until

_FIRST_FRAME_SECONDS = 0.5
_UNWATCHED_SECONDS = 1.0
_BLANK = (241, 243, 244)


class TabCapture:
    """The latest image of one tab."""

    def __init__(self, tab: Tab, size: tuple[int, int]) -> None:
        self._tab, self._size = tab, size
        self._png, self._url = "", ""
        self._decoded: tuple[str, Image.Image] | None = None
        self._streaming = self._frame_arrived = False
        self._watched_at = 0.0
        tab.devtools.on("Page.screencastFrame", self._on_frame)
        tab.page.on("close", lambda _: self._forget())

    async def screenshot(self) -> str:
        """Takes a screenshot. Returns the PNG in base64, or an empty string if that failed."""
        # A screenshot fails while a navigation replaces the document.
        for _ in range(3):
            with suppress(Interrupted):
                shot = await self._tab.send("Page.captureScreenshot", optimizeForSpeed=True)
                self._keep(shot["data"])
                return self._png
            await self._tab.finish_loading()
        return ""

    async def keep_streaming(self) -> None:
        """Keeps the image current from the screencast, which costs nothing on a still page."""
        self._watched_at = time.monotonic()
        if not self._streaming:
            self._streaming, self._frame_arrived = True, False
            with suppress(Interrupted):
                await self._tab.send("Page.startScreencast", format="png")
            if not await wait_until(lambda: self._frame_arrived, _FIRST_FRAME_SECONDS):
                await self.screenshot()

    def image(self) -> Image.Image:
        """The latest image, or a blank if this page has none. It is cached: copy it to draw."""
        if not self._png or self._tab.dead or self._url != self._tab.page.url:
            return Image.new("RGB", self._size, _BLANK)
        if self._decoded is None or self._decoded[0] != self._png:
            image: Image.Image = Image.open(io.BytesIO(b64decode(self._png)), formats=["PNG"])
            image = image.convert("RGB") if image.mode != "RGB" else image
            # A pop-up's first frame may have the size that its opener asked for.
            image = image.crop((0, 0, *self._size)) if image.size != self._size else image
            self._decoded = self._png, image
        return self._decoded[1]

    def _forget(self) -> None:
        """Frees a closed tab's images now, as the garbage collector may take long to."""
        self._png, self._decoded = "", None

    def _keep(self, png: str) -> None:
        self._png, self._url = png, self._tab.page.url

    def _on_frame(self, frame: dict[str, Any]) -> None:
        self._keep(frame["data"])
        self._frame_arrived = True
        self._tab.post("Page.screencastFrameAck", sessionId=frame["sessionId"])
        if self._streaming and time.monotonic() - self._watched_at > _UNWATCHED_SECONDS:
            self._streaming = False
            self._tab.post("Page.stopScreencast")
