"""One frame's document, read by our script in a world that the page can neither see nor change."""

import asyncio
import json
from bisect import bisect
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from harness_workers.browser.tab import Interrupted, Tab, result_of

Point = list[float]

# A call that is interrupted may have used any number of ids.
_IDS_OF_A_LOST_CALL = 100_000


@cache
def _reader() -> str:
    folder = Path(__file__).parent / "reader"
    parts = (folder / f"{name}.js" for name in ("semantics", "listing", "acting"))
    return "(() => {\n" + "".join(part.read_text(encoding="utf-8") for part in parts) + "})()"


class ElementIds:
    """An episode's counter, and the document to which each id went."""

    def __init__(self) -> None:
        self.next = 1
        self._grants: list[tuple[range, Document]] = []

    def take(self) -> str:
        self.next += 1
        return f"e{self.next - 1}"

    def grant(self, document: "Document", up_to: int) -> None:
        if granted := range(self.next, up_to):
            self._grants.append((granted, document))
        self.next = up_to

    def owner(self, element: str) -> "Document | None":
        number = int(element[1:])
        if at := bisect(self._grants, number, key=lambda grant: grant[0].start):
            granted, document = self._grants[at - 1]
            if number in granted and not document.gone:
                return document
        return None


class Documents:
    """The documents that a tab's frames hold now."""

    def __init__(self, tab: Tab, ids: ElementIds) -> None:
        self.tab, self.ids = tab, ids
        self._by_frame: dict[str, Document] = {}
        self._top_frame = ""
        tab.devtools.on("Page.frameNavigated", lambda event: self._drop(event["frame"]["id"]))
        tab.devtools.on("Page.frameDetached", lambda event: self._drop(event["frameId"]))

    async def top(self) -> "Document":
        if not self._top_frame:
            # A page's main frame has the id of its target.
            info = await self.tab.send("Target.getTargetInfo")
            self._top_frame = info["targetInfo"]["targetId"]
        return await self.of(self._top_frame, None)

    async def of(self, frame: str, holder: "tuple[Document, str] | None") -> "Document":
        if frame not in self._by_frame or self._by_frame[frame].gone:
            send = self.tab.send
            world = await send("Page.createIsolatedWorld", frameId=frame)
            context = world["executionContextId"]
            reader = await send("Runtime.evaluate", expression=_reader(), contextId=context)
            self._by_frame[frame] = Document(self, context, result_of(reader)["objectId"], holder)
        return self._by_frame[frame]

    def _drop(self, frame: str) -> None:
        if document := self._by_frame.pop(frame, None):
            document.gone = True


class Document:
    def __init__(
        self, family: Documents, context: int, reader: str, holder: "tuple[Document, str] | None"
    ) -> None:
        self.tab, self._family, self._context, self._reader = family.tab, family, context, reader
        self._holder = holder  # the document and the element of its frame
        self.gone = False

    async def call(self, name: str, **parameters: Any) -> Any:
        """Calls a function of the reader. Raises Interrupted."""
        ids = self._family.ids
        try:
            reply = await self._method("call", name, parameters, ids.next)
        except Interrupted as error:
            if "Cannot find context" in str(error):
                self.gone = True
            elif name in ("list", "read"):
                ids.next += _IDS_OF_A_LOST_CALL
            raise
        result, next_id = json.loads(reply["value"])
        ids.grant(self, next_id)
        return result

    async def walk(self, name: str, **parameters: Any) -> Any:
        """Calls `list` or `read`, and again for as long as that finds closed shadow roots."""
        for _ in range(8):
            found = await self.call(name, **parameters)
            if not found["hosts"] or not await self._open_closed_roots():
                break
        return found

    async def inside(self, frame: str) -> "Document":
        """The document in one of this one's frame elements."""
        node = await self._describe(await self._method("nodeOf", frame))
        if "frameId" not in node:
            raise Interrupted("the frame has no document")
        return await self._family.of(node["frameId"], (self, frame))

    async def on_screen(self, point: Point) -> tuple[Point, str | None]:
        """Where a point of this document is, and what covers its frame there."""
        if self._holder is None:
            return point, None
        parent, frame = self._holder
        lifted = await parent.call("lift", id=frame, point=point)
        point, cover = await parent.on_screen(lifted["point"])
        return point, lifted["cover"] or cover

    async def _open_closed_roots(self) -> bool:
        hosts = (await self._method("takeHosts"))["objectId"]
        listed = await self.tab.send("Runtime.getProperties", objectId=hosts, ownProperties=True)
        found = (each["value"] for each in listed["result"] if each["name"].isdigit())
        return any(await asyncio.gather(*map(self._open_closed_root, found)))

    async def _open_closed_root(self, host: dict[str, Any]) -> bool:
        with suppress(Interrupted):
            for root in (await self._describe(host)).get("shadowRoots", ()):
                node = await self.tab.send(
                    "DOM.resolveNode",
                    backendNodeId=root["backendNodeId"],
                    executionContextId=self._context,
                )
                await self._invoke("adopt", [{"objectId": node["object"]["objectId"]}])
                return True
        return False

    async def _describe(self, remote: dict[str, Any]) -> Any:
        if "objectId" not in remote:
            raise Interrupted("the element is gone")
        return (await self.tab.send("DOM.describeNode", objectId=remote["objectId"]))["node"]

    async def _method(self, name: str, *arguments: Any) -> dict[str, Any]:
        return await self._invoke(name, [{"value": argument} for argument in arguments])

    async def _invoke(self, name: str, arguments: list[dict[str, Any]]) -> dict[str, Any]:
        reply = await self.tab.send(
            "Runtime.callFunctionOn",
            objectId=self._reader,
            functionDeclaration=f"function (...given) {{ return this.{name}(...given) }}",
            arguments=arguments,
        )
        return result_of(reply)
