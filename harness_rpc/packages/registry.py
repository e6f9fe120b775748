"""A registry: a folder or an https address with an index.json and archives."""

import json
import tempfile
from pathlib import Path
from typing import Annotated
from urllib.parse import quote, unquote

import msgspec
from packaging.requirements import Requirement

from harness_rpc.errors import ConfigError
from harness_rpc.packages.compatibility import accepts, incompatibility, parse_version
from harness_rpc.packages.credentials import redact, split_address
from harness_rpc.packages.download import download
from harness_rpc.packages.package import canonical
from harness_rpc.packages.sources import Source
from harness_rpc.suggestions import suggest

FORMAT_VERSION = 1
MAX_INDEX_BYTES = 64 << 20


class RegistryEntry(msgspec.Struct, frozen=True):
    """One version of one package. Further keys are ignored, so that an index may grow."""

    name: str
    version: str
    archive: str
    sha256: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-fA-F]{64}$")]
    benches: tuple[str, ...] = ()
    platforms: tuple[str, ...] = ()
    harness: str | None = None


class _Index(msgspec.Struct):
    packages: list[RegistryEntry]
    format_version: int = FORMAT_VERSION


class Registry:
    """The index of a registry, read once, and the choice of a version from it."""

    def __init__(self, address: str) -> None:
        root = address.strip().removesuffix("index.json")
        if root.startswith("file://"):
            root = unquote(split_address(root).path)
        self._root = root if "://" in root else Path(root).expanduser().absolute()
        self._index = redact(self._address("index.json"))
        try:
            index = msgspec.convert(json.loads(self._read_index()), _Index)
        except OSError as error:
            raise ConfigError(f"HARNESS_REGISTRY: {self._index}: {error.strerror}") from None
        except (ValueError, msgspec.ValidationError, RecursionError) as error:
            raise ConfigError(f"{self._index}: not a registry's index: {error}") from None
        if index.format_version != FORMAT_VERSION:
            raise ConfigError(
                f"{self._index}: format_version is {index.format_version}; "
                f"this harness-rpc reads {FORMAT_VERSION}"
            )
        self._entries = index.packages

    def best(self, wanted: Requirement) -> RegistryEntry:
        """The newest version in the range that runs here."""
        named = [each for each in self._entries if canonical(each.name) == canonical(wanted.name)]
        if not named:
            names = sorted({each.name for each in self._entries})
            raise ConfigError(
                f"{self._index} has no package {wanted.name!r}; {suggest(wanted.name, names)}"
            )
        if fitting := [each for each in named if accepts(wanted, each.version)]:
            return self._newest(fitting)
        versions = ", ".join(each.version for each in named[-20:])
        raise ConfigError(f"{self._index} has no {wanted}; its versions are {versions}")

    def offering(self, bench: str) -> RegistryEntry | None:
        """The package whose entry lists the bench. A package's name is never taken as a match."""
        entries = [each for each in self._entries if bench in each.benches]
        names = sorted({canonical(each.name) for each in entries})
        if len(names) > 1:
            raise ConfigError(
                f"{self._index}: {' and '.join(names)} each have the bench {bench!r}; "
                "name one in the experiment's packages"
            )
        return self._newest(entries) if entries else None

    def source(self, entry: RegistryEntry) -> Source:
        location = entry.archive if "://" in entry.archive else self._address(entry.archive)
        return Source("archive", location, sha256=entry.sha256)

    def _newest(self, entries: list[RegistryEntry]) -> RegistryEntry:
        where = f"{self._index}: {entries[0].name}: "

        def rank(entry: RegistryEntry) -> tuple[object, ...]:
            version = parse_version(entry.version, where)
            runs = incompatibility(entry.platforms, entry.harness, where) is None
            return runs, not version.is_prerelease, version

        best = max(entries, key=rank)
        if reason := incompatibility(best.platforms, best.harness, where):
            raise ConfigError(f"the package {best.name} {best.version} {reason}")
        return best

    def _address(self, name: str) -> str:
        if isinstance(self._root, Path):
            return str(self._root / name)
        parts = split_address(self._root)
        return parts._replace(path=f"{parts.path.rstrip('/')}/{quote(name)}").geturl()

    def _read_index(self) -> bytes:
        if isinstance(self._root, Path):
            return (self._root / "index.json").read_bytes()
        with tempfile.TemporaryDirectory() as scratch:
            download(self._address("index.json"), Path(scratch, "index"), MAX_INDEX_BYTES)
            return Path(scratch, "index").read_bytes()
