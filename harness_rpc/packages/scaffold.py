"""Writes a new package from the shared templates and those in its kind's folder."""

import keyword
import re
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path
from string import Template

from harness_rpc.errors import ConfigError
from harness_rpc.kinds import DEFAULT_KIND, KINDS
from harness_rpc.packages.package import NAME
from harness_rpc.suggestions import suggest

_TEMPLATES = Path(__file__).with_name("templates")


def new_package(name: str, kind: str = DEFAULT_KIND.name, parent: Path = Path()) -> Path:
    """Writes the folder `parent / name`, which must not exist, and returns it."""
    if kind.lower() not in KINDS:
        raise ConfigError(f"there is no kind {kind!r}; {suggest(kind, KINDS)}")
    if not NAME.fullmatch(name) or name.lower().endswith(".toml"):
        raise ConfigError(
            f"{name[:120]!r} can't name a package: use up to 100 ASCII letters and digits, "
            "with '-', '_' or '.' between them"
        )
    fields = {"name": name, "kind": kind.lower(), "module": _module_name(name)}
    folder = parent / name
    try:
        folder.mkdir()
        try:
            _fill(folder, fields)
        except BaseException:
            shutil.rmtree(folder)
            raise
    except FileExistsError:
        raise ConfigError(f"{folder} exists already; choose another name") from None
    except OSError as error:
        raise ConfigError(f"can't write {folder}: {error.strerror}") from None
    return folder


def _module_name(name: str) -> str:
    """A name that Python can import, and that hides no other module."""
    module = re.sub(r"[-.]", "_", name).lower()
    taken = module in (*sys.stdlib_module_names, "benches", "embodiments", "experiments", "runs")
    if taken or module[0].isdigit() or keyword.iskeyword(module) or find_spec(module):
        return f"my_{module}"
    return module


def _fill(folder: Path, fields: dict[str, str]) -> None:
    def filled(text: str) -> str:
        return Template(text).substitute(fields)

    own = KINDS[fields["kind"]].template
    for template, target in {
        _TEMPLATES / "package.toml": "package.toml",
        _TEMPLATES / "bench.toml": "benches/$name/bench.toml",
        _TEMPLATES / "experiment.toml": "experiments/$name.toml",
        own / "embodiment.toml": "embodiments/$name/embodiment.toml",
        own / "worker.py": "$module/worker.py",
        own / "agent.py": "$module/agent.py",
    }.items():
        file = folder / filled(target)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(filled(template.read_text("utf-8")), "utf-8")
    (folder / fields["module"] / "__init__.py").touch()
    (folder / ".gitignore").write_text("__pycache__/\n.env\n.venv/\nruns/\n")
