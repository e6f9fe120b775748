"""Versions, ranges and platforms, as packages and registries state them."""

import sys
from collections.abc import Sequence
from importlib import metadata

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from harness_rpc.errors import ConfigError
from harness_rpc.packages.credentials import redact
from harness_rpc.packages.package import Package
from harness_rpc.suggestions import suggest

_PLATFORMS = {
    "linux": "linux",
    "macos": "darwin",
    "windows": "win32",
    "darwin": "darwin",
    "win32": "win32",
    "any": sys.platform,
}


def parse_version(text: str, where: str) -> Version:
    try:
        return Version(text)
    except InvalidVersion:
        raise ConfigError(f'{where}version is {text!r}; write it like "1.2.0"') from None


def parse_requirement(text: str, where: str) -> Requirement:
    """A package's name with an optional range of versions."""
    try:
        wanted = Requirement(text)
        if not (wanted.url or wanted.extras or wanted.marker):
            return wanted
    except InvalidRequirement:
        pass
    raise ConfigError(f'{where} has {redact(text)!r}; write it like "maps" or "maps>=1.2"')


def accepts(wanted: Requirement, version: str) -> bool:
    """Whether the version is in the requirement's range. Pre-releases count."""
    if not wanted.specifier:
        return True
    return wanted.specifier.contains(parse_version(version, f"{wanted.name}: "), prereleases=True)


def incompatibility(platforms: Sequence[str], harness: str | None, where: str) -> str | None:
    """Why a package with these `platforms` and `harness` keys can't run here, or None."""
    for name in platforms:
        if name.lower() not in _PLATFORMS:
            raise ConfigError(f"{where}platforms has {name!r}; {suggest(name, _PLATFORMS)}")
    if platforms and sys.platform not in (_PLATFORMS[name.lower()] for name in platforms):
        return f"runs on {', '.join(platforms)} only, and this is {sys.platform}"
    if harness:
        try:
            wanted = SpecifierSet(f">={harness}" if harness[0].isdigit() else harness)
        except InvalidSpecifier:
            raise ConfigError(f'{where}harness is {harness!r}; write it like ">=0.1"') from None
        ours = metadata.version("harness-rpc")
        if not wanted.contains(ours, prereleases=True):
            return f"needs harness-rpc {wanted}, and this is {ours}"
    return None


def check_package(package: Package) -> list[Requirement]:
    """Raise unless the package can run here. Gives the packages that it depends on."""
    where = f"{package.file}: package."
    parse_version(package.version, where)
    if reason := incompatibility(package.platforms, package.harness, where):
        raise ConfigError(f"the package {package.name} {package.version} {reason}")
    return [parse_requirement(text, f"{where}depends") for text in package.depends]
