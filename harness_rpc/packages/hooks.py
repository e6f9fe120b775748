"""A bench's hooks: code that shapes a run before any worker starts."""

import copy
import inspect
import os
import reprlib
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

from harness_rpc.errors import ConfigError, HarnessError
from harness_rpc.isolation.gpus import Gpu
from harness_rpc.packages.bench import Bench
from harness_rpc.packages.importing import describe_exception, import_object
from harness_rpc.packages.store import dependency_folders

MAX_TASKS = 1_000_000
MAX_SLOTS = 4096


class Hooks:
    """Calls a bench's hooks and checks their results. A hook that it lacks gives the default.

    A hook gets, by name, those of this class's arguments that it declares, and `bench`.
    """

    def __init__(self, bench: Bench, hooks: object = None) -> None:
        self._bench, self._hooks = bench, hooks

    def expand_tasks(self, tasks: Sequence[str], options: Mapping[str, Any]) -> list[str]:
        """The tasks to run, in order and each once. No tasks means the bench's `default_tasks`."""
        tasks = list(tasks or self._bench.default_tasks)
        result = self._call("expand_tasks", tasks, tasks=tasks, options=dict(options))
        if isinstance(result, str | bytes | Mapping) or not isinstance(result, Iterable):
            raise self._bad_result("expand_tasks", result, "a list of task names")
        names = sorted(result, key=str) if isinstance(result, set | frozenset) else list(result)
        if not all(isinstance(name, str) and name.strip() for name in names):
            raise self._bad_result("expand_tasks", names, "a list of task names")
        if len(names) > MAX_TASKS or (tasks and not names):
            raise self._bad_result("expand_tasks", names, f"1 to {MAX_TASKS:,} tasks")
        return list(dict.fromkeys(names))

    def worker_options(
        self,
        task: str,
        options: Mapping[str, Any],
        slot: int = 0,
        gpus: Sequence[Gpu] = (),
        folders: Sequence[Path] = (),
    ) -> dict[str, Any]:
        """The factory's options for one task: the hook's laid over `options`; None removes one."""
        given = {"task": task, "options": dict(options), "slot": slot, "gpus": list(gpus)}
        result = self._call("worker_options", {}, **given, folders=list(folders))
        if not isinstance(result, Mapping) or not all(isinstance(key, str) for key in result):
            raise self._bad_result("worker_options", result, "a dict of option names to values")
        try:
            result = msgspec.to_builtins(dict(result), enc_hook=os.fspath)
        except (TypeError, RecursionError):
            raise self._bad_result("worker_options", result, "values that TOML can hold") from None
        return {key: value for key, value in {**options, **result}.items() if value is not None}

    def slots(
        self, options: Mapping[str, Any], requested: int | None = None, gpus: Sequence[Gpu] = ()
    ) -> int | None:
        """The most episodes that may run side by side, or None where the bench sets no limit."""
        given = {"options": dict(options), "requested": requested, "gpus": list(gpus)}
        result = self._call("slots", None, **given)
        if result is not None and (type(result) is not int or not 1 <= result <= MAX_SLOTS):
            raise self._bad_result("slots", result, f"a whole number from 1 to {MAX_SLOTS}")
        return result

    def check_tasks(
        self, tasks: Sequence[object], options: Mapping[str, Any], isolated: bool = True
    ) -> None:
        """Lets the bench refuse `Task` objects, or its options, before any episode."""
        if hook := getattr(self._hooks, "check_tasks", None):
            offered = {"tasks": list(tasks), "options": dict(options), "isolated": isolated}
            try:
                _call_by_name(self._bench, "check_tasks", hook, offered)
            except ConfigError as error:
                # A refusal is about the user's files, so it need not name the hook.
                refusal = error.__cause__ if isinstance(error.__cause__, HarnessError) else error
                raise ConfigError(str(refusal)) from error

    def _call(self, name: str, default: object, **offered: object) -> Any:
        hook = getattr(self._hooks, name, None)
        if hook is None:
            return default
        return _call_by_name(self._bench, name, hook, copy.deepcopy(offered))

    def _bad_result(self, name: str, result: object, wanted: str) -> ConfigError:
        shown = " ".join(reprlib.repr(result).split())
        return ConfigError(f"{_label(self._bench, name)} returned {shown}; it must return {wanted}")


def load_hooks(bench: Bench) -> Hooks:
    """Imports a bench's hooks into this process, so that they run before its environment exists.

    Args:
        bench: If it names no hooks, each hook gives its default.

    Returns:
        The hooks, wrapped so that their results are checked.

    Raises:
        ConfigError: The hooks can't be imported or created.
    """
    if bench.hooks is None:
        return Hooks(bench)
    sys.path += [each for each in dependency_folders(bench.package) if each not in sys.path]
    # A dry run must leave no __pycache__ in the package.
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        create = import_object(bench.hooks, bench.folder)
    except ConfigError as error:
        raise type(error)(f"{bench.file}: hooks: {error}") from error
    finally:
        sys.dont_write_bytecode = before
    return Hooks(bench, _call_by_name(bench, "__init__", create, {}))


def _call_by_name(
    bench: Bench, name: str, hook: Callable[..., Any], offered: dict[str, object]
) -> Any:
    offered = {**offered, "bench": bench}
    if not callable(hook):
        raise ConfigError(f"{_label(bench, name)} is a {type(hook).__name__}; make it a method")
    arguments: dict[str, object] = {}
    for key, parameter in inspect.signature(hook).parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            arguments.update(offered)
        elif key in offered:
            arguments[key] = offered[key]
        elif parameter.default is parameter.empty and parameter.kind != parameter.VAR_POSITIONAL:
            raise ConfigError(
                f"{_label(bench, name)} takes {key!r}; it may take: {', '.join(offered)}"
            )
    try:
        result = hook(**arguments)
        return list(islice(result, MAX_TASKS + 1)) if inspect.isgenerator(result) else result
    except HarnessError as error:
        raise ConfigError(f"{_label(bench, name)}: {error}") from error
    except (Exception, SystemExit) as error:
        raise ConfigError(f"{_label(bench, name)} raised {describe_exception(error)}") from error


def _label(bench: Bench, name: str) -> str:
    return f"{bench.file}: the hook {bench.hooks}.{name}"
