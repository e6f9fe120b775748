"""The conversation that a model is sent."""

from dataclasses import dataclass

from pydantic_ai.computer_use import ComputerCallPart
from pydantic_ai.messages import (
    BinaryContent,
    ModelMessage,
    ModelRequest,
    ModelRequestPart,
    ModelResponse,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)

from harness_rpc.adapters.model.computer import computer_result
from harness_rpc.packages.experiment import ModelOptions
from harness_rpc.skills import Reply

_NO_IMAGE = "[An earlier image, no longer shown.]"
_NO_TURNS = "[Your earlier turns are no longer shown.]"
_BEFORE_IMAGES = "I will look at the image, then call the next tool."


@dataclass
class _Turn:
    response: ModelResponse | None  # None before the first answer
    replies: list[Reply]  # one for each of its calls


class History:
    """The messages of one episode.

    They only grow, for as long as the provider and the options allow. An edit of an earlier
    message loses the provider's prompt cache from there on, and voids Claude's signed thinking.
    So where one is needed, the older half goes at once.
    """

    def __init__(self, instructions: str, first: Reply, options: ModelOptions) -> None:
        self._instructions, self._options = instructions, options
        self._turns = [_Turn(None, [first])]
        # Chat completions take no image in a tool's result, so it follows as a user's message.
        # Some chat templates allow that only after an assistant's text.
        self.alternate_roles = False

    def add_turn(self, response: ModelResponse, replies: list[Reply]) -> None:
        self._turns.append(_Turn(response, replies))
        if len(self._turns) - 1 > (most := self._options.max_turns):
            self._turns[: -((most + 1) // 2)] = [_Turn(None, [Reply(_NO_TURNS)])]
        if (limit := self._options.max_pictures) and len(self._with_images()) > limit:
            self._keep_images((limit + 1) // 2)

    def drop_older_images(self) -> int:
        """Returns how many results lost their images. The latest never does."""
        return self._keep_images((len(self._with_images()) + 1) // 2)

    def messages(self) -> list[ModelMessage]:
        first, *turns = self._turns
        messages: list[ModelMessage] = [self._request(UserPromptPart(_content(*first.replies)))]
        for turn in turns:
            assert turn.response
            replies, images = turn.replies, []
            if self.alternate_roles:
                images = [image for reply in replies for image in _images(reply)]
                replies = [reply._replace(pictures=()) for reply in replies]
            results = [
                _result(call, reply)
                for call, reply in zip(turn.response.tool_calls, replies, strict=True)
            ]
            messages += [turn.response, self._request(*results)]
            if images:
                messages.append(ModelResponse([TextPart(_BEFORE_IMAGES)]))
                messages.append(self._request(UserPromptPart(images)))
        return messages

    def _with_images(self) -> list[tuple[list[Reply], int]]:
        """Where each reply that has images lies, from the oldest on."""
        lists = (turn.replies for turn in self._turns)
        return [(each, i) for each in lists for i, reply in enumerate(each) if reply.pictures]

    def _keep_images(self, count: int) -> int:
        dropped = self._with_images()[:-count]
        for replies, index in dropped:
            text, _, failed = replies[index]
            replies[index] = Reply(f"{text}\n{_NO_IMAGE}", failed=failed)
        return len(dropped)

    def _request(self, *parts: ModelRequestPart) -> ModelRequest:
        return ModelRequest(parts, instructions=self._instructions)


def _result(call: ToolCallPart, reply: Reply) -> ToolReturnPart:
    if isinstance(call, ComputerCallPart) and reply.pictures:
        return computer_result(call, reply)
    # Anthropic refuses an image in a failed result. The text still says why.
    failed = reply.failed and not reply.pictures
    return ToolReturnPart(
        call.tool_name,
        _content(reply),
        call.tool_call_id,
        outcome="failed" if failed else "success",
    )


def _content(reply: Reply) -> str | list[str | BinaryContent]:
    return [reply.text, *_images(reply)] if reply.pictures else reply.text


def _images(reply: Reply) -> list[BinaryContent]:
    return [BinaryContent(each.data, media_type=f"image/{each.format}") for each in reply.pictures]
