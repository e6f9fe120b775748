"""Joins what a worker says of itself with what its embodiment says."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from harness_rpc.embodiment import FACTS, Facts, load_embodiment, read_kind, standard_form
from harness_rpc.errors import ConfigError
from harness_rpc.kinds.keys import BUTTONS, GAME_KEYS
from harness_rpc.toml_files import convert

PROFILE = "the worker's profile()"

# `calls` and `embodiment` are ours to fill in, and `worker` is kept from agents.
_IGNORED = ("calls", "embodiment", "worker")
_SUBSETS = ("controls.keys", "controls.buttons", "apps")


@dataclass(frozen=True)
class Merged:
    facts: Facts
    given: dict[str, Any]
    """The merged keys without defaults."""
    extra: dict[str, Any]
    embodiment: str
    source: str


def merge(worker_profile: object, path: Path | None) -> Merged:
    told = standard_form(_plain_profile(worker_profile), PROFILE)
    embodiment = load_embodiment(path) if path else None
    if "kind" in told:
        kind = told["kind"] = read_kind(told["kind"], PROFILE)
    elif embodiment:
        kind = embodiment.kind
    else:
        raise ConfigError(f"{PROFILE}: missing key 'kind'; choose from: {', '.join(FACTS)}")
    schema = FACTS[kind]
    own = {key: told[key] for key in told if key in schema.__struct_fields__}
    extra = {key: told[key] for key in told if key not in own}
    facts = convert(own, schema, PROFILE)
    if embodiment is None:
        return Merged(facts, own, extra, "", PROFILE)

    filed = _respell(embodiment.facts, own)
    # The two name different things: a worker, and one of its bodies.
    filed["name"] = own.get("name", embodiment.name)
    for ours, theirs in (("max_hz", "step_seconds"), ("step_seconds", "max_hz")):
        if ours in filed and theirs in own:
            raise ConfigError(f"{path} gives '{ours}', but {PROFILE} gives '{theirs}'")
    given = _join(own, filed, "", embodiment.path)
    source = f"{path} with {PROFILE}"
    return Merged(convert(given, schema, source), given, extra, embodiment.name, source)


def _plain_profile(profile: object) -> dict[str, Any]:
    if not isinstance(profile, Mapping):
        raise ConfigError(f"{PROFILE} must give a dict, not {type(profile).__name__}")
    kept = {key: item for key, item in profile.items() if key not in _IGNORED}
    try:
        plain: dict[str, Any] = json.loads(json.dumps(kept, default=_plain_value))
    except (TypeError, ValueError, RecursionError) as error:
        raise ConfigError(f"{PROFILE} is not plain data: {error}") from None
    optional = {key for schema in FACTS.values() for key in schema.__struct_fields__}
    return {key: item for key, item in plain.items() if item is not None or key not in optional}


def _plain_value(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return sorted(value)
    raise TypeError(f"it holds a {type(value).__name__}")


def _respell(filed: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    """Spells a file's controls as the worker does, or else as we do: "W" is the key `w`."""
    theirs = [name for names in own.get("controls", {}).values() for name in names]
    ours = (*GAME_KEYS, *BUTTONS, *(f"button:{name}" for name in BUTTONS), "dx", "dy")
    spelling = {name.lower(): name for name in (*ours, *theirs)}
    filed = dict(filed)
    for key in {"controls", "channels"} & filed.keys():
        filed[key] = {
            part: [name if name in theirs else spelling.get(name.lower(), name) for name in names]
            for part, names in filed[key].items()
        }
    return filed


def _join(own: Any, filed: Any, where: str, path: Path) -> Any:
    """The embodiment may add facts and narrow what the worker can do, but contradict nothing."""
    if isinstance(own, dict) and isinstance(filed, dict):
        both = {
            key: _join(own[key], filed[key], f"{where}.{key}" if where else key, path)
            for key in own
            if key in filed
        }
        return own | filed | both
    if where in _SUBSETS:
        if lacking := [name for name in filed if name not in own]:
            raise ConfigError(f"{path} lists {lacking[0]!r} in '{where}', but {PROFILE} has {own}")
        return filed
    if where in ("action_low", "action_high") and len(own) == len(filed):
        narrower = max if where == "action_low" else min
        joined = list(map(narrower, own, filed))
        if all(map(_same, joined, filed)):
            return joined
    elif _same(own, filed):
        return filed
    raise ConfigError(f"{path} gives '{where}' as {filed!r:.200}, but {PROFILE} as {own!r:.200}")


def _same(own: object, filed: object) -> bool:
    if isinstance(own, float) and isinstance(filed, float):
        # A worker's float32 is not quite the decimal that a person wrote.
        return math.isclose(own, filed, rel_tol=1e-6)
    return own == filed
