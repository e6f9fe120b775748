"""Offers a toolbox through MCP."""

import asyncio
import base64
from typing import Any, TextIO

import anyio.from_thread
import anyio.to_thread
from mcp import MCPError, types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from harness_rpc import __version__
from harness_rpc.adapters.mcp.session import ScoredToolbox
from harness_rpc.errors import ConfigError, HarnessError
from harness_rpc.skills import Reply, Toolbox
from harness_rpc.suggestions import suggest

# Many clients show a model nothing of a server but its tools.
_TASK = types.Tool(
    name="task",
    description="Call this first: it gives your task, the controls and the limits.",
    input_schema={"type": "object", "properties": {}},
    annotations=types.ToolAnnotations(read_only_hint=True),
)


def make_server(toolbox: Toolbox | ScoredToolbox) -> Server[Any]:
    if _TASK.name in toolbox.tools:
        raise ConfigError(
            f"the skill name {_TASK.name!r} is taken by an MCP tool; rename the skill"
        )
    listing = [
        types.Tool(
            name=tool.name,
            description=tool.description,
            input_schema=tool.schema,
            annotations=types.ToolAnnotations(read_only_hint=tool.reads),
        )
        for tool in toolbox.tools.values()
    ]
    lock = anyio.Lock(fast_acquire=True)  # calls run one at a time, in the order of their arrival

    async def list_tools(context: object, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_TASK, *listing])

    async def call_tool(
        context: object, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if params.name == _TASK.name:
            return _result(Reply(toolbox.prompt))
        if params.name not in toolbox.tools:
            hint = suggest(params.name, toolbox.tools)
            raise MCPError(types.INVALID_PARAMS, f"There is no tool {params.name!r:.80}; {hint}")
        async with lock:
            try:
                call = params.name, params.arguments or {}, _cancelled
                return _result(await anyio.to_thread.run_sync(toolbox.call, *call))
            except HarnessError as error:
                return _result(Reply(f"The episode can't go on: {error}", failed=True))

    return Server(
        "harness-rpc",
        version=__version__,
        instructions=toolbox.prompt,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def serve_stdio(toolbox: Toolbox | ScoredToolbox, replies: TextIO) -> None:
    """Returns when the client closes standard input."""

    async def serve() -> None:
        server = make_server(toolbox)
        async with stdio_server(stdout=anyio.wrap_file(replies)) as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    anyio.run(serve)


def _cancelled() -> bool:
    """Whether the client has cancelled this thread's call, or has disconnected."""
    try:
        anyio.from_thread.check_cancelled()
    except asyncio.CancelledError:
        return True
    return False


def _result(reply: Reply) -> types.CallToolResult:
    images = [
        types.ImageContent(data=base64.b64encode(p.data).decode(), mime_type=f"image/{p.format}")
        for p in reply.pictures
    ]
    content: list[types.ContentBlock] = [types.TextContent(text=reply.text), *images]
    return types.CallToolResult(content=content, is_error=reply.failed)
