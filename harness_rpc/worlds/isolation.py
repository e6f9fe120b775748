"""Runs one program on a workspace, in a container or under bubblewrap, by one contract."""

import json
import logging
import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, Literal

from harness_rpc.errors import ConfigError, MissingDependency
from harness_rpc.isolation import sandbox
from harness_rpc.packages.credentials import one_line
from harness_rpc.runner.logs import MAX_LOG_BYTES, BoundedLog
from harness_rpc.trees import remove_tree, walk
from harness_rpc.worlds.config import AgentConfig, Secrets
from harness_rpc.worlds.containers import REMOVAL_SECONDS, find_engine
from harness_rpc.worlds.errors import AgentFailed, WorldError
from harness_rpc.worlds.journal import as_json_data
from harness_rpc.worlds.masking import Mask, MaskedStream
from harness_rpc.worlds.programs import follow

OUTPUT = "output.log"
TRAJECTORY = Path("agent", "trajectory.json")
_MAX_KEPT_BYTES, _MAX_KEPT_FILES = 256 << 20, 10_000
_OWN_PROGRAMS = os.path.normpath(Path(sys.executable).parent)  # it may hold ".."
_PATH = f"{_OWN_PROGRAMS}:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_PASSED_ON = ("http_proxy", "https_proxy", "no_proxy", "all_proxy", "tz", "cuda_visible_devices")
_OWN_PLACES = ("/workspace", "/logs", "/config.json", "/proc", "/dev")

_logger = logging.getLogger("harness_rpc.worlds.output")


