"""Calls a user's worker: by argument name, and with whatever it raises turned into our errors."""

import inspect
import traceback
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from harness_rpc.errors import BadRequest, ConfigError, Unsupported, WorkerError
from harness_rpc.wire.rpcs import RPCS, STREAMS

Method = Callable[[dict[str, Any]], Any]

_REQUIRED = ("profile", "reset", "tick", "state", "observe", "outcome")
_OURS = ("ticks", "read_record")
_PROTOCOL = tuple(name for name in RPCS if name not in STREAMS and name not in _OURS)
# Asked of the worker by the gate alone, and never sent to `call`.
_HOOKS = ("check_command", "release_controls", "coast", "close")
# A method may give its one main argument any name.
_MAIN_ARGUMENT = {"tick": "command", "check_command": "command", "restore": "snapshot"}
_CONTEXT = frozenset({"episode_id", "step", "cameras", "token", "canvas"})


def _by_name(name: str, method: Callable[..., Any]) -> Method:
    """Inspects `method` once, and gives a function that hands it only what it declares."""
    parameters = inspect.signature(method).parameters.values()
    declared = [p.name for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    if needed := [p.name for p in parameters if p.name in _CONTEXT and p.default is p.empty]:
        method = partial(method, **dict.fromkeys(needed))  # None, in a call that has no such thing
    main = _MAIN_ARGUMENT.get(name, "")
    renamed = main and declared and main not in declared and declared[0] not in _CONTEXT
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        if renamed:
            return lambda offered: method(offered[main], **_without(offered, "canvas", main))
        if "canvas" in declared:
            return lambda offered: method(**offered)
        return lambda offered: method(**_without(offered, "canvas"))
    if not declared:
        return lambda offered: method()
    if renamed or declared == [main]:
        if not (rest := declared[1:]):
            return lambda offered: method(offered[main])
        return lambda offered: method(
            offered[main], **{key: offered[key] for key in rest if key in offered}
        )
    return lambda offered: method(**{key: offered[key] for key in declared if key in offered})


def _without(offered: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in offered.items() if key not in keys}


def _through_call(name: str, call: Callable[..., Any]) -> Method:
    return lambda offered: call(name, _without(offered, "canvas"))


class HeldWorker:
    """A worker's methods. No name but the protocol's and the hooks' is ever forwarded."""

    def __init__(self, worker: object) -> None:
        self._methods: dict[str, Method] = {}
        for name in (*_PROTOCOL, *_HOOKS):
            method = getattr(worker, name, None)
            if inspect.iscoroutinefunction(method):
                raise ConfigError(f"the worker's {name}() is async; make it a plain method")
            if callable(method):
                self._methods[name] = _by_name(name, method)
        self.own = frozenset(self._methods)
        call = getattr(worker, "call", None)
        self._forwards = callable(call)
        if callable(call):
            for name in _PROTOCOL:
                self._methods.setdefault(name, _through_call(name, call))
        if missing := [name for name in _REQUIRED if name not in self._methods]:
            raise ConfigError(
                f"the factory returned a {type(worker).__name__}, which lacks the "
                f"method{'s' * (len(missing) > 1)} {', '.join(missing)}"
            )

    def optional_calls(self, kind_calls: Iterable[str], listed: Iterable[str] | None) -> list[str]:
        """What the profile offers. A `call` method answers those `listed`, else the kind's."""
        forwarded = set(kind_calls if listed is None else listed) if self._forwards else set()
        names = (*kind_calls, "snapshot", "restore")
        return [name for name in names if name in self.own or name in forwarded]

    def answers(self, name: str) -> bool:
        return name in self._methods

    def call(self, name: str, offered: dict[str, Any], table: bool = False) -> Any:
        """With `table`, the method must return a dict."""
        try:
            method = self._methods[name]
        except KeyError:
            raise Unsupported(f"this worker has no {name}") from None
        try:
            result = method(offered)
        except (BadRequest, Unsupported):
            raise
        except (Exception, SystemExit) as error:
            if isinstance(error, NotImplementedError) and name not in _REQUIRED:
                raise Unsupported(f"this worker has no {name}") from None
            if name in self.own or name != "claim_outcome":
                traceback.print_exc()
            raise WorkerError(f"{name}() raised {type(error).__name__}: {error}") from error
        if table and type(result) is not dict and not isinstance(result, Mapping):
            raise WorkerError(f"{name}() returned a {type(result).__name__}, not a dict")
        return result
