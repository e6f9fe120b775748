"""The tool loop."""

import asyncio
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

from pydantic_ai import exceptions
from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelResponse, ToolCallPart, ToolReturnPart, UserPromptPart
from pydantic_ai.models import Model, ModelRequestParameters, infer_model
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from harness_rpc.adapters.model.history import History
from harness_rpc.client import Env
from harness_rpc.errors import ConfigError, HarnessError
from harness_rpc.packages.experiment import ModelOptions
from harness_rpc.skills import Reply, Toolbox
from harness_rpc.skills.notes import offer_notes
from harness_rpc.suggestions import suggest
from harness_rpc.toml_files import convert

REQUEST_SECONDS = 300

Entry = dict[str, Any]


class ProviderError(HarnessError):
    """The model's provider is down, or refuses the request. That says nothing of the task."""


class ModelAgent:
    """An agent: `ModelAgent("anthropic:NAME")(env)` plays an episode and gives its transcript.

    `options` are the keys of an experiment's `[model]`. `package` adds the skills of that folder.
    `listen` gets each entry of the transcript as it is made.
    """

    def __init__(
        self,
        model: str,
        package: Path | None = None,
        listen: Callable[[Entry], object] = lambda entry: None,
        **options: Any,
    ) -> None:
        self._name, self._package, self._listen = model, package, listen
        self._options = convert(options, ModelOptions, "the model's options")
        self._settings = cast(ModelSettings, {"timeout": REQUEST_SECONDS, **self._options.settings})
        _check_settings(self._options.settings, _connect(model))

    def __call__(self, env: Env) -> list[Entry]:
        transcript: list[Entry] = []

        def note(role: str, **fields: Any) -> None:
            transcript.append({"role": role, "step": env.step, **fields})
            self._listen(transcript[-1])

        toolbox = Toolbox(env, self._package, max_side=self._options.max_side)
        offer_notes(toolbox, os.environ)
        try:
            note("end", reason=asyncio.run(self._converse(toolbox, note)))
        except ProviderError as error:
            note("end", reason="provider_error", text=str(error))
            raise
        return transcript

    async def _converse(self, toolbox: Toolbox, note: Callable[..., None]) -> str:
        """Gives the reason why it stopped."""
        tools = [
            ToolDefinition(
                name=t.name,
                description=t.description,
                parameters_json_schema=t.schema,
                strict=False,
            )
            for t in toolbox.tools.values()
        ]
        prompt = f"{toolbox.prompt}\n\nYou have {self._options.max_calls} turns."
        history, first = History(prompt, self._options.max_pictures), toolbox.screenshot()
        history.tell([UserPromptPart(first.text)], [first.pictures])
        note("system", text=prompt, model=self._name, tools=list(toolbox.tools))
        note("user", text=first.text)
        async with _connect(self._name) as model:
            for _ in range(self._options.max_calls):
                try:
                    response = await self._ask(model, history, tools)
                except exceptions.ModelContextWindowExceededError:
                    return "context_full"
                except exceptions.ContentFilterError:
                    return "refused"
                note("assistant", **_entry(response))
                if not response.tool_calls:
                    return "no_tool_call"
                replies, parts = [], []
                for call in response.tool_calls:
                    replies.append(reply := _answer(toolbox, call))
                    note("tool", name=call.tool_name, text=reply.text, failed=reply.failed)
                    parts.append(ToolReturnPart(call.tool_name, reply.text, call.tool_call_id))
                    parts[-1].outcome = "failed" if reply.failed else "success"
                if toolbox.over:
                    return "finished" if toolbox.finished else "episode_ended"
                history.messages.append(response)
                history.tell(parts, [reply.pictures for reply in replies])
        return "max_calls"

    async def _ask(
        self, model: Model, history: History, tools: list[ToolDefinition]
    ) -> ModelResponse:
        """The providers' own clients retry what may pass, so any other failure is final."""
        try:
            return await model_request(
                model,
                history.messages,
                model_settings=self._settings,
                model_request_parameters=ModelRequestParameters(function_tools=tools),
            )
        except (exceptions.ModelContextWindowExceededError, exceptions.ContentFilterError):
            raise
        except Exception as error:
            cause = " ".join(f"{type(error).__name__.removeprefix('_HTTP')}: {error}".split())
            raise ProviderError(f"{self._name} gave no answer: {cause[:500]}") from error


def _connect(name: str) -> Model:
    """Needs no network: it finds a wrong provider, a missing key and a missing library."""
    try:
        return infer_model(name)
    except (exceptions.UserError, ImportError, ValueError) as error:
        # What follows is advice for pydantic-ai's own callers.
        cause = " ".join(str(error).split()).partition(" or pass it via")[0]
        raise ConfigError(f"model:{name}: {cause}") from None


def _check_settings(settings: dict[str, Any], model: Model) -> None:
    """pydantic-ai ignores a name that it doesn't know. A provider's own begin with its name."""
    known, own = ModelSettings.__annotations__, (f"{model.system}_", "openai_")
    for name in settings:
        if name not in known and not name.startswith(own):
            raise ConfigError(f"there is no model setting {name!r}; {suggest(name, known)}")


def _answer(toolbox: Toolbox, call: ToolCallPart) -> Reply:
    try:
        arguments = call.args_as_dict(raise_if_invalid=True)
    except (ValueError, AssertionError):
        return Reply("The arguments are not a JSON object.", failed=True)
    return toolbox.call(call.tool_name, arguments)


def _entry(response: ModelResponse) -> Entry:
    usage = response.usage
    counts = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
    return {
        "text": response.text or "",
        "thinking": response.thinking or "",
        "calls": [
            {"name": c.tool_name, "arguments": c.args_as_dict()} for c in response.tool_calls
        ],
        "usage": {name: getattr(usage, name) for name in counts},
    }
