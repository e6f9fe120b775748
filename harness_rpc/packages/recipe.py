"""All that decides what a bench's environment holds, and so its place in the cache."""

import hashlib
import json
import sys
import sysconfig
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from harness_rpc.errors import ConfigError
from harness_rpc.packages.bench import Bench
from harness_rpc.packages.contents import content_hash
from harness_rpc.packages.credentials import redact
from harness_rpc.packages.lookup import harness_home
from harness_rpc.packages.package import canonical
from harness_rpc.suggestions import suggest

DISTRIBUTION = "harness-rpc"
INVENTORY_FILE = "environment.json"
_NOT_FOR_SERVING = {"click", "opentelemetry-api", "pydantic", "rich", "uv"}


def own_folders() -> list[Path]:
    """The folders of harness-rpc's code. It is on no index, so an environment gets a copy."""
    specs = [find_spec(name) for name in ("harness_rpc", "harness_workers")]
    return [Path(spec.origin).parent for spec in specs if spec and spec.origin]


@cache
def own_hash() -> str:
    return hashlib.sha256("".join(map(content_hash, own_folders())).encode()).hexdigest()


class Recipe:
    """The Python and the requirements of a bench's environment, and the folder it is cached in."""

    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self.requirements: list[str] = []  # the bench's and ours, for an index
        self.local: list[Path] = []  # wheels and projects in the package's folder
        extras = {""}
        for text in bench.environment.requirements:
            extras |= self._add(text.strip())
        self.requirements += _own_requirements(extras)
        self.python_request = bench.environment.python or str(Path(sys.executable).resolve())
        content = [
            self.python_request,
            sorted(set(self.requirements)),
            sorted(map(content_hash, self.local)),
            sorted(bench.environment.imports),
            own_hash(),
            sysconfig.get_platform(),
        ]
        self.key = hashlib.sha256(json.dumps(content).encode()).hexdigest()
        self.folder = harness_home() / "environments" / self.key[:20]
        self.python = self.folder / "bin/python"

    def is_built(self) -> bool:
        """Whether the environment exists, and so does the Python that it was made from."""
        return (self.folder / INVENTORY_FILE).is_file() and self.python.exists()

    def __str__(self) -> str:
        spec = self.bench.environment
        python = spec.python or sysconfig.get_python_version()
        return redact(f"Python {python} with {', '.join(spec.requirements) or 'no requirements'}")

    def _add(self, text: str) -> set[str]:
        """Take one requirement. Gives the extras that it asks of harness-rpc itself."""
        where = f"{self.bench.file}: environment.requirements has {redact(text)!r}"
        if text.startswith((".", "/")):
            if not (self.bench.folder / text).exists():
                raise ConfigError(f"{where}, which is not in {self.bench.folder}")
            self.local.append((self.bench.folder / text).resolve())
            return set()
        if text.startswith(("git+", "https://")) and text.isprintable():
            self.requirements.append(text)
            return set()
        try:
            requirement = Requirement(text)
        except InvalidRequirement:
            raise ConfigError(
                f'{where}; write each like "numpy==2.1.3", "name @ URL" or "./path", '
                "and set an index with UV_INDEX"
            ) from None
        if canonical(requirement.name) != DISTRIBUTION:
            self.requirements.append(str(requirement))
            return set()
        offered = metadata.metadata(DISTRIBUTION).get_all("Provides-Extra") or []
        for extra in requirement.extras.difference(offered):
            raise ConfigError(f"{where}, with no such extra; {suggest(extra, offered)}")
        return requirement.extras


def _own_requirements(extras: set[str]) -> list[str]:
    """What serving needs, and what these extras of ours add. The base is the extra ""."""
    found = set()
    for requirement in map(Requirement, metadata.requires(DISTRIBUTION) or []):
        marker, requirement.marker = requirement.marker, None
        if marker and not any(marker.evaluate({"extra": extra}) for extra in extras):
            continue
        name = canonical(requirement.name)
        if name == DISTRIBUTION and not requirement.extras <= extras:
            return _own_requirements(extras | requirement.extras)
        if name != DISTRIBUTION and name not in _NOT_FOR_SERVING:
            found.add(str(requirement))
    return sorted(found)
