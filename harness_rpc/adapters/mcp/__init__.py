"""One episode as an MCP server, on the official SDK."""

from harness_rpc.errors import MissingDependency

try:
    from harness_rpc.adapters.mcp.server import make_server, serve_stdio
except ModuleNotFoundError as error:
    if error.name != "mcp":
        raise
    raise MissingDependency(
        'harness mcp needs the MCP SDK: run pip install ".[mcp]" in your clone of harness-rpc'
    ) from None

__all__ = ["make_server", "serve_stdio"]
