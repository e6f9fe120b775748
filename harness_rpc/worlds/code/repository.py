"""The world's own clone, which no agent can reach. It is the only one in which git is run."""

import contextlib
import os
import re
import shlex
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from harness_rpc.errors import ConfigError, MissingDependency
from harness_rpc.isolation import processes
from harness_rpc.isolation.waiting import intervals
from harness_rpc.packages.credentials import one_line
from harness_rpc.packages.git import login, outer_environment
from harness_rpc.worlds.code.config import CodeConfig
from harness_rpc.worlds.errors import WorldError

_NO_HOOKS = ("-c", f"core.hooksPath={os.devnull}", "-c", "gc.auto=0", "-c", "maintenance.auto=0")
_FIXED_SETTINGS = (
    *("-c", f"core.excludesFile={os.devnull}", "-c", f"core.attributesFile={os.devnull}"),
    *("-c", "core.fsync=none", "-c", "core.protectNTFS=false"),
    *("-c", "checkout.workers=0", "-c", "core.trustCtime=false"),
)
# This overrides every .gitattributes: no filter is run, and no change is kept out of a patch.
_ATTRIBUTES = "* -filter !diff\n"
_NOT_A_BRANCH = re.compile(r"[0-9a-fA-F]{4,64}|HEAD|refs/.*|.*[~^:].*")
_REMOTE_PROTOCOLS = "git:http:https:ssh"
_PROTOCOLS = f"file:{_REMOTE_PROTOCOLS}"
_CLONE_CONFIG = "[user]\n\tname = Agent\n\temail = agent@localhost\n"


class Repository:
    """A bare clone in `folder`, and the git commands that the code world runs in it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.base = ""  # the commit that the config names
        self.start = ""  # the same, with each submodule's files in its place
        self.has_attributes = False  # whether `start` holds a .gitattributes
        self.stop = threading.Event()  # when set, the running git command is killed
        self._env = {key: value for key, value in os.environ.items() if key[:4] != "GIT_"}
        self._env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}

    @property
    def hash_name(self) -> str:
        return "sha1" if len(self.base) == 40 else "sha256"

    def clone(self, config: CodeConfig) -> None:
        """Fetches the commit that the config names, which becomes `base`."""
        url, ref = config.repository_url, config.checkout
        failure = f"can't clone {ref!r} of {url}"
        with _credentials(config) as (options, variables):
            env = outer_environment() | variables

            def remote(*arguments: str) -> None:
                self._run([*options, *arguments], env, failure)

            clone = ("clone", "--quiet", "--bare", "--template=", "--origin=origin")
            if _NOT_A_BRANCH.fullmatch(ref):
                remote(*clone, "--", url, str(self.folder))
                if not self._resolve(ref):  # such as a pull request's, which is on no branch
                    remote(f"--git-dir={self.folder}", "fetch", "--quiet", "--", "origin", ref)
                    ref = "FETCH_HEAD"
            else:
                only = ("--single-branch", "--no-tags", f"--branch={ref}")
                remote(*clone, *only, "--", url, str(self.folder))
                ref = "HEAD"
            self.base = self.start = self._resolve(ref)
            if not self.base:
                raise WorldError(f"{failure}: it is not a commit")
            if config.submodules:
                # A remote repository must not get a local one cloned as its submodule.
                local = url.startswith(("/", "file:"))
                allowed = {"GIT_ALLOW_PROTOCOL": _PROTOCOLS if local else _REMOTE_PROTOCOLS}
                self.start = self._with_submodules(self.base, url, options, env | allowed)
        (self.folder / "info").mkdir(exist_ok=True)
        (self.folder / "info" / "attributes").write_text(_ATTRIBUTES)
        names = self.git("ls-tree", "-r", "--name-only", "-z", self.start)
        self.has_attributes = b".gitattributes\0" in names

    def git(
        self,
        *arguments: str,
        input: bytes = b"",
        tree: Path | None = None,
        index: Path | None = None,
        ok: Sequence[int] = (0,),
    ) -> bytes:
        """Runs git and returns its output. A status that is not in `ok` raises WorldError.

        The user's settings are left out, as a .gitattributes could run the filters in them.
        """
        places = [f"--git-dir={self.folder}"]
        places += ["-C", str(tree), f"--work-tree={tree}"] if tree else []
        env = self._env | ({"GIT_INDEX_FILE": str(index)} if index else {})
        failure = f"git {arguments[0]} failed"
        return self._run([*_FIXED_SETTINGS, *places, *arguments], env, failure, input, ok)

    def check_out(self, commit: str, tree: Path, index: Path) -> None:
        """Writes the files of `commit` to `tree`, skipping those that `index` shows as current."""
        self.git("read-tree", "-u", "--reset", commit, tree=tree, index=index)

    def commit(self, parent: str, commands: Iterable[bytes]) -> str:
        """Makes a commit of git fast-import's file commands, and returns its id."""
        header = f"commit refs/world/last\nmark :1\ncommitter <> 0 +0000\ndata 0\nfrom {parent}\n"
        stream = b"".join([header.encode(), *commands, b"\nget-mark :1\n"])
        return self.git("fast-import", "--quiet", "--force", input=stream).decode().strip()

    def copy_index(self, index: Path, clone: Path) -> None:
        """Gives a clone the index of the checkout of `start`, so its first status is quick."""
        if self.start == self.base:
            shutil.copy2(index, clone / "index")
        else:
            self.git("read-tree", self.base, index=clone / "index")

    def make_clone(self, target: Path, branch: str) -> None:
        """Writes a `.git` with `base` and its ancestors: no later object, no remote, no link."""
        named = not _NOT_A_BRANCH.fullmatch(branch) and not branch.startswith("-")
        branch = branch if named else "main"
        options = [f"--object-format={self.hash_name}", f"--initial-branch={branch}"]
        init = ["init", "--quiet", "--template=", *options, "--", str(target.parent)]
        self._run(init, self._env, "git init failed")
        pack = self.folder / "objects" / "for-a-clone"  # git can't write one to another disk
        pack.mkdir()
        options = ["--quiet", "--revs", "--delta-base-offset", "--window=0", "--compression=1"]
        self.git("pack-objects", *options, str(pack / "pack"), input=f"{self.base}\n".encode())
        for file in pack.iterdir():
            shutil.move(file, target / "objects" / "pack")
        pack.rmdir()
        if (self.folder / "shallow").exists():
            shutil.copy(self.folder / "shallow", target)
        update = [f"--git-dir={target}", "update-ref", "HEAD", self.base]
        self._run(
            ["-c", "core.logAllRefUpdates=false", *update], self._env, "git update-ref failed"
        )
        with (target / "config").open("a") as config:
            config.write(_CLONE_CONFIG)

    def _with_submodules(
        self, commit: str, url: str, options: Sequence[str], env: Mapping[str, str]
    ) -> str:
        listing = ("config", f"--blob={commit}:.gitmodules", "--list", "-z")
        pairs = os.fsdecode(self.git(*listing, ok=(0, 1, 128))).split("\0")
        keys = dict(pair.partition("\n")[::2] for pair in pairs)
        commands = []
        for name in (key.removesuffix("path") for key in keys if key.endswith(".path")):
            path, address = keys[f"{name}path"], _submodule_address(url, keys.get(f"{name}url", ""))
            entry = self.git("ls-tree", commit, "--", path, ok=(0, 128)).decode().split()
            if entry[1:2] != ["commit"] or keys.get(f"{name}update") == "none":
                continue
            fetch = (f"--git-dir={self.folder}", "fetch", "--quiet", "--no-tags", "--", address)
            failure = f"can't fetch the submodule {path!r} (submodules = false leaves it out)"
            self._run([*options, *fetch, entry[2]], env, failure)
            merged = self._with_submodules(entry[2], address, options, env)
            tree = self.git("rev-parse", f"{merged}^{{tree}}").strip()
            commands.append(b"M 040000 %b %b\n" % (tree, quoted(os.fsencode(path))))
        return self.commit(commit, commands) if commands else commit

    def _resolve(self, name: str) -> str:
        verify = ("rev-parse", "--quiet", "--verify", "--end-of-options", f"{name}^{{commit}}")
        return self.git(*verify, ok=(0, 1, 128)).decode().strip()

    def _run(
        self,
        arguments: Sequence[str],
        env: Mapping[str, str],
        failure: str,
        input: bytes = b"",
        ok: Sequence[int] = (0,),
    ) -> bytes:
        if not shutil.which("git"):
            raise MissingDependency("the code world needs git: run sudo apt-get install git")
        with tempfile.TemporaryFile() as stdin:
            stdin.write(input)
            stdin.seek(0)
            argv, pipe = ["git", *_NO_HOOKS, *arguments], subprocess.PIPE
            with processes.spawn(argv, env=env, stdin=stdin, stdout=pipe, stderr=pipe) as git:
                try:
                    for timeout in intervals(None, self.stop):
                        with contextlib.suppress(subprocess.TimeoutExpired):
                            output, stderr = git.communicate(timeout=timeout)
                            break
                except BaseException:
                    processes.stop(git, grace=0)
                    raise
        if git.returncode not in ok:
            raise WorldError(f"{failure}: {one_line(stderr.decode(errors='replace'))}")
        return output


