"""The places that a package comes from, as people write them, and fetching from each."""

import os
import re
import shutil
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

from packaging.requirements import InvalidRequirement, Requirement

from harness_rpc.errors import ConfigError
from harness_rpc.packages import archives, git
from harness_rpc.packages.contents import content_hash, copy_package, file_hash
from harness_rpc.packages.credentials import LOOPBACK, redact, split_address
from harness_rpc.packages.download import download

_GIT_SCHEMES = ("https", "http", "ssh", "git", "file")
_SCP = re.compile(r"(\w[\w.-]*@\w[\w.-]*:)(.+)")


@dataclass(frozen=True)
class Source:
    """Where a package is fetched from."""

    kind: Literal["folder", "archive", "git", "registry"]
    location: str = field(repr=False)  # a path, an address with its login, or a requirement
    ref: str | None = None
    subdirectory: str = ""
    sha256: str | None = None

    @property
    def place(self) -> str:
        """The location without a login or a version, which all its versions share."""
        fragment = f"#subdirectory={self.subdirectory}" if self.subdirectory else ""
        return redact(self.location) + fragment

    @property
    def pin(self) -> str | None:
        """The git ref or the SHA-256 that was asked for."""
        return self.ref or self.sha256

    @property
    def is_local(self) -> bool:
        return "://" not in self.location and self.kind in ("folder", "archive")

    def __str__(self) -> str:
        """Text that parses to this source again, less its login."""
        location, mark, fragment = self.place.partition("#")
        if self.kind == "git" and location.startswith("file:"):
            location = f"git+{location}"
        return f"{location}{f'@{self.ref}' if self.ref else ''}{mark}{fragment}"


def parse_source(text: str, base: Path) -> Source:
    """A path (from `base`), an address, or a name in the registry with an optional range."""
    text = text.strip()
    if not text or len(text) > 4000 or not text.isprintable():
        raise ConfigError("a package's source must be one line of 1 to 4,000 characters")
    if "://" in text or _SCP.fullmatch(text):
        return _parse_address(text)
    try:
        path = base / Path(text).expanduser()
        if path.is_file():
            return Source("archive", str(path.resolve()))
        if (path / "HEAD").is_file() and (path / "objects").is_dir():
            return Source("git", path.resolve().as_uri())
        if path.is_dir():
            return Source("folder", str(path.resolve()))
        if not text.lower().endswith(archives.SUFFIXES) and not Requirement(text).url:
            return Source("registry", text)
    except (OSError, RuntimeError, InvalidRequirement):
        pass
    raise ConfigError(f"{text!r:.200}: no such folder or archive in {base}, and no address or name")


def _parse_address(text: str) -> Source:
    address, _, fragment = text.partition("#")
    explicit = address.lower().startswith("git+")
    address = address[4:] if explicit else address
    if "://" not in address and (scp := _SCP.fullmatch(address)):
        host, path = scp.groups()
    else:
        parts = split_address(address)
        if parts.scheme not in _GIT_SCHEMES:
            raise ConfigError(f"{redact(text)}: use one of {', '.join(_GIT_SCHEMES)} before '://'")
        host, path = f"{parts.scheme}://{parts.netloc}", parts.path
        local = Path(unquote(path)) if parts.scheme == "file" else None
        if not explicit and path.lower().endswith(archives.SUFFIXES):
            return _with_fragment(Source("archive", str(local or address)), fragment)
        if not explicit and local and not (local / ".git").exists() and _has_package(local):
            return _with_fragment(Source("folder", str(local)), fragment)
        if parts.scheme in git.UNENCRYPTED and parts.hostname not in LOOPBACK:
            raise ConfigError(f"{redact(text)}: code is cloned over https or ssh only")
    path, _, ref = re.sub(r"(?<!/)@", "\0", path, count=1).partition("\0")
    return _with_fragment(Source("git", host + path, unquote(ref) or None), fragment)


def _with_fragment(source: Source, fragment: str) -> Source:
    for part in filter(None, fragment.split("&")):
        key, equals, value = part.partition("=")
        if key == "subdirectory" and equals:
            source = replace(source, subdirectory=value)
        elif key == "sha256" and equals and source.kind == "archive":
            source = replace(source, sha256=value)
        elif not equals and source.kind == "git" and source.ref is None:
            source = replace(source, ref=key)
        else:
            raise ConfigError(
                f"{source}: after '#' come only subdirectory=PATH, an archive's sha256=HASH, "
                "or a git ref"
            )
    return source


def fetch(source: Source, scratch: Path, target: Path) -> str:
    """Put the package's files in `target`. Gives the commit, or else the source's SHA-256."""
    root, revision = scratch / "fetched", None
    if source.kind == "git":
        revision = git.checkout(source.location, source.ref, root)
    elif source.kind == "archive":
        revision = _fetch_archive(source, scratch / "archive", root)
        inside = [path for path in root.iterdir() if not path.name.startswith((".", "__MACOSX"))]
        if len(inside) == 1 and not _has_package(root / source.subdirectory):
            root = inside[0]
    else:
        root = Path(source.location)
    folder = (root / source.subdirectory).resolve()
    if not folder.is_relative_to(root.resolve()) or not _has_package(folder):
        raise ConfigError(f"{source} has no package.toml, so it is no package")
    copy_package(folder, target, str(source), os.rename if revision else shutil.copy)
    return revision or content_hash(root)


def _fetch_archive(source: Source, saved: Path, root: Path) -> str:
    if "://" in source.location:
        download(source.location, saved, archives.MAX_BYTES)
    else:
        saved = Path(source.location)
    if not saved.is_file():
        raise ConfigError(f"{source}: no such archive")
    found = file_hash(saved)
    if source.sha256 is not None and found != source.sha256.lower():
        raise ConfigError(f"{source}: its SHA-256 is {found}, not the stated {source.sha256}")
    archives.unpack(saved, root, str(source))
    return found


def _has_package(folder: Path) -> bool:
    return (folder / "package.toml").is_file()
