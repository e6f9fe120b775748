"""What a model is sent each time: the latest turns, and of those only the latest images."""

from collections import deque
from collections.abc import Sequence

from pydantic_ai.messages import (
    BinaryContent,
    ModelMessage,
    ModelRequest,
    ModelRequestPart,
    ModelResponse,
    UserPromptPart,
)

from harness_rpc.packages.experiment import ModelOptions
from harness_rpc.skills import Reply

_NO_PICTURE = "[An earlier image, no longer shown.]"
_NO_TURNS = "[Your earlier turns are no longer shown.]"


class History:
    """Each change to the past costs the provider's cache, so what is too much goes by halves."""

    def __init__(self, instructions: str, first: Reply, options: ModelOptions) -> None:
        self.messages: list[ModelMessage] = []
        self._instructions, self._options = instructions, options
        self._pictured: deque[UserPromptPart] = deque()
        self._tell([UserPromptPart(first.text)], [first])

    def add_turn(
        self, response: ModelResponse, parts: Sequence[ModelRequestPart], replies: Sequence[Reply]
    ) -> None:
        self.messages.append(response)
        self._tell(parts, replies)
        if len(self.messages) // 2 > (most := self._options.max_turns):
            kept = self.messages[-2 * ((most + 1) // 2) :]
            self.messages = [self._request([UserPromptPart(_NO_TURNS)]), *kept]

    def _tell(self, parts: Sequence[ModelRequestPart], replies: Sequence[Reply]) -> None:
        """Images follow the text, as not every API takes them in a result."""
        shown = [
            UserPromptPart(
                [BinaryContent(p.data, media_type=f"image/{p.format}") for p in pictures]
            )
            for _, pictures, _ in replies
            if pictures
        ]
        self.messages.append(self._request([*parts, *shown]))
        self._pictured += shown
        if len(self._pictured) > (most := self._options.max_pictures):
            while len(self._pictured) > (most + 1) // 2:
                self._pictured.popleft().content = _NO_PICTURE

    def _request(self, parts: Sequence[ModelRequestPart]) -> ModelRequest:
        return ModelRequest(parts, instructions=self._instructions)
