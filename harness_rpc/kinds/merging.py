"""Builds the Profile message from a worker's `profile()` and its embodiment file."""

import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from harness_rpc.errors import ConfigError
from harness_rpc.kinds.embodiment_file import Embodiment, load_embodiment, read_kind, standard_form
from harness_rpc.kinds.facts import Facts
from harness_rpc.kinds.registry import KINDS
from harness_rpc.toml_files import convert_table
from harness_rpc.v1 import profile_pb2

PROFILE = "the worker's profile()"

# `build_profile` fills in `calls` and `embodiment`, and agents must not see `worker`.
_IGNORED = ("calls", "embodiment", "worker")


def build_profile(
    worker_profile: Mapping[str, Any], embodiment: Path | None, calls: Sequence[str]
) -> profile_pb2.Profile:
    """Merges a worker's `profile()` with its embodiment file. Raises ConfigError.

    `calls` are the optional calls that the worker has.
    """
    table = _plain_profile(worker_profile)
    file = load_embodiment(embodiment) if embodiment else None
    if table.get("kind") is not None:
        kind = read_kind(table["kind"], PROFILE)
        table["kind"] = kind.name
    elif file:
        kind = KINDS[file.kind]
    else:
        raise ConfigError(f"{PROFILE}: missing key 'kind'; choose from: {', '.join(KINDS)}")
    schema, known = kind.facts, kind.facts.__struct_fields__
    table = {key: value for key, value in table.items() if value is not None or key not in known}
    table = standard_form(table, kind, PROFILE)
    given = {key: table[key] for key in table if key in known}
    extra = {key: table[key] for key in table if key not in known}
    facts, source = convert_table(given, schema, PROFILE), PROFILE
    profile = profile_pb2.Profile(calls=calls, extra_json=json.dumps(extra) if extra else "")
    if file:
        given, source = _merge(given, file, schema), f"{embodiment} with {PROFILE}"
        facts, profile.embodiment = convert_table(given, schema, source), file.name
    try:
        facts.fill(profile, given)
    except ValueError as error:
        raise ConfigError(f"{source}: {error}") from None
    return profile


def _merge(from_worker: dict[str, Any], file: Embodiment, schema: type[Facts]) -> dict[str, Any]:
    # A worker and its embodiment may have different names; the worker's is kept.
    name = from_worker.get("name", file.name)
    from_file = schema.respell(file.facts, from_worker) | {"name": name}
    for pace, other in (("max_hz", "step_seconds"), ("step_seconds", "max_hz")):
        if pace in from_file and other in from_worker:
            raise ConfigError(f"{file.path} gives '{pace}', but {PROFILE} gives '{other}'")
    return dict(_join(from_worker, from_file, "", file.path, schema))


def _join(worker: Any, file: Any, where: str, path: Path, schema: type[Facts]) -> Any:
    """Merges both values of the key `where`. The file may add and narrow, but not contradict."""
    if isinstance(worker, dict) and isinstance(file, dict):
        both = {
            key: _join(worker[key], file[key], f"{where}.{key}" if where else key, path, schema)
            for key in worker
            if key in file
        }
        return worker | file | both
    if where in schema.subsets:
        if added := [name for name in file if name not in worker]:
            raise ConfigError(f"{path} lists {added[0]!r} in '{where}', but {PROFILE} has {worker}")
        return file
    if where in schema.bounds and len(worker) == len(file):
        narrowed = list(map(schema.bounds[where], worker, file))
        if all(map(_same, narrowed, file)):
            return narrowed
    elif _same(worker, file):
        return file
    raise ConfigError(f"{path} gives '{where}' as {file!r:.200}, but {PROFILE} as {worker!r:.200}")


def _plain_profile(profile: object) -> dict[str, Any]:
    if not isinstance(profile, Mapping):
        raise ConfigError(f"{PROFILE} must give a dict, not {type(profile).__name__}")
    kept = {key: item for key, item in profile.items() if key not in _IGNORED}
    try:
        return dict(json.loads(json.dumps(kept, default=_plain_value)))
    except (TypeError, ValueError, RecursionError) as error:
        raise ConfigError(f"{PROFILE} is not plain data: {error}") from None


def _plain_value(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return sorted(value)
    raise TypeError(f"it holds a {type(value).__name__}")


def _same(first: object, second: object) -> bool:
    if isinstance(first, float) and isinstance(second, float):
        # A worker's float32 is not quite the decimal that a person wrote.
        return math.isclose(first, second, rel_tol=1e-6)
    return first == second
