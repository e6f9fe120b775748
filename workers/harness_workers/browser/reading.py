"""A tab's elements and text, joined from those of its frames."""

import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from harness_workers.browser.document import Document, Documents
from harness_workers.browser.tab import Interrupted

MAX_SECONDS = 3.0
MAX_TEXT_CHARS = 5_000_000
MAX_LINKS = 2000

_CUTS = {
    "limit": "there are more: raise limit, or narrow the list by role or text",
    "time": f"the page is too large to read in {MAX_SECONDS:g} s",
    "depth": "the page's elements are nested too deeply",
}


@dataclass
class Walk:
    """What one pass over a tab has found so far."""

    parts: list[Any] = field(default_factory=list)
    cut: str = ""
    started: float = field(default_factory=time.monotonic)

    async def through(self, document: Document, name: str, **parameters: Any) -> None:
        left = MAX_SECONDS - (time.monotonic() - self.started)
        if left <= 0:
            self.cut = "time"
            return
        found = await document.walk(name, **parameters | {"milliseconds": 1000 * left})
        for part in found["parts"]:
            if type(part) is not dict or "frame" not in part:
                self.parts.append(part)
            elif not self.cut:
                # A frame may go away while it is read. The rest of the page still stands.
                with suppress(Interrupted):
                    inner = await document.inside(part.pop("frame"))
                    await self.through(inner, name, **parameters | part)
        self.cut = self.cut or found["cut"]


async def _walk(documents: Documents, name: str, **parameters: Any) -> Walk:
    async def attempt() -> Walk:
        walk = Walk()
        await walk.through(await documents.top(), name, **parameters)
        return walk

    # The document may give way to the next one while it is read.
    for _ in range(2):
        with suppress(Interrupted):
            return await attempt()
        await documents.tab.finish_loading()
    return await attempt()


async def read_elements(
    documents: Documents,
    size: tuple[int, int],
    limit: int,
    hidden: bool,
    role: str | None = None,
    text: str | None = None,
) -> dict[str, Any]:
    view = {"x": 0, "y": 0, "scale": 1, "clip": [0, 0, *size]}
    walk = await _walk(
        documents, "list", view=view, depth=0, limit=limit, hidden=hidden, role=role, text=text
    )
    cut = walk.cut or ("limit" if len(walk.parts) > limit else "")
    return {"elements": walk.parts[:limit], "truncated": bool(cut), "detail": _CUTS.get(cut, "")}


async def read_text(documents: Documents, offset: int, limit: int) -> dict[str, Any]:
    """The links are those that start within this stretch of the text."""
    walk = await _walk(documents, "read", most=MAX_TEXT_CHARS)
    pieces: list[str] = []
    links, length = [], 0
    for part in walk.parts:
        if isinstance(part, str):
            pieces.append(part)
            length += len(part)
        elif offset <= length < offset + limit:
            links.append(part)
    text = "".join(pieces).rstrip()
    return {
        "text": text[offset : offset + limit],
        "links": links[:MAX_LINKS],
        "total_chars": len(text),
        "truncated": bool(walk.cut) or offset + limit < len(text),
    }
