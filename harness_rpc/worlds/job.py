"""Runs one program on a workspace, in a container or under bubblewrap, by one contract."""

import json
import logging
import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO, Literal

from harness_rpc.episodes.logs import MAX_LOG_BYTES, BoundedLog
from harness_rpc.errors import ConfigError, MissingDependency
from harness_rpc.isolation import processes, sandbox
from harness_rpc.isolation.containers import NotStarted, find_engine
from harness_rpc.isolation.policy import SYSTEM, Policy
from harness_rpc.packages.credentials import one_line
from harness_rpc.trees import remove_tree, walk
from harness_rpc.worlds.config import AgentConfig, SecretValues
from harness_rpc.worlds.context import as_json_data
from harness_rpc.worlds.errors import AgentFailed, WorldError
from harness_rpc.worlds.masking import MaskedStream, SecretMask

OUTPUT = "output.log"
TRAJECTORY = Path("agent", "trajectory.json")
_MAX_KEPT_BYTES, _MAX_KEPT_FILES = 256 << 20, 10_000
_OWN_PROGRAMS = os.path.normpath(Path(sys.executable).parent)  # it may hold ".."
_PATH = f"{_OWN_PROGRAMS}:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_INHERITED = ("http_proxy", "https_proxy", "no_proxy", "all_proxy", "tz", "cuda_visible_devices")
_MOUNT_POINTS = ("/workspace", "/logs", "/reports", "/config.json", "/proc", "/dev")

_Write = Callable[[bytes], object]
_logger = logging.getLogger("harness_rpc.worlds.output")


@dataclass
class Job:
    """One run of a world's agent or of its tests."""

    program: AgentConfig
    workspace: Path
    logs: Path  # gets the output as it comes, and in the end what the program left in /logs
    mask: SecretMask
    arguments: Sequence[str] = ()
    variables: Mapping[str, str] = field(default_factory=SecretValues)
    private: Sequence[Path] = ()  # resolved; stays unreadable, also inside what is readable
    pull: bool = True
    writable: Mapping[str, Path] = field(default_factory=dict)  # more mounts, by their names within
    _last_line: bytes = field(default=b"", init=False)

    @property
    def last_line(self) -> str:
        """The end of the output, as one line."""
        return one_line(self._last_line.decode(errors="replace"))

    def run(self, stop: threading.Event) -> int | None:
        """Gives the program's exit status, or None if it ran past its time."""
        scratch = Path(tempfile.mkdtemp(prefix="harness-agent-"))
        try:
            (scratch / "logs" / TRAJECTORY).parent.mkdir(parents=True)
            (scratch / "config.json").write_text(json.dumps(as_json_data(self.program.config)))
            try:
                return self._run_logged(scratch, stop)
            except NotStarted as error:
                raise WorldError(one_line(f"{error}: {self.last_line}".rstrip(": "))) from None
            finally:
                self._keep(scratch / "logs")
        finally:
            remove_tree(scratch)

    def _run_logged(self, scratch: Path, stop: threading.Event) -> int | None:
        run = self._in_container if self.program.image else self._in_sandbox
        with self._open(OUTPUT, "ab") as file, closing(BoundedLog(file)) as log:

            def write(lines: bytes) -> None:
                if _logger.isEnabledFor(logging.INFO) and file.tell() < MAX_LOG_BYTES:
                    for line in lines.decode(errors="replace").splitlines():
                        _logger.info("%s: %s", self.logs.name, line)
                log.write(lines)
                self._last_line = lines.strip().rpartition(b"\n")[2] or self._last_line

            with closing(MaskedStream(self.mask, write)) as stream:
                return run(scratch, stream.write, stop)

    def _in_container(self, scratch: Path, write: _Write, stop: threading.Event) -> int | None:
        image, command = self.program.image or "", self.program.command or []
        policy = self._policy(scratch, command, SYSTEM)  # such a path means the image's own
        engine = find_engine()
        engine.fetch(image, self.pull, stop)
        seconds = self.program.timeout_seconds
        return engine.run(image, command, self.arguments, policy, write, seconds, stop)

    def _in_sandbox(self, scratch: Path, write: _Write, stop: threading.Event) -> int | None:
        if problem := sandbox.problem():
            raise MissingDependency(problem)
        name, *rest = self.program.command or []
        command, system = [_locate(name), *rest], [*SYSTEM, sys.prefix, sys.base_prefix]
        policy = self._policy(scratch, command, system)
        assert isinstance(policy.readable, dict)
        variables = {key: value for key, value in os.environ.items() if key.lower() in _INHERITED}
        variables |= {"PATH": _PATH, "HOME": "/tmp", "LANG": "C.UTF-8", "PYTHONUNBUFFERED": "1"}
        policy = replace(
            policy,
            readable={path: path for path in system} | policy.readable,
            variables={**variables, **self.variables},
        )
        box = sandbox.Sandbox([*command, *self.arguments], policy, **processes.CAPTURE)
        seconds = self.program.timeout_seconds
        return processes.stream_output(box.process, write, seconds, stop, box.stop)

    def _policy(self, scratch: Path, command: Sequence[str], system: Sequence[str]) -> Policy:
        scripts = [path for path in named_files(command) if not _within(path, system)]
        named = {str(path): path.resolve() for path in (*self.program.readable, *scripts)}
        # In a run every task's config is private, and few of them lie where they could be seen.
        shown = [*named.values(), *map(Path, system), self.workspace]
        starts = tuple(f"{path.resolve()}/".replace("//", "/") for path in shown)
        return Policy(
            readable=named | {"/config.json": scratch / "config.json"},
            writable={"/workspace": self.workspace, "/logs": scratch / "logs", **self.writable},
            hidden={path for path in self.private if f"{path}/".startswith(starts)}
            - {self.workspace},
            network=self.program.network,
            variables=self.variables,
            cwd="/workspace",
        )

    def _keep(self, written: Path) -> None:
        """Copies plain files alone: a link would lead whoever opens it out of the isolation."""
        room, first = _MAX_KEPT_BYTES, os.fsencode(TRAJECTORY)
        try:
            files = [(n, e) for n, e in walk(written) if e.is_file(follow_symlinks=False)]
            files.sort(key=lambda file: file[0] != first)
            for count, (name, entry) in enumerate(files):
                size, masked_name = entry.stat().st_size, self.mask.bytes(name)
                if count >= _MAX_KEPT_FILES or size > room or name == OUTPUT.encode():
                    _logger.warning("%s: left out %r of /logs", self.logs.name, masked_name)
                    continue
                room -= size
                with self._open(os.fsdecode(masked_name), "wb") as copy:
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


def _locate(program: str) -> str:
    if "/" in program and (not program.startswith("/") or _within(Path(program), _MOUNT_POINTS)):
        return program
    if found := shutil.which(program, path=_PATH) or shutil.which(program):
        return str(Path(found).absolute())
    raise ConfigError(f"there is no program {program!r}, or it is not executable")


def named_files(command: Sequence[str]) -> Iterator[Path]:
    """The files that a command names by their full paths, such as its script."""
    for path in (Path(word) for word in command if word.startswith("/")):
        if os.path.isfile(path) and not _within(path, _MOUNT_POINTS):  # noqa: PTH113
            yield path


def _within(path: Path, folders: Sequence[str]) -> bool:
    return any(map(path.is_relative_to, folders))
