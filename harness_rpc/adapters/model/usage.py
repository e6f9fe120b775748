"""What a model's answers cost, and the limits on that."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace

from pydantic_ai.messages import ModelResponse
from pydantic_ai.models import Model

from harness_rpc.errors import ConfigError
from harness_rpc.packages.experiment import ModelOptions

_COUNTS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")


class UsageMeter:
    """Adds up one episode's tokens and dollars.

    Raises:
        ConfigError: There is a limit on the cost, and no price for the model.
    """

    def __init__(self, model: Model, options: ModelOptions) -> None:
        self._model_name, self._options = model.model_name, options
        self._total = Counter[str]()
        empty = ModelResponse([], provider_name=model.system, provider_url=model.base_url)
        if options.max_cost_usd and self._cost(empty) is None:
            raise ConfigError(
                f"max_cost_usd needs the prices of {model.model_name}, which are not known; "
                "under [model], give prices = { input = ..., output = ... } in dollars for a "
                "million tokens"
            )

    def add(self, response: ModelResponse) -> dict[str, float]:
        """Returns the answer's own usage. An unknown cost is left out, never 0."""
        usage: dict[str, float] = {name: getattr(response.usage, name) for name in _COUNTS}
        limited = self._options.max_total_tokens or self._options.max_cost_usd
        if limited and not usage["input_tokens"]:
            raise ConfigError(
                f"the server of {self._model_name} counts no tokens, so max_total_tokens and "
                "max_cost_usd can't be kept; use max_calls"
            )
        if (cost := self._cost(response)) is not None:
            usage["cost_usd"] = cost
        self._total.update(usage)
        return usage

    def limit_reached(self) -> str | None:
        """The name of the option that forbids another request."""
        tokens = self._total["input_tokens"] + self._total["output_tokens"]
        for name, used in (("max_total_tokens", tokens), ("max_cost_usd", self._total["cost_usd"])):
            if (limit := getattr(self._options, name)) and used >= limit:
                return name
        return None

    def _cost(self, response: ModelResponse) -> float | None:
        """By the user's prices, else as a gateway billed it, else by genai-prices' list."""
        usage = response.usage
        if prices := self._options.prices:
            read, written = usage.cache_read_tokens, usage.cache_write_tokens
            millionths = (
                (usage.input_tokens - read - written) * prices.input
                + read * (prices.input if prices.cache_read is None else prices.cache_read)
                + written * (prices.input if prices.cache_write is None else prices.cache_write)
                + usage.output_tokens * prices.output
            )
            return millionths / 1e6
        if usage.cost is not None:
            return float(usage.cost)
        for name in filter(None, (response.model_name, self._model_name)):
            with suppress(LookupError, ValueError):
                return float(replace(response, model_name=name).cost().total_price)
        return None
