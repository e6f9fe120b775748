"""Finds the element that an `act` command targeted, for the record."""

from collections import deque

from harness_rpc.kinds import Kind
from harness_rpc.v1 import desktop_pb2, profile_pb2

_MAX_LISTS = 4
_MAX_CHARS = 200


class ElementLists:
    """The last few replies to `elements` that clients got, newest first."""

    def __init__(self, kind: Kind) -> None:
        self._kind = kind
        self._replies = deque[desktop_pb2.ElementsResponse](maxlen=_MAX_LISTS)
        self.add = self._replies.appendleft

    def target_of(self, command: profile_pb2.Command, step: int) -> desktop_pb2.Element | None:
        decoded = self._kind.unpack(command) if self._replies else None
        if not isinstance(decoded, dict) or not (element_id := decoded.get("element")):
            return None
        # A command is recorded after it ran, so skip the lists that are newer than it.
        for reply in (each for each in self._replies if each.header.step <= step):
            if found := next((each for each in reply.elements if each.id == element_id), None):
                rect_is_current = reply.header.step == step and found.HasField("rect")
                return desktop_pb2.Element(
                    id=element_id,
                    role=found.role[:_MAX_CHARS],
                    name=found.name[:_MAX_CHARS],
                    rect=found.rect if rect_is_current else None,
                )
        return None
