"""One frame's document. The scripts in reader/ read it from an isolated JavaScript world."""

import asyncio
import json
from bisect import bisect
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from harness_workers.browser.tab import DevToolsError, Interrupted, Tab, result_of

Point = list[float]
Parent = tuple["Document", str] | None  # the enclosing document, and the frame element's id in it

# An interrupted call may have assigned any number of ids, so this many are skipped.
_IDS_TO_SKIP = 100_000


@cache
def _reader() -> str:
    folder = Path(__file__).parent / "reader"
    parts = (folder / f"{name}.js" for name in ("semantics", "geometry", "listing", "acting"))
    return "(() => {\n" + "".join(part.read_text(encoding="utf-8") for part in parts) + "})()"


class ElementIds:
    """Numbers an episode's elements, and records which document got which range of ids."""

    def __init__(self) -> None:
        self.next = 1
        self._ranges: list[tuple[range, Document]] = []

    def take(self) -> str:
        self.next += 1
        return f"e{self.next - 1}"

    def assign(self, document: "Document", up_to: int) -> None:
        if numbers := range(self.next, up_to):
            self._ranges.append((numbers, document))
        self.next = up_to

    def document_of(self, element: str) -> "Document | None":
        number = int(element[1:])
        if at := bisect(self._ranges, number, key=lambda entry: entry[0].start):
            numbers, document = self._ranges[at - 1]
            if number in numbers and not document.gone:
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

    async def of(self, frame: str, parent: Parent) -> "Document":
        if frame not in self._by_frame or self._by_frame[frame].gone:
            send = self.tab.send
            world = await send("Page.createIsolatedWorld", frameId=frame)
            context = world["executionContextId"]
            reader = await send("Runtime.evaluate", expression=_reader(), contextId=context)
            self._by_frame[frame] = Document(self, context, result_of(reader)["objectId"], parent)
        return self._by_frame[frame]

    def _drop(self, frame: str) -> None:
        if document := self._by_frame.pop(frame, None):
            document.gone = True


class Document:
    """A handle to the reader script in one frame. It is `gone` once the frame has navigated."""

    def __init__(self, documents: Documents, context: int, reader: str, parent: Parent) -> None:
        self.tab, self._documents, self._parent = documents.tab, documents, parent
        self.ids, self._context, self._reader = documents.ids, context, reader
        self.gone = False

    async def call(self, name: str, **parameters: Any) -> Any:
        """Calls a function that reader/acting.js lists in `calls`. Raises Interrupted."""
        ids = self.ids
        try:
            reply = await self._method("call", name, parameters, ids.next)
        except DevToolsError:
            self.gone = True  # the script's context is lost, so the next call makes a new one
            raise
        except Interrupted:
            if name in ("list", "read"):
                ids.next += _IDS_TO_SKIP
            raise
        result, next_id = json.loads(reply["value"])
        ids.assign(self, next_id)
        return result

    async def scan(self, name: str, **parameters: Any) -> Any:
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
        return await self._documents.of(node["frameId"], (self, frame))

    async def object_of(self, element: str) -> str:
        """DevTools' own handle to an element."""
        remote = await self._method("nodeOf", element)
        if "objectId" not in remote:
            raise Interrupted("the element is gone")
        return str(remote["objectId"])

    async def on_screen(self, point: Point) -> tuple[Point, str | None]:
        """Converts a point of this document to the screen. Also says what covers its frame."""
        if self._parent is None:
            return point, None
        parent, frame = self._parent
        in_parent = await parent.call("toParentPoint", id=frame, point=point)
        point, cover = await parent.on_screen(in_parent["point"])
        return point, in_parent["cover"] or cover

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
                await self._method("addClosedRoot", node["object"]["objectId"], by="objectId")
                return True
        return False

    async def _describe(self, remote: dict[str, Any]) -> Any:
        if "objectId" not in remote:
            raise Interrupted("the element is gone")
        return (await self.tab.send("DOM.describeNode", objectId=remote["objectId"]))["node"]

    async def _method(self, name: str, *arguments: Any, by: str = "value") -> dict[str, Any]:
        """Calls a method of the script. `by` is "objectId" where the arguments are handles."""
        reply = await self.tab.send(
            "Runtime.callFunctionOn",
            objectId=self._reader,
            functionDeclaration=f"function (...given) {{ return this.{name}(...given) }}",
            arguments=[{by: argument} for argument in arguments],
        )
        return result_of(reply)