@dataclass
class Job:
    program: AgentConfig
    workspace: Path
    logs: Path  # gets the output as it comes, and in the end what the program left in /logs
    mask: Mask
    arguments: Sequence[str] = ()
    variables: Mapping[str, str] = field(default_factory=Secrets)
    private: Sequence[Path] = ()  # resolved; stays unreadable, also inside what is readable
    pull: bool = True
    _last_line: bytes = field(default=b"", init=False)

    @property
    def last_words(self) -> str:
        """The end of the output, as one line."""
        return one_line(self._last_line.decode(errors="replace"))

    def run(self, stop: threading.Event) -> int | None:
        """Gives the program's exit status, or None if it ran past its time."""
        scratch = Path(tempfile.mkdtemp(prefix="harness-agent-"))
        try:
            (scratch / "logs" / TRAJECTORY).parent.mkdir(parents=True)
            (scratch / "config.json").write_text(json.dumps(as_json_data(self.program.config)))
            try:
                status = self._follow(scratch, stop)
            finally:
                self._keep(scratch / "logs")
            if (scratch / "unstarted").exists():
                raise WorldError(f"{self.program.image} did not start: {self.last_words}")
            return status
        finally:
            remove_tree(scratch)

    def _follow(self, scratch: Path, stop: threading.Event) -> int | None:
        start = self._in_container if self.program.image else self._in_bubblewrap
        argv, env = start(scratch, stop)
        env.update(self.variables)
        grace = REMOVAL_SECONDS if self.program.image else 0
        with self._open(OUTPUT, "ab") as file:
            log = BoundedLog(file)

            def write(lines: bytes) -> None:
                if _logger.isEnabledFor(logging.INFO) and file.tell() < MAX_LOG_BYTES:
                    for line in lines.decode(errors="replace").splitlines():
                        _logger.info("%s: %s", self.logs.name, line)
                log.write(lines)
                self._last_line = lines.strip().rpartition(b"\n")[2] or self._last_line

            stream, seconds = MaskedStream(self.mask, write), self.program.timeout_seconds
            try:
                return follow(argv, stream.write, seconds, stop, grace, env=env)
            finally:
                stream.close()
                log.finish()

    def _in_container(
        self, scratch: Path, stop: threading.Event
    ) -> tuple[list[str], dict[str, str]]:
        assert self.program.image
        for folder in self.program.readable:
            for path in self.private:
                if path.is_relative_to(folder):
                    raise ConfigError(f"readable has {folder}, which would show the agent {path}")
        engine, command = find_engine(), self.program.command or []
        engine.fetch(self.program.image, self.pull, stop)
        # A path that the system has here means the image's own.
        scripts = [path for path in named_files(command) if not _within(path, sandbox.SYSTEM)]
        argv = engine.command(
            self.program.image,
            command,
            self.arguments,
            readable=self._readable(scratch, scripts),
            writable=self._writable(scratch),
            variables=self.variables,
            network=self.program.network,
            unstarted=scratch / "unstarted",
        )
        return argv, dict(os.environ)

    def _in_bubblewrap(self, scratch: Path, _: threading.Event) -> tuple[list[str], dict[str, str]]:
        if problem := sandbox.problem():
            raise MissingDependency(problem)
        name, *rest = self.program.command or []
        command = [_found(name), *rest]
        shown = [*sandbox.SYSTEM, sys.prefix, sys.base_prefix]
        scripts = [path for path in named_files(command) if not _within(path, shown)]
        readable = {path: Path(path) for path in shown} | self._readable(scratch, scripts)
        # In a run every task's config is private, and few of them lie where they could be seen.
        seen = [*readable.values(), self.workspace]
        starts = tuple(f"{path.resolve()}/".replace("//", "/") for path in seen)
        private = {path for path in self.private if f"{path}/".startswith(starts)}
        argv = sandbox.command(
            [*command, *self.arguments],
            readable=readable,
            writable=self._writable(scratch),
            hidden=[*sandbox.system_secrets(), *private - {self.workspace}],
            network=self.program.network,
            cwd="/workspace",
        )
        env = {key: value for key, value in os.environ.items() if key.lower() in _PASSED_ON}
        env |= {"PATH": _PATH, "HOME": "/tmp", "LANG": "C.UTF-8", "PYTHONUNBUFFERED": "1"}
        return argv, env

    def _readable(self, scratch: Path, scripts: Sequence[Path]) -> dict[str, Path]:
        named = {str(path): path.resolve() for path in (*self.program.readable, *scripts)}
        return named | {"/config.json": scratch / "config.json"}

    def _writable(self, scratch: Path) -> dict[str, Path]:
        return {"/workspace": self.workspace, "/logs": scratch / "logs"}

    def _keep(self, written: Path) -> None:
        """Copies plain files alone: a link would lead whoever opens it out of the isolation."""
        room, first = _MAX_KEPT_BYTES, os.fsencode(TRAJECTORY)
        try:
            files = [(n, e) for n, e in walk(written) if e.is_file(follow_symlinks=False)]
            files.sort(key=lambda file: file[0] != first)
            for count, (name, entry) in enumerate(files):
                size = entry.stat().st_size
                if count >= _MAX_KEPT_FILES or size > room or name == OUTPUT.encode():
                    _logger.warning(
                        "%s: left out %r of /logs", self.logs.name, self.mask.bytes(name)
                    )
                    continue
                room -= size
                with self._open(os.fsdecode(self.mask.bytes(name)), "wb") as copy:
                    copy.write(self.mask.bytes((written / os.fsdecode(name)).read_bytes()))
        except OSError as error:
            _logger.warning("%s: can't keep all of /logs: %s", self.logs.name, error.strerror)

    def _open(self, name: str, mode: Literal["ab", "wb"]) -> BinaryIO:
        """The logs may lie in the workspace, where an agent can leave a link in their way."""
        file = self.logs / name
        if os.path.realpath(file.parent) != str(file.parent):
            raise AgentFailed(f"the agent left a link in the way of {file}")
        file.parent.mkdir(parents=True, exist_ok=True)
        if file.is_symlink() or not file.is_file():
            file.unlink(missing_ok=True)
        return file.open(mode)


def _found(program: str) -> str:
    if "/" in program and (not program.startswith("/") or _within(Path(program), _OWN_PLACES)):
        return program
    if found := shutil.which(program, path=_PATH) or shutil.which(program):
        return str(Path(found).absolute())
    raise ConfigError(f"there is no program {program!r}, or it is not executable")


def named_files(command: Sequence[str]) -> Iterator[Path]:
    """The files that a command names by their full paths, such as its script."""
    for path in (Path(word) for word in command if word.startswith("/")):
        if os.path.isfile(path) and not _within(path, _OWN_PLACES):  # noqa: PTH113
            yield path


def _within(path: Path, folders: Sequence[str]) -> bool:
    return any(map(path.is_relative_to, folders))
