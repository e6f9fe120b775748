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

_WHY_CUT = {
    "limit": "there are more: raise limit, or narrow the list by role or text",
    "time": f"the page is too large to read in {MAX_SECONDS:g} s",
    "depth": "the page's elements are nested too deeply",
}


@dataclass
class PageScan:
    """One pass over a tab's frames: the parts found so far, and why it stopped early."""

    parts: list[Any] = field(default_factory=list)
    cut: str = ""
    started: float = field(default_factory=time.monotonic)

    async def add_document(self, document: Document, name: str, **parameters: Any) -> None:
        left = MAX_SECONDS - (time.monotonic() - self.started)
        if left <= 0:
            self.cut = "time"
            return
        found = await document.scan(name, **parameters | {"milliseconds": 1000 * left})
        for part in found["parts"]:
            if type(part) is not dict or "frame" not in part:
                self.parts.append(part)
            elif not self.cut:
                # A frame may go away while it is read. The rest of the page still stands.
                with suppress(Interrupted):
                    inner = await document.inside(part.pop("frame"))
                    await self.add_document(inner, name, **parameters | part)
        self.cut = self.cut or found["cut"]


async def _scan(documents: Documents, name: str, retries: int = 2, **parameters: Any) -> PageScan:
    try:
        await (scan := PageScan()).add_document(await documents.top(), name, **parameters)
    except Interrupted:  # a navigation may replace the document while it is read
        if not retries:
            raise
        await documents.tab.finish_loading()
        return await _scan(documents, name, retries - 1, **parameters)
    return scan


async def read_elements(
    documents: Documents, size: tuple[int, int], limit: int, **filters: Any
) -> dict[str, Any]:
    """`filters` are `hidden`, `role` and `text`, as `list` in reader/listing.js takes them."""
    view = {"x": 0, "y": 0, "scale": 1, "clip": [0, 0, *size]}
    scan = await _scan(documents, "list", view=view, depth=0, limit=limit, **filters)
    cut = scan.cut or ("limit" if len(scan.parts) > limit else "")
    return {"elements": scan.parts[:limit], "truncated": bool(cut), "detail": _WHY_CUT.get(cut, "")}


async def read_text(documents: Documents, offset: int, limit: int) -> dict[str, Any]:
    """The links are those that start within this stretch of the text."""
    scan = await _scan(documents, "read", maxChars=MAX_TEXT_CHARS)
    pieces: list[str] = []
    links, length = [], 0
    for part in scan.parts:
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
        "truncated": bool(scan.cut) or offset + limit < len(text),
    }
