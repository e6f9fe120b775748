"""Reads `embodiment.toml`."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness_rpc.errors import ConfigError
from harness_rpc.kinds.base import Kind
from harness_rpc.kinds.registry import KINDS
from harness_rpc.suggestions import suggest
from harness_rpc.toml_files import convert_table, load_toml


@dataclass(frozen=True)
class Embodiment:
    """The checked contents of an `embodiment.toml`."""

    path: Path
    name: str
    kind: str
    facts: dict[str, Any]
    """The keys that the file gives, checked and in their standard form, without `worker`."""
    worker: dict[str, Any]
    """The free `[worker]` table. It is never part of the profile, so no agent sees it."""


def load_embodiment(path: str | Path) -> Embodiment:
    """Reads and checks an `embodiment.toml`.

    Args:
        path: The file.

    Returns:
        Its name, kind, facts and `[worker]` table.

    Raises:
        ConfigError: It can't be read, or a key is missing, unknown or out of range.
    """
    table = load_toml(path, dict)
    for key in ("name", "kind"):
        if key not in map(str.lower, table):
            raise ConfigError(f"{path}: missing key '{key}'")
    kind = read_kind(next(table[key] for key in table if key.lower() == "kind"), str(path))
    facts = standard_form(table, kind, str(path))
    convert_table(facts, kind.facts, str(path))
    worker = facts.pop("worker", {})
    return Embodiment(Path(path), facts["name"], kind.name, facts | {"kind": kind.name}, worker)


def read_kind(kind: object, source: str) -> Kind:
    if isinstance(kind, str) and kind.lower() in KINDS:
        return KINDS[kind.lower()]
    raise ConfigError(f"{source}: 'kind' can't be {kind!r:.60}; {suggest(kind, KINDS)}")


def standard_form(table: Mapping[str, Any], kind: Kind, source: str) -> dict[str, Any]:
    """Rewrites each shorthand, such as `screen = [640, 360]`, in the form that `Facts` takes."""
    facts = dict(table)
    if "screen" in facts:
        facts["screen"] = _size(facts["screen"])
    cameras = facts.get("cameras")
    if isinstance(cameras, list) and all(isinstance(name, str) for name in cameras):
        facts["cameras"] = {name: {} for name in cameras}
    elif isinstance(cameras, dict):
        facts["cameras"] = {name: _size(size) for name, size in cameras.items()}
    if isinstance(facts.get("pace"), dict):
        for key, value in facts.pop("pace").items():
            if key not in (paces := ("step_seconds", "max_hz")):
                raise ConfigError(f"{source}: unknown key 'pace.{key}'; {suggest(key, paces)}")
            _set_once(facts, key, value, source)
    for key in kind.facts.shield_shorthands:
        if key in facts and isinstance(facts.setdefault("shield", {}), dict):
            facts["shield"] = dict(facts["shield"])
            _set_once(facts["shield"], key, facts.pop(key), source)
    return facts


def _size(size: object) -> object:
    if isinstance(size, list) and len(size) == 2:
        return {"width": size[0], "height": size[1]}
    return size


def _set_once(table: dict[str, Any], key: str, value: object, source: str) -> None:
    if table.setdefault(key, value) is not value and table[key] != value:
        raise ConfigError(f"{source}: '{key}' is given twice, as {table[key]!r} and as {value!r}")
