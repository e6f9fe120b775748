"""Runs one program on a workspace, in a container or under bubblewrap, by one contract."""

import json
import logging
import os
import re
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
from harness_rpc.isolation import processes, refusals, sandbox
from harness_rpc.isolation.containers import Container, ContainerOptions
from harness_rpc.isolation.engines import NotStarted, find_engine
from harness_rpc.isolation.hosts import ALL, Host
from harness_rpc.isolation.policy import SYSTEM, Policy
from harness_rpc.isolation.quotas import make_quota
from harness_rpc.packages.credentials import one_line
from harness_rpc.trees import remove_tree, walk
from harness_rpc.worlds.allowance import Allowance
from harness_rpc.worlds.config import AgentConfig, SecretValues
from harness_rpc.worlds.context import as_json_data, current_context
from harness_rpc.worlds.errors import AgentFailed, WorldError
from harness_rpc.worlds.masking import MaskedStream, SecretMask

OUTPUT = "output.log"
TRAJECTORY = Path("agent", "trajectory.json")
_LOG_FOLDERS = ("", "agent", "artifacts", "verifier")
_MAX_KEPT_BYTES, _MAX_KEPT_FILES = 256 << 20, 10_000
_OWN_PROGRAMS = os.path.normpath(Path(sys.executable).parent)  # it may hold ".."
_PATH = f"{_OWN_PROGRAMS}:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_INHERITED = ("tz", "cuda_visible_devices")
_PROXIES = ("http_proxy", "https_proxy", "no_proxy", "all_proxy")
_OFFLINE = re.compile(
    r"network is unreachable|name resolution|resolve host|bad address|connection (refused|error)"
    r"|ENOTFOUND|EAI_AGAIN|ECONNREFUSED",
    re.I,
)
_MOUNT_POINTS = ("/workspace", "/logs", "/reports", "/config.json", "/proc", "/dev")

_Write = Callable[[bytes], object]
_logger = logging.getLogger("harness_rpc.worlds.output")


@dataclass
class Job:
    """One run of a world's agent or of its tests. Within a world, it gets the world's allowance.

    Attributes:
        workspace: None for an image that holds its own.
        logs: Gets the output as it comes, and in the end what the program left in /logs.
        is_agent: Tests get no variable of the allowance, and in a container none of its hosts.
        is_shown: Whether its output also goes to the logger.
        writable: More mounts, by their names within.
        exceeded: After `run`: the limit of its quota for which it was killed, if any.
    """

    program: AgentConfig
    workspace: Path | None
    logs: Path
    mask: SecretMask
    arguments: Sequence[str] = ()
    variables: Mapping[str, str] = field(default_factory=SecretValues)
    pull: bool = True
    is_agent: bool = True
    is_shown: bool = True
    writable: Mapping[str, Path] = field(default_factory=dict)
    cwd: str = "/workspace"
    container: ContainerOptions = field(default_factory=ContainerOptions)
    exceeded: str | None = field(default=None, init=False)
    _last_line: bytes = field(default=b"", init=False)
    _refused: Sequence[str] = field(default=(), init=False)

    def missing_flags(self) -> list[str]:
        """After a failure: the flags for what the program seems to have been refused."""
        policy, text = self._given, self.last_line
        failed_calls = not policy.network and bool(_OFFLINE.search(text))
        flags = refusals.network_flags(self._refused, failed_calls)
        flags = [f"--allow-net {ALL}"] if flags and self.program.image else flags
        seen = [*SYSTEM, *_MOUNT_POINTS, *policy.readable, *policy.writable, self.workspace or "/"]
        visible = {Path(path).resolve(): True for path in seen} | {Path("/"): False}
        cwd = self.workspace or Path("/workspace")
        return flags + refusals.named_flags(text, cwd, visible, [*policy.variables, "PATH", "HOME"])

    @property
    def last_line(self) -> str:
        """The end of the output, as one line."""
        return one_line(self._last_line.decode(errors="replace"))

    def run(self, stop: threading.Event) -> int | None:
        """Gives the program's exit status, or None if it ran past its time."""
        scratch = Path(tempfile.mkdtemp(prefix="harness-agent-"))
        try:
            for name in _LOG_FOLDERS:
                (scratch / "logs" / name).mkdir()
                (scratch / "logs" / name).chmod(0o777)  # for an image's own user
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
                is_shown = self.is_shown and _logger.isEnabledFor(logging.INFO)
                if is_shown and file.tell() < MAX_LOG_BYTES:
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
        container = Container(engine, image, command, self.arguments, policy, self.container)
        status = container.run(write, self.program.timeout_seconds, stop)
        self.exceeded = container.exceeded
        return status

    def _in_sandbox(self, scratch: Path, write: _Write, stop: threading.Event) -> int | None:
        if problem := sandbox.problem():
            raise MissingDependency(problem)
        name, *rest = self.program.command or []
        command, system = [_locate(name), *rest], [*SYSTEM, "/sys", sys.prefix, sys.base_prefix]
        policy = self._policy(scratch, command, system)
        assert isinstance(policy.readable, dict)
        inherited = (*_INHERITED, *(_PROXIES if policy.network else ()))
        variables = {key: value for key, value in os.environ.items() if key.lower() in inherited}
        variables |= {"PATH": _PATH, "HOME": "/tmp", "LANG": "C.UTF-8", "PYTHONUNBUFFERED": "1"}
        policy = self._given = replace(
            policy,
            readable={path: path for path in system} | policy.readable,
            variables={**variables, **policy.variables},
        )
        box = sandbox.Sandbox([*command, *self.arguments], policy, **processes.CAPTURE)
        seconds = self.program.timeout_seconds
        status = processes.stream_output(box.process, write, seconds, stop, box.stop)
        self.exceeded = box.exceeded
        self._refused = box.gateway.refused_names if box.gateway else ()
        return status

    def _policy(self, scratch: Path, command: Sequence[str], system: Sequence[str]) -> Policy:
        program, context = self.program, current_context.get()
        given, private = (context.allowance, context.private) if context else (Allowance(), [])
        hosts = program.hosts(given.network)
        readable = [*map(str, program.readable), *given.readable]
        variables = given.user_variables() if self.is_agent else {}
        quota = make_quota(
            given.max_memory_gib or program.max_memory_gib,
            given.max_processes or program.max_processes,
            given.max_disk_gib or program.max_disk_gib,
        )
        if context and self.is_agent:
            lists = {"readable": readable, "network": hosts, "variables": given.variables}
            context.note_allowed(lists, {f"max_{k}": v for k, v in quota._asdict().items()})
        scripts = [path for path in named_files(command) if not _within(path, system)]
        named = {path: Path(path).resolve() for path in (*readable, *map(str, scripts))}
        workspace = {"/workspace": self.workspace} if self.workspace else {}
        # In a run every task's config is private, and few of them lie where they could be seen.
        shown = [*named.values(), *map(Path, system), *workspace.values()]
        starts = tuple(f"{path.resolve()}/".replace("//", "/") for path in shown)
        by_host = hosts != [ALL] and (self.is_agent or not program.image)
        self._given = Policy(
            readable=named | {"/config.json": scratch / "config.json"},
            writable={**workspace, "/logs": scratch / "logs", **self.writable},
            hidden={p for p in private if f"{p}/".startswith(starts) and p != self.workspace},
            network=hosts == [ALL],
            hosts=[Host.parse(host) for host in hosts if by_host],
            note_refusals=self.is_agent,
            quota=quota,
            variables=variables | dict(self.variables),
            cwd=self.cwd,
            gpus=True,
        )
        return self._given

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
