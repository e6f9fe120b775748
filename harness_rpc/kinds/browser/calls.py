"""A browser's calls: those of a desktop, and `page_text`."""

from typing import Any

from harness_rpc.errors import BadRequest
from harness_rpc.kinds.calls import KindCall
from harness_rpc.kinds.screen.calls import ELEMENTS, WINDOWS, clean_text, read_limit, request_writer
from harness_rpc.kinds.values import as_table
from harness_rpc.v1 import browser_pb2, profile_pb2

DEFAULT_CHARS, MAX_CHARS = 20_000, 1_000_000


def _page_arguments(
    request: browser_pb2.PageTextRequest, profile: profile_pb2.Profile
) -> dict[str, Any]:
    if request.offset < 0:
        raise BadRequest(f"offset is {request.offset}; it must be 0 or more")
    return {"offset": request.offset, "limit": read_limit(request, DEFAULT_CHARS, MAX_CHARS)}


def _fill_page(result: object, reply: browser_pb2.PageTextResponse) -> None:
    page = as_table("it", result)
    reply.url, reply.title = clean_text(page["url"]), clean_text(page.get("title"))
    reply.text = text = clean_text(page["text"])
    reply.total_chars = page.get("total_chars", len(text))
    reply.truncated = bool(page.get("truncated"))
    for link in page.get("links", ()):
        label = as_table("a link", link).get("text")
        reply.links.add(text=clean_text(label), url=clean_text(link["url"]))


def _page(reply: browser_pb2.PageTextResponse) -> dict[str, Any]:
    return {
        "url": reply.url,
        "title": reply.title,
        "total_chars": reply.total_chars,
        "truncated": reply.truncated,
        "text": reply.text,
        "links": [{"text": link.text, "url": link.url} for link in reply.links],
    }


PAGE_TEXT = KindCall(
    "page_text",
    browser_pb2.PageTextRequest,
    browser_pb2.PageTextResponse,
    ("offset", "limit"),
    request_writer(browser_pb2.PageTextRequest),
    _page_arguments,
    _fill_page,
    _page,
)
CALLS = (WINDOWS, ELEMENTS, PAGE_TEXT)
