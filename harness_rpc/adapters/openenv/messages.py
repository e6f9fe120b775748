"""The messages of OpenEnv's wire, as its clients send and read them."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from harness_rpc.skills import Reply


class ResetArguments(Struct, forbid_unknown_fields=True):
    task: str | None = None
    seed: Annotated[int, Meta(ge=0)] | None = None
    episode_id: Annotated[str, Meta(max_length=255)] | None = None
    tools: list[str] | None = None
    images: bool | None = None
    max_side: Annotated[int, Meta(ge=16, le=16384)] | None = None


class Action(Struct):
    type: Literal["call_tool", "list_tools"] = "call_tool"
    tool_name: str = ""
    arguments: dict[str, Any] = {}


class RpcRequest(Struct):
    jsonrpc: Literal["2.0"]
    method: str
    params: dict[str, Any] = {}
    id: str | int | None = None


class Reset(Struct, tag="reset"):
    data: ResetArguments = msgspec.field(default_factory=ResetArguments)


class Step(Struct, tag="step"):
    data: Action


class GetState(Struct, tag="state"):
    pass


class Mcp(Struct, tag="mcp"):
    data: RpcRequest


class Close(Struct, tag="close"):
    pass


Message = Reset | Step | GetState | Mcp | Close


class Text(Struct, tag="text"):
    text: str


class Image(Struct, tag="image", rename="camel"):
    data: bytes  # in base64
    mime_type: str


class ToolResult(Struct, rename="camel"):
    """As MCP has it. All of it is for the model."""

    content: list[Text | Image]
    is_error: bool

    @classmethod
    def of(cls, reply: Reply) -> "ToolResult":
        images = [Image(each.data, f"image/{each.format}") for each in reply.pictures]
        return cls([Text(reply.text), *images], reply.failed)


class ResetObservation(Struct):
    prompt: str
    content: list[Text | Image]


class ToolObservation(Struct):
    tool_name: str
    result: ToolResult


class State(Struct):
    episode_id: str | None = None
    step_count: int = 0  # calls of tools
    task: str | None = None
    seed: int | None = None


def schemas() -> dict[str, Any]:
    kinds = {"action": Action, "observation": ToolObservation, "state": State}
    kinds["reset_observation"] = ResetObservation
    found = {name: msgspec.json.schema(kind) for name, kind in kinds.items()}
    # Clients look for `properties` at the top, not behind a reference.
    return {n: s["$defs"].pop(kinds[n].__name__) | {"$defs": s["$defs"]} for n, s in found.items()}
