"""A task, and the two ways in which it may be scored."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from harness_rpc.errors import ConfigError
from harness_rpc.suggestions import suggest
from harness_rpc.wire import free_form

ACTIONS = ("INSERT", "UPDATE", "DELETE")
MAX_EXPECTED = 500

_Plain = str | int | float | None


@dataclass(frozen=True)
class MutationVariable:
    """Matches any value, but the same one wherever this name stands in a task."""

    name: str


@dataclass(frozen=True)
class EnumMatchVariable:
    """Matches any of these values."""

    values: Sequence[_Plain]

    def __post_init__(self) -> None:
        listed = isinstance(self.values, list | tuple) and self.values
        if not listed or not all(isinstance(value, _Plain) for value in self.values):
            raise ConfigError(f"EnumMatchVariable needs a list of values, not {self.values!r:.60}")


@dataclass(frozen=True)
class Unchanged:
    """Matches this value where the row had it from the start. It says which row is to change."""

    value: _Plain

    def __post_init__(self) -> None:
        if not isinstance(self.value, _Plain):
            raise ConfigError(f"Unchanged needs text, a number or null, not {self.value!r:.60}")


_Wanted = _Plain | MutationVariable | EnumMatchVariable | Unchanged


@dataclass(frozen=True)
class StateMutationMatch:
    """One row that must be inserted, updated or deleted.

    `values` are those of the row as it ends, or as it was if deleted. Other columns may hold
    anything, but an update must name each column that it changes.
    """

    tablename: str
    action: str
    values: Mapping[str, _Wanted] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if str(self.action).upper() not in ACTIONS:
            raise ConfigError(f"action can't be {self.action!r}; {suggest(self.action, ACTIONS)}")
        object.__setattr__(self, "action", self.action.upper())
        named = isinstance(self.values, Mapping) and [self.tablename, *self.values]
        if not named or not all(isinstance(name, str) for name in named):
            raise ConfigError(f"{self!r:.120} needs a table's name, and a dict of columns' values")
        for column, value in self.values.items():
            if not isinstance(value, _Wanted):
                raise ConfigError(
                    f"{self.tablename}.{column} can't be {value!r:.60}; give text, a number, null "
                    "or a variable"
                )

    def plain(self) -> dict[str, Any]:
        """As a task's file spells it."""
        values = {column: _spell(value) for column, value in self.values.items()}
        return {"tablename": self.tablename, "action": self.action, "values": values}


@dataclass(frozen=True)
class StateMutationMatchEvalConfig:
    """Passes if the app's database changed in just these ways, in any order."""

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
    """`score_fn(state)`, async or not, gives `(bool, reason)` or a bool."""

    score_fn: Callable[[Any], Any]

    def __post_init__(self) -> None:
        if not callable(self.score_fn):
            raise ConfigError(f"score_fn must be a function, not {self.score_fn!r:.60}")


@dataclass(frozen=True)
class Task:
    """`start_url` may be relative to the app. The worker gets `extra`; the agent does not."""

    name: str
    prompt: str
    start_url: str = ""
    eval_config: CustomEvalConfig | StateMutationMatchEvalConfig | None = None
    extra: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for key in ("name", "prompt", "start_url"):
            if not isinstance(value := getattr(self, key), str):
                raise ConfigError(f"a task's {key} must be text, not {value!r:.60}")
        if not self.name.strip():
            raise ConfigError("a task needs a name")
        if not isinstance(self.eval_config, CustomEvalConfig | StateMutationMatchEvalConfig):
            raise ConfigError(
                f"the task {self.name!r} needs an eval_config: a CustomEvalConfig or a "
                "StateMutationMatchEvalConfig"
            )
        try:
            free_form.dumps(self.extra)
        except (TypeError, ValueError, RecursionError) as error:
            raise ConfigError(
                f"the extra of the task {self.name!r} is not plain: {error}"
            ) from None

    def parameters(self) -> dict[str, Any]:
        """What the worker is told at reset. How the task is scored stays with the run."""
        return {"prompt": self.prompt, "start_url": self.start_url, "extra": dict(self.extra)}


def _spell(value: object) -> object:
    if isinstance(value, MutationVariable):
        return {"variable": value.name}
    if isinstance(value, Unchanged):
        return {"unchanged": value.value}
    return {"any_of": list(value.values)} if isinstance(value, EnumMatchVariable) else value
