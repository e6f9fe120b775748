"""The actions of Anthropic's and OpenAI's computer tools, on any desktop or browser."""

from harness_rpc.adapters.computer.computer import Computer

__all__ = ["Computer"]