def quoted(path: bytes) -> bytes:
    """A path as git fast-import reads it."""
    return b'"%b"' % path.replace(b"\\", b"\\\\").replace(b'"', b'\\"').replace(b"\n", b"\\n")


def _submodule_address(parent: str, address: str) -> str:
    """Resolves a submodule's relative URL against its parent's."""
    if not address.startswith(("./", "../")):
        return address
    parent = parent.rstrip("/") + "/"
    while address.startswith(("./", "../")):
        step, _, address = address.partition("/")
        parent = re.sub(r"[^/:]*/$", "", parent) if step == ".." else parent
    return parent + address


@contextlib.contextmanager
def _credentials(config: CodeConfig) -> Iterator[tuple[list[str], dict[str, str]]]:
    """Options and variables for git. No secret is in an option, or in a file that has a name."""
    options = ["-c", "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=300"]
    variables = {"GIT_ALLOW_PROTOCOL": _PROTOCOLS}
    if config.git_token and config.repository_url.lower().startswith(("http://", "https://")):
        if not (token := config.git_token.strip()).isprintable():
            raise ConfigError("git_token must be one line")
        more, secret = login(config.repository_url, config.git_user, token)
        options, variables = options + more, variables | secret
    ssh = ["ssh", "-oStrictHostKeyChecking=yes", "-oBatchMode=yes", "-oConnectTimeout=60"]
    with contextlib.ExitStack() as files:

        def unnamed_file(text: str) -> str:
            file = files.enter_context(tempfile.TemporaryFile("w", encoding="utf-8"))
            print(*text.strip().splitlines(), sep="\n", file=file, flush=True)
            return f"/proc/{os.getpid()}/fd/{file.fileno()}"

        if config.git_ssh_key:
            ssh += ["-oIdentitiesOnly=yes", "-i", unnamed_file(config.git_ssh_key)]
        if config.git_known_hosts:
            ssh += [f"-oUserKnownHostsFile={unnamed_file(config.git_known_hosts)}"]
            ssh += ["-oUpdateHostKeys=no"]
        yield options, variables | {"GIT_SSH_COMMAND": shlex.join(ssh), "GIT_SSH_VARIANT": "ssh"}
