"""A model as an agent, through pydantic-ai."""

from harness_rpc.errors import MissingDependency

try:
    from harness_rpc.adapters.model.loop import ModelAgent
    from harness_rpc.adapters.model.provider import ProviderError
except ModuleNotFoundError as error:
    if error.name != "pydantic_ai":
        raise
    raise MissingDependency(
        'a model as an agent needs pydantic-ai: run pip install ".[model]" in your clone of '
        "harness-rpc"
    ) from None

__all__ = ["ModelAgent", "ProviderError"]
