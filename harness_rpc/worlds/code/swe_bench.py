"""Reads coding tasks from a JSONL file whose rows are laid out as SWE-bench's."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from harness_rpc.errors import ConfigError

MAX_ROW_BYTES = 64 << 20
_RENAMED = {
    "base_commit": "checkout",
    "problem_statement": "prompt",
    "FAIL_TO_PASS": "fail_to_pass",
    "PASS_TO_PASS": "pass_to_pass",
    "test_patch": "test_patch",
}
_REQUIRED = ("instance_id", "base_commit", "problem_statement", "FAIL_TO_PASS")
# A row's own way to build or run its tests, each with the key that must replace it.
_NOT_HONOURED = {
    **dict.fromkeys(("image", "image_name", "docker_image", "install_config"), "test_image"),
    **dict.fromkeys(("eval_script", "test_cmds"), "test_command"),
}
_PLACEHOLDER = re.compile(r"\{(instance_id|repo|version)\}")
_WITH_PLACEHOLDERS = ("repository_url", "test_image")
_APPLY = 'printf "%s\\n" "$0" | git apply --whitespace=nowarn'


def read_rows(file: Path, defaults: Mapping[str, Any], solve: bool) -> dict[str, dict[str, Any]]:
    """The code world's config for each row, by its `instance_id`."""
    tables: dict[str, dict[str, Any]] = {}
    for number, line in _lines(file):
        try:
            row = json.loads(line)
            table = _table(row, file.parent, defaults, solve)
            if tables.setdefault(name := str(row["instance_id"]), table) is not table:
                raise ValueError(f"the instance_id {name!r} stands twice")
        except (ValueError, RecursionError) as error:
            raise ConfigError(f"{file}, line {number}: {error}") from None
    if not tables:
        raise ConfigError(f"{file} holds no task")
    return tables


def _lines(file: Path) -> Iterator[tuple[int, str]]:
    try:
        with file.open("rb") as start:
            is_wide = start.read(2) in (b"\xff\xfe", b"\xfe\xff")  # as Windows PowerShell writes
        with file.open(encoding="utf-16" if is_wide else "utf-8-sig") as text:
            for number, line in enumerate(iter(lambda: text.readline(MAX_ROW_BYTES), ""), 1):
                if len(line) == MAX_ROW_BYTES:
                    raise ConfigError(f"{file}, line {number}: over {MAX_ROW_BYTES >> 20} MiB")
                if line.strip():
                    yield number, line
    except (OSError, UnicodeError) as error:
        raise ConfigError(f"can't read {file}: {error}") from None


def _table(row: object, folder: Path, defaults: Mapping[str, Any], solve: bool) -> dict[str, Any]:
    if not isinstance(row, dict):
        raise ValueError("must be a JSON object")
    if missing := [key for key in (*_REQUIRED, *["patch"] * solve) if not row.get(key)]:
        raise ValueError(f"missing {', '.join(missing)}")
    table = dict(defaults)
    for key in _WITH_PLACEHOLDERS:
        if isinstance(text := table.get(key), str):
            table[key] = _PLACEHOLDER.sub(lambda match: str(row.get(match[1], "")), text)
    # A row is data from elsewhere, so it may not give its coder a secret, a file or a host.
    table |= {key: row[key] for key in ("test_command", "test_image", "protected") if row.get(key)}
    table |= {ours: row[theirs] for theirs, ours in _RENAMED.items() if row.get(theirs)}
    for key in ("fail_to_pass", "pass_to_pass"):
        table[key] = _names(table.get(key, []), key.upper())
    if not table["fail_to_pass"]:
        raise ValueError("FAIL_TO_PASS is empty")
    for theirs, ours in _NOT_HONOURED.items():
        if row.get(theirs) and ours not in table:
            raise ValueError(f"can't honour {theirs}; give {ours} in the experiment's defaults")
    if "repository_url" not in table:
        table["repository_url"] = _address(row.get("repo"), folder)
    if "test_command" not in table:
        table["test_command"] = _pytest_command([*table["fail_to_pass"], *table["pass_to_pass"]])
    if solve:  # Its tests still run where the coder's would.
        coder = dict(table.get("coder", {}))
        if image := coder.pop("image", None):
            table.setdefault("test_image", image)
        table["coder"] = coder | {"command": ["sh", "-c", _APPLY, row["patch"]]}
    return table


def _names(value: object, key: str) -> list[str]:
    """SWE-bench stores each list as JSON within a string."""
    names = json.loads(value) if isinstance(value, str) and value.startswith("[") else value
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise ValueError(f"{key} must be a list of tests' names")
    return names


def _address(repo: object, folder: Path) -> str:
    """A row can't name another server, which would be sent the user's git_token."""
    if not isinstance(repo, str) or not re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)*", repo):
        raise ValueError("repo must be OWNER/NAME; or give repository_url in the defaults")
    return str(folder / repo) if (folder / repo).exists() else f"https://github.com/{repo}.git"


def _pytest_command(names: list[str]) -> list[str]:
    files = [name.partition("::")[0] for name in names]
    for name in names:
        if "::" not in name:
            raise ValueError(
                f"{name!r} is not a name of pytest's; give a test_command that runs it"
            )
    return ["python", "-m", "pytest", "-q", *(f"./{file}" for file in dict.fromkeys(files))]
