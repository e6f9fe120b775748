"""The tool loop."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, cast

from anyio.from_thread import start_blocking_portal
from pydantic_ai import exceptions
from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelResponse, ToolCallPart, ToolReturnPart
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
from harness_rpc.toml_files import convert_table

ATTEMPT_SECONDS = 300
# Why a model stops without a tool, by its answer's `finish_reason`.
_STOP_REASONS = {"content_filter": "refused", "length": "out_of_tokens"}
# The providers' own finish reasons: pydantic-ai's "error" also covers a model's malformed call.
_PROVIDER_FAILURES = {"error", "abort", "failed", "cancelled", "timeout", "network_error"}

TranscriptEntry = dict[str, Any]


class ProviderError(HarnessError):
    """The model's provider is down, or refuses the request. That says nothing of the task."""


class ModelAgent:
    """An agent: `ModelAgent("anthropic:NAME")(env)` plays an episode and gives its transcript.

    Args:
        model: "PROVIDER:NAME", as pydantic-ai takes it.
        package: A package's folder, whose `skills/*.py` add tools.
        listen: Gets each entry of the transcript as it is made.
        **options: The keys of an experiment's `[model]`: `max_calls`, `max_pictures`, `max_turns`,
            `max_side` and `settings`.

    Raises:
        ConfigError: The provider, its key or library, or an option is missing or wrong.
    """

    def __init__(
        self,
        model: str,
        package: Path | None = None,
        listen: Callable[[TranscriptEntry], object] = lambda entry: None,
        **options: Any,
    ) -> None:
        self._name, self._package, self._listen = model, package, listen
        self._options = convert_table(options, ModelOptions, "the model's options")
        self._settings = _settings(self._options.settings, _connect(model))

    def __call__(self, env: Env) -> list[TranscriptEntry]:
        """Plays the episode and returns its transcript. Raises ProviderError."""
        transcript: list[TranscriptEntry] = []

        def log(role: str, **fields: Any) -> None:
            transcript.append({"role": role, "step": env.step, **fields})
            self._listen(transcript[-1])

        toolbox = Toolbox(env, self._package, max_side=self._options.max_side)
        offer_notes(toolbox, os.environ)
        # Requests run on another thread's event loop, as the caller or a skill may run one here.
        with (
            start_blocking_portal() as portal,
            portal.wrap_async_context_manager(_connect(self._name)) as model,
        ):
            ask = partial(portal.call, self._ask, model, _tool_definitions(toolbox))
            try:
                log("end", reason=self._run_turns(toolbox, ask, log))
            except exceptions.ModelContextWindowExceededError:
                log("end", reason="context_full")
            except ProviderError as error:
                log("end", reason="provider_error", text=str(error))
                raise
        return transcript

    def _run_turns(
        self, toolbox: Toolbox, ask: Callable[[History], ModelResponse], log: Callable[..., None]
    ) -> str:
        """Asks the model and runs its tools, turn by turn. Returns the reason for stopping."""
        prompt = f"{toolbox.prompt}\n\nYou have {self._options.max_calls} turns."
        history = History(prompt, first := toolbox.screenshot(), self._options)
        log("system", text=prompt, model=self._name, tools=list(toolbox.tools))
        log("user", text=first.text)
        for _ in range(self._options.max_calls):
            response = ask(history)
            log("assistant", **_entry(response))
            calls, stop = response.tool_calls, _STOP_REASONS.get(response.finish_reason or "")
            if not calls or stop == "refused":
                return stop or "no_tool_call"
            replies, parts = [], []
            for call in calls:
                if stop and call is calls[-1]:
                    reply = Reply("Your answer was cut off in this call. It did not run.", (), True)
                else:
                    reply = _run_tool(toolbox, call)
                log("tool", name=call.tool_name, text=reply.text, failed=reply.failed)
                replies.append(reply)
                parts.append(ToolReturnPart(call.tool_name, reply.text, call.tool_call_id))
                parts[-1].outcome = "failed" if reply.failed else "success"
            if toolbox.over:
                return "finished" if toolbox.finished else "episode_ended"
            history.add_turn(response, parts, replies)
        return "max_calls"

    async def _ask(
        self, model: Model, tools: ModelRequestParameters, history: History
    ) -> ModelResponse:
        """The providers' own clients have already retried, so a failure here is final."""
        try:
            response = await model_request(
                model,
                history.messages,
                model_settings=self._settings,
                model_request_parameters=tools,
            )
        except exceptions.ModelContextWindowExceededError:
            raise
        except Exception as error:
            cause = " ".join(f"{type(error).__name__.removeprefix('_HTTP')}: {error}".split())
            raise ProviderError(f"{self._name} gave no answer: {cause[:500]}") from error
        finish_reason = str((response.provider_details or {}).get("finish_reason")).lower()
        if finish_reason in _PROVIDER_FAILURES or response.state != "complete":
            raise ProviderError(f"{self._name} gave no answer: it broke off before the end")
        return response


def _connect(name: str) -> Model:
    """Needs no network: it finds a wrong provider, a missing key and a missing library."""
    try:
        return infer_model(name)
    except (exceptions.UserError, ImportError, ValueError) as error:
        raise ConfigError(f"model:{name}: {' '.join(str(error).split())}") from None


def _settings(given: dict[str, Any], model: Model) -> ModelSettings:
    """pydantic-ai ignores a name that it doesn't know. A provider's own begin with its name."""
    known, own = ModelSettings.__annotations__, (f"{model.system}_", "openai_")
    for name in given:
        if name not in known and not name.startswith(own):
            raise ConfigError(f"there is no model setting {name!r}; {suggest(name, known)}")
    seconds = given.get("timeout", ATTEMPT_SECONDS)
    if not isinstance(seconds, int | float) or not seconds > 0:
        raise ConfigError(f"the model setting 'timeout' is {seconds!r}; give seconds, above 0")
    # `timeout` starts anew with each byte, so alone it never ends an answer that trickles.
    defaults = {"timeout": seconds, "request_timeout": 4 * seconds, "cache": True}
    return cast(ModelSettings, defaults | given)


def _tool_definitions(toolbox: Toolbox) -> ModelRequestParameters:
    tools = [
        ToolDefinition(
            name=t.name, description=t.description, parameters_json_schema=t.schema, strict=False
        )
        for t in toolbox.tools.values()
    ]
    return ModelRequestParameters(function_tools=tools)


def _run_tool(toolbox: Toolbox, call: ToolCallPart) -> Reply:
    try:
        arguments = call.args_as_dict(raise_if_invalid=True)
    except (ValueError, AssertionError):
        return Reply("The arguments are not a JSON object.", failed=True)
    return toolbox.call(call.tool_name, arguments)


def _entry(response: ModelResponse) -> TranscriptEntry:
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
