"""Whether an episode's pages are done with the network."""

import time

from playwright.async_api import BrowserContext, Request, Response

from harness_rpc.kinds import origin_of
from harness_workers.browser.gatekeeper import Gatekeeper

_UNSENT_SECONDS = 1.0
_READS = ("GET", "HEAD", "OPTIONS")


class Traffic:
    """Neither side knows it alone. The gatekeeper misses a request that is not yet sent, and takes
    a WebSocket's message or HTTP/2's acknowledgement for one. Playwright never hears the end of
    some, such as a stopped worker's.
    """

    def __init__(self, context: BrowserContext, gatekeeper: Gatekeeper) -> None:
        self._gatekeeper = gatekeeper
        self._open: set[Request] = set()
        self._asked_at = self._answered_at = 0.0
        self.failing: set[str | None] = set()  # the origins that answered with a server error
        context.on("request", self._on_request)
        context.on("response", self._on_response)
        context.on("requestfailed", self._on_answer)

    def quiet_for(self) -> float:
        """Seconds since the last traffic, or 0 while a request waits for its answer."""
        now = time.monotonic()
        if self._open and (
            self._gatekeeper.awaits_answer or now - self._asked_at < _UNSENT_SECONDS
        ):
            return 0.0
        return now - max(self._answered_at, self._gatekeeper.traffic_at)

    def is_writing(self) -> bool:
        """Whether a request that may change something waits for its answer."""
        return not self.quiet_for() and any(each.method not in _READS for each in self._open)

    def _on_request(self, request: Request) -> None:
        if self.quiet_for() > _UNSENT_SECONDS:
            self._open.clear()  # these will never end
        self._open.add(request)
        self._asked_at = time.monotonic()

    def _on_response(self, response: Response) -> None:
        if response.status >= 500:
            self.failing.add(origin_of(response.url))
        self._on_answer(response.request)

    def _on_answer(self, request: Request) -> None:
        self._open.discard(request)
        self._answered_at = time.monotonic()
