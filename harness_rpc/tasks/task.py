"""A task, and the ways in which it may be scored."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness_rpc.errors import ConfigError
from harness_rpc.suggestions import suggest
from harness_rpc.tasks.files import Files, named_files, pack_files
from harness_rpc.wire import json_codec

ACTIONS = ("INSERT", "UPDATE", "DELETE")
MAX_EXPECTED = 500
INFEASIBLE = "infeasible"
"""The answer to a task that can't be done. A reason may follow it."""

_Scalar = str | int | float | None


@dataclass(frozen=True)
class MutationVariable:
    """Matches any value, but the same one for each use of `name` in a task."""

    name: str


@dataclass(frozen=True)
class EnumMatchVariable:
    """Matches any of these values."""

    values: Sequence[_Scalar]

    def __post_init__(self) -> None:
        listed = isinstance(self.values, list | tuple) and self.values
        if not listed or not all(isinstance(value, _Scalar) for value in self.values):
            raise ConfigError(f"EnumMatchVariable needs a list of values, not {self.values!r:.60}")


@dataclass(frozen=True)
class Unchanged:
    """Matches this value where the row had it from the start. It says which row is to change."""

    value: _Scalar

    def __post_init__(self) -> None:
        if not isinstance(self.value, _Scalar):
            raise ConfigError(f"Unchanged needs text, a number or null, not {self.value!r:.60}")


_Expected = _Scalar | MutationVariable | EnumMatchVariable | Unchanged


@dataclass(frozen=True)
class StateMutationMatch:
    """One row that must be inserted, updated or deleted.

    Args:
        tablename: The row's table.
        action: "INSERT", "UPDATE" or "DELETE".
        values: The row's values at the end, or before it was deleted. Other columns may hold
            anything, but an update must name each column that it changes.
    """

    tablename: str
    action: str
    values: Mapping[str, _Expected] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if str(self.action).upper() not in ACTIONS:
            raise ConfigError(f"action can't be {self.action!r}; {suggest(self.action, ACTIONS)}")
        object.__setattr__(self, "action", self.action.upper())
        named = isinstance(self.values, Mapping) and [self.tablename, *self.values]
        if not named or not all(isinstance(name, str) for name in named):
            raise ConfigError(f"{self!r:.120} needs a table's name, and a dict of columns' values")
        for column, value in self.values.items():
            if not isinstance(value, _Expected):
                raise ConfigError(
                    f"{self.tablename}.{column} can't be {value!r:.60}; give text, a number, null "
                    "or a variable"
                )

    def as_dict(self) -> dict[str, Any]:
        """This mutation as it is written in a file of tasks."""
        values = {column: _as_in_file(value) for column, value in self.values.items()}
        return {"tablename": self.tablename, "action": self.action, "values": values}


@dataclass(frozen=True)
class StateMutationMatchEvalConfig:
    """Scores a task by the changes to the app's database.

    Args:
        mutations: The rows that must change, in any order. At most 500.
        allow_unexpected: Whether the task still passes if more has changed.
    """

    mutations: Sequence[StateMutationMatch]
    allow_unexpected: bool = False

    def __post_init__(self) -> None:
        listed = isinstance(self.mutations, list | tuple)
        if not listed or not all(isinstance(each, StateMutationMatch) for each in self.mutations):
            raise ConfigError("mutations must be a list of StateMutationMatch")
        if len(self.mutations) > MAX_EXPECTED:
            raise ConfigError(f"{len(self.mutations)} mutations are more than {MAX_EXPECTED}")
        if self.allow_unexpected and not self.mutations:
            raise ConfigError("no mutations with allow_unexpected would pass whatever happens")


@dataclass(frozen=True)
class CustomEvalConfig:
    """Scores a task with a function.

    Args:
        score_fn: Takes the `FinalState`, and returns `(bool, reason)` or a bool. May be async.
    """

    score_fn: Callable[[Any], Any]

    def __post_init__(self) -> None:
        if not callable(self.score_fn):
            raise ConfigError(f"score_fn must be a function, not {self.score_fn!r:.60}")


@dataclass(frozen=True)
class AnswerEvalConfig:
    """Scores a task by the agent's final answer.

    Args:
        answers: The right answer, or several of which any will do, or `INFEASIBLE`. Letter case,
            spacing, quotes around it and a full stop don't count.
        allow_unexpected: Whether the task still passes if the app's database has changed.
    """

    answers: str | Sequence[str]
    allow_unexpected: bool = False

    def __post_init__(self) -> None:
        answers = self.answers if isinstance(self.answers, list | tuple) else [self.answers]
        if not answers or not all(isinstance(each, str) and each.strip() for each in answers):
            raise ConfigError(
                f"an answer must be text or a list of texts, not {self.answers!r:.60}"
            )
        object.__setattr__(self, "answers", tuple(answers))


EvalConfig = AnswerEvalConfig | CustomEvalConfig | StateMutationMatchEvalConfig


@dataclass(frozen=True)
class Task:
    """A prompt for an agent, and the rule by which the episode's final state is scored.

    Args:
        name: Unique within a run.
        prompt: What the agent is asked to do.
        start_url: The first page. It may be relative to the app.
        eval_config: The scoring rule. Required. Neither the worker nor the agent gets it.
        extra: JSON data for the worker. The agent does not get it.
        files: What the agent may upload: paths, or a dict from each name to a path or to bytes.
            A relative path starts from the current folder. At most 256 MiB.

    Raises:
        ConfigError: An argument is missing or of the wrong type.
    """

    name: str
    prompt: str
    start_url: str = ""
    eval_config: EvalConfig | None = None
    extra: Mapping[str, Any] = field(default_factory=dict)
    files: Files = ()

    def __post_init__(self) -> None:
        for key in ("name", "prompt", "start_url"):
            if not isinstance(value := getattr(self, key), str):
                raise ConfigError(f"a task's {key} must be text, not {value!r:.60}")
        if not self.name.strip():
            raise ConfigError("a task needs a name")
        if not isinstance(self.eval_config, EvalConfig):
            raise ConfigError(
                f"the task {self.name!r} needs an eval_config: a CustomEvalConfig, a "
                "StateMutationMatchEvalConfig or an AnswerEvalConfig"
            )
        try:
            json_codec.dumps(self.extra)
        except (TypeError, ValueError, RecursionError) as error:
            raise ConfigError(
                f"the extra of the task {self.name!r} is not JSON data: {error}"
            ) from None
        object.__setattr__(self, "files", named_files(self.files, Path.cwd()))

    def parameters(self) -> dict[str, Any]:
        """What the worker is told at reset. How the task is scored stays with the run."""
        told = {"prompt": self.prompt, "start_url": self.start_url, "extra": dict(self.extra)}
        files = pack_files(named_files(self.files, Path.cwd()))
        return {**told, "files": files} if files else told


def _as_in_file(value: object) -> object:
    if isinstance(value, MutationVariable):
        return {"variable": value.name}
    if isinstance(value, Unchanged):
        return {"unchanged": value.value}
    return {"any_of": list(value.values)} if isinstance(value, EnumMatchVariable) else value
