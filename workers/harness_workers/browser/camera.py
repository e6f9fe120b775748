"""A tab's images: a screenshot for this very moment, the screencast for a stream."""

import io
import time
from base64 import b64decode
from contextlib import suppress
from typing import Any

from PIL import Image

from harness_workers.browser.tab import Interrupted, Tab, start, until

_FIRST_FRAME_SECONDS = 0.5
_UNWATCHED_SECONDS = 1.0
_BLANK = (241, 243, 244)


class Camera:
    def __init__(self, tab: Tab, size: tuple[int, int]) -> None:
        self._tab, self._size = tab, size
        self._png, self._url = "", ""
        self._decoded: tuple[str, Image.Image] | None = None
        self._casting = self._cast_arrived = False
        self._watched_at = 0.0
        tab.devtools.on("Page.screencastFrame", self._on_frame)
        tab.page.on("close", lambda _: self._forget())

    async def shoot(self) -> str:
        """Gives the PNG in base64, or nothing if none could be taken."""
        # A screenshot fails while one document gives way to the next.
        for _ in range(3):
            with suppress(Interrupted):
                shot = await self._tab.send("Page.captureScreenshot", optimizeForSpeed=True)
                self._keep(shot["data"])
                return self._png
            await self._tab.finish_loading()
        return ""

    async def watch(self) -> None:
        """Keeps the image current from the screencast, which costs nothing on a still page."""
        self._watched_at = time.monotonic()
        if not self._casting:
            self._casting, self._cast_arrived = True, False
            with suppress(Interrupted):
                await self._tab.send("Page.startScreencast", format="png")
            if not await until(lambda: self._cast_arrived, _FIRST_FRAME_SECONDS):
                await self.shoot()

    def picture(self) -> Image.Image:
        """The latest one, or a blank where this page has none. It is shared: copy it to draw."""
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
        """The collector is slow to come for a closed tab, and images are large."""
        self._png, self._decoded = "", None

    def _keep(self, png: str) -> None:
        self._png, self._url = png, self._tab.page.url

    def _on_frame(self, frame: dict[str, Any]) -> None:
        self._keep(frame["data"])
        self._cast_arrived = True
        start(self._tab.devtools.send("Page.screencastFrameAck", {"sessionId": frame["sessionId"]}))
        if self._casting and time.monotonic() - self._watched_at > _UNWATCHED_SECONDS:
            self._casting = False
            start(self._tab.devtools.send("Page.stopScreencast"))
