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

_NO_IMAGE = "[An earlier image, no longer shown.]"
_NO_TURNS = "[Your earlier turns are no longer shown.]"


class History:
    """The messages of one episode.

    Editing earlier messages invalidates the provider's prompt cache. So at a limit the older half
    of the turns or images is dropped at once, not one on each turn.
    """

    def __init__(self, instructions: str, first: Reply, options: ModelOptions) -> None:
        self.messages: list[ModelMessage] = []
        self._instructions, self._options = instructions, options
        self._image_parts: deque[UserPromptPart] = deque()
        self._add_request([UserPromptPart(first.text)], [first])

    def add_turn(
        self, response: ModelResponse, parts: Sequence[ModelRequestPart], replies: Sequence[Reply]
    ) -> None:
        self.messages.append(response)
        self._add_request(parts, replies)
        if len(self.messages) // 2 > (most := self._options.max_turns):
            kept = self.messages[-2 * ((most + 1) // 2) :]
            self.messages = [self._request([UserPromptPart(_NO_TURNS)]), *kept]

    def _add_request(self, parts: Sequence[ModelRequestPart], replies: Sequence[Reply]) -> None:
        """Images follow the text, as not every API takes them in a result."""
        shown = [
            UserPromptPart([BinaryContent(p.data, media_type=f"image/{p.format}") for p in images])
            for _, images, _ in replies
            if images
        ]
        self.messages.append(self._request([*parts, *shown]))
        self._image_parts += shown
        if len(self._image_parts) > (most := self._options.max_pictures):
            while len(self._image_parts) > (most + 1) // 2:
                self._image_parts.popleft().content = _NO_IMAGE

    def _request(self, parts: Sequence[ModelRequestPart]) -> ModelRequest:
        return ModelRequest(parts, instructions=self._instructions)
