"""The last lists of elements that callers got, by which a record says what an `act` aimed at."""

from collections import deque

from harness_rpc.v1 import desktop_pb2, profile_pb2

_KEPT = 4
_MAX_CHARS = 200


class Listings:
    def __init__(self) -> None:
        self._replies = deque[desktop_pb2.ElementsResponse](maxlen=_KEPT)
        self.add = self._replies.appendleft

    def target_of(self, command: profile_pb2.Command, step: int) -> desktop_pb2.Element | None:
        if not self._replies or not (
            named := command.desktop.act.element or command.browser.act.element
        ):
            return None
        # A command is written down after it ran, so a list may be newer than it.
        for reply in (each for each in self._replies if each.header.step <= step):
            if found := next((each for each in reply.elements if each.id == named), None):
                in_place = reply.header.step == step and found.HasField("rect")
                return desktop_pb2.Element(
                    id=named,
                    role=found.role[:_MAX_CHARS],
                    name=found.name[:_MAX_CHARS],
                    rect=found.rect if in_place else None,
                )
        return None
