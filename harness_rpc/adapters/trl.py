"""A bench as the `environment_factory` of TRL's `GRPOTrainer`. It does not import TRL."""

import inspect
import io
import logging
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from operator import or_
from pathlib import Path
from typing import Any, Literal, Self

from PIL import Image

from harness_rpc.adapters.rollouts import Rollouts, plan_rollouts
from harness_rpc.client import Outcome
from harness_rpc.errors import ConfigError, HarnessError
from harness_rpc.packages import Experiment
from harness_rpc.skills import Reply, SkillError
from harness_rpc.skills.schemas import Tool

__all__ = ["Environment", "EnvironmentFactory"]

# Text alone, or TRL's blocks of text and images.
Content = str | list[dict[str, Any]]
_TYPES = {"string": str, "integer": int, "number": float, "boolean": bool}


class Environment:
    """One member of a group. A factory's subclass adds a method for each tool.

    TRL offers the model every public method but `reset` and `get_reward`, so there are no others.
    """

    def __init__(self, rollouts: Rollouts, options: Mapping[str, Any]) -> None:
        self._rollouts, self._options = rollouts, options

    def reset(self, task: str | None = None, seed: int | None = None, **columns: Any) -> Content:
        """Starts the episode of a data set's row.

        Args:
            task: By default the first.
            seed: With the task, it gives each member of the group the same start.
            **columns: The row's other columns, which are ignored.

        Returns:
            The prompt and the first view, which TRL appends to the row's last message.

        Raises:
            ConfigError: The row has no seed.
            HarnessError: The task is unknown, or the worker does not start.
        """
        if not isinstance(seed, int):
            raise ConfigError(f"each row needs a whole number in a column 'seed', not {seed!r}")
        first = self._rollouts.reset(task, seed, **self._options)
        return _content(first._replace(text=f"{self._rollouts.toolbox.prompt}\n\n{first.text}"))

    def get_reward(self) -> float | None:
        """Ends the episode. If the worker failed it gives None, which TRL leaves out of a group."""
        try:
            return self.outcome.reward
        except HarnessError as error:
            logging.getLogger(__name__).warning("an episode has no reward: %s", error)
            return None

    @property
    def outcome(self) -> Outcome:
        """Ends the episode and gives its whole score, for a reward function of your own."""
        return self._rollouts.outcome()


class EnvironmentFactory:
    """Makes environments, each with a worker of its own. Closing it stops them all.

    Args:
        bench: A bench or an experiment, by name or path.
        tasks: The tasks that rows may name; by default those that a run would play.
        tools: The names of the tools to offer beside `finish`.
        images: False gives text alone.
        max_side: Images are shrunk to this. The last three default to the experiment's `[model]`.

    Raises:
        ConfigError: The bench, a task or a tool is wrong.
    """

    def __init__(
        self,
        bench: str | Path | Experiment,
        *,
        tasks: Sequence[str] = (),
        tools: Sequence[str] | None = None,
        images: bool | None = None,
        max_side: int | None = None,
    ) -> None:
        self._plan = plan_rollouts(bench, tasks)
        self._options = {"tools": tools, "images": images, "max_side": max_side}
        self._rollouts, self._made = [first := Rollouts(self._plan, 0)], 0
        try:
            first.reset(None, 0, **self._options)  # only a running worker says which tools it has
            methods = {name: _method(tool) for name, tool in first.toolbox.tools.items()}
        except BaseException:
            self.close()
            raise
        self._class = type("HarnessEnvironment", (Environment,), methods)

    @property
    def tasks(self) -> tuple[str, ...]:
        return self._plan.settings.tasks

    def __call__(self) -> Environment:
        if self._made == len(self._rollouts):
            self._rollouts.append(Rollouts(self._plan, self._made))
        self._made += 1
        environment: Environment = self._class(self._rollouts[-1], self._options)
        return environment

    def close(self) -> None:
        for each in self._rollouts:
            each.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _method(tool: Tool) -> Callable[..., Content]:
    """Transformers takes no schema for a method: it reads its signature and its docstring."""
    if hasattr(Environment, tool.name):
        raise ConfigError(f"TRL's environments use the name {tool.name!r}; rename the skill")

    def method(self: Environment, /, **arguments: Any) -> Content:
        reply = self._rollouts.call(tool.name, arguments)
        if reply.failed and not reply.pictures:
            raise SkillError(reply.text)  # TRL tells the model, and counts the failure
        return _content(reply)

    parameters, lines = [inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)], []
    method.__annotations__ = {}
    for name, schema in tool.schema["properties"].items():
        hint = method.__annotations__[name] = _annotation(schema)
        required = name in tool.schema.get("required", ())
        default = inspect.Parameter.empty if required else schema.get("default")
        kind = inspect.Parameter.KEYWORD_ONLY
        parameters.append(inspect.Parameter(name, kind, default=default, annotation=hint))
        note = "Required" if required else "Optional" if default is None else f"Default {default}"
        lines.append(f"    {name}: {note}.")
    description = tool.description.replace("Args:", "Arguments:")
    method.__doc__ = "\n".join([description, "", "Args:", *lines]) if lines else description
    method.__name__ = tool.name
    method.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return method


def _annotation(schema: Mapping[str, Any]) -> Any:
    if "anyOf" in schema:
        return reduce(or_, map(_annotation, schema["anyOf"]))
    if "enum" in schema:
        return Literal[tuple(schema["enum"])]
    if schema.get("type") == "array":
        items = schema.get("items")
        return list[_annotation(items)] if items else list  # type: ignore[misc]
    return _TYPES.get(schema.get("type", ""), dict)


def _content(reply: Reply) -> Content:
    images = [Image.open(io.BytesIO(each.data)).convert("RGB") for each in reply.pictures]
    blocks = [{"type": "image", "image": image} for image in images]
    return [{"type": "text", "text": reply.text}, *blocks] if images else reply.text
