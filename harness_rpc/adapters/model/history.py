"""What a model is sent each time: all that was said, and only the latest pictures."""

from collections import deque
from collections.abc import Sequence

from pydantic_ai.messages import (
    BinaryContent,
    ModelMessage,
    ModelRequest,
    ModelRequestPart,
    UserPromptPart,
)

from harness_rpc.frames import EncodedImage

_DROPPED = "[An earlier picture, no longer shown.]"


class History:
    def __init__(self, instructions: str, max_pictures: int) -> None:
        self.messages: list[ModelMessage] = []
        self._instructions, self._max_pictures = instructions, max_pictures
        self._pictured: deque[UserPromptPart] = deque()

    def tell(
        self, parts: Sequence[ModelRequestPart], looks: Sequence[Sequence[EncodedImage]]
    ) -> None:
        """Adds one request. Pictures follow the text, as not every API takes them in a result."""
        shown = [
            UserPromptPart([BinaryContent(p.data, media_type=f"image/{p.format}") for p in look])
            for look in looks
            if look
        ]
        self.messages.append(ModelRequest([*parts, *shown], instructions=self._instructions))
        self._pictured += shown
        # Each change to the past costs the provider's cache, so half of them go at once.
        if len(self._pictured) > self._max_pictures:
            while len(self._pictured) > (self._max_pictures + 1) // 2:
                self._pictured.popleft().content = _DROPPED
