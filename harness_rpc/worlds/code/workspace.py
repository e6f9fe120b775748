"""A `workspace_dir` of the user's choice, which stays after the run."""

import fcntl
import hashlib
import os
from pathlib import Path

from harness_rpc.errors import ConfigError
from harness_rpc.packages import harness_home
from harness_rpc.trees import remove_tree, unlock_folders, walk


class KeptWorkspace:
    """A locked `workspace_dir`. It must be empty, or exactly as an earlier run left it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        name = hashlib.sha256(os.fsencode(path)).hexdigest()
        # Stored outside the folder, so that an agent can't forge it and a copy doesn't inherit it.
        self._fingerprint_file = harness_home() / "workspaces" / name
        try:
            path.mkdir(parents=True, exist_ok=True)
            self._lock = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
        except OSError as error:
            raise ConfigError(f"can't use workspace_dir {path}: {error.strerror}") from None
        try:
            self._lock_and_empty()
        except BaseException:
            os.close(self._lock)
            raise

    def _lock_and_empty(self) -> None:
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ConfigError(
                f"another run works in {self.path}; leave out workspace_dir"
            ) from None
        contents = list(self.path.iterdir())
        stored = self._fingerprint_file
        if contents and not (stored.exists() and stored.read_text() == self._fingerprint()):
            raise ConfigError(
                f"workspace_dir {self.path} holds files that this world did not leave there; "
                "choose an empty folder, or leave it out for a new one"
            )
        for path in contents:
            remove_tree(path)

    def remove_repositories(self) -> None:
        """Removes each .git, as the user's next `git status` would obey the agent's settings."""
        unlock_folders(self.path)
        for name, entry in list(walk(self.path, skip=b".git")):
            if entry.name.lower() == b".git":
                remove_tree(self.path / os.fsdecode(name))

    def release(self) -> None:
        try:
            self._fingerprint_file.parent.mkdir(parents=True, exist_ok=True)
            self._fingerprint_file.write_text(self._fingerprint())
        finally:
            os.close(self._lock)

    def _fingerprint(self) -> str:
        files = sorted(
            (name, entry.inode(), entry.stat(follow_symlinks=False).st_ctime_ns)
            for name, entry in walk(self.path)
            if name not in (b".git", b".git/index")  # `git status` rewrites these
        )
        return hashlib.sha256(repr(files).encode()).hexdigest()
