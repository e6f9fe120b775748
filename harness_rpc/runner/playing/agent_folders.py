"""The folders that an agent may write to during one episode, and whether it filled their disk."""

import errno
import os
import shutil
from contextlib import suppress
from pathlib import Path

from harness_rpc.runner.agents.host import NOTES_VARIABLE, OUTPUT_VARIABLE
from harness_rpc.runner.playing.notes import NotesFolder
from harness_rpc.runner.results.folder import is_disk_full
from harness_rpc.runner.results.layout import NOTES
from harness_rpc.trees import remove_tree

# An agent that wrote less than this found the disk full, and did not fill it.
_MIN_FILL_BYTES = 1 << 19


class AgentFolders:
    """One slot's output folder and its copy of the notes."""

    def __init__(self, run: Path, slot: int) -> None:
        self._run, self._notes = run.resolve(), NotesFolder(run / NOTES)
        # They lie outside the episode's folder, whose name would give away the seed.
        self._notes_copy = self._run / f".notes-{slot}"
        self.output = self._run / f".output-{slot}"
        self._free_at_start = 0

    def prepare(self) -> dict[str, str]:
        """Makes both anew, and returns the variables that name them."""
        self._notes.copy_to(self._notes_copy)
        remove_tree(self.output)
        self.output.mkdir()
        self._free_at_start = self._free()
        return {NOTES_VARIABLE: str(self._notes_copy), OUTPUT_VARIABLE: str(self.output)}

    def clear_if_filled(self, log: Path) -> str | None:
        """If the agent's files and `log` have filled the disk, drops them and returns its error.

        Raises:
            OSError: The disk is full, and most of its free space went to something else.
        """
        if not (self._run.is_dir() and is_disk_full(self._run)):
            return None
        free_at_start = self._free_at_start
        remove_tree(log)
        self.remove()
        self.prepare()
        if (freed := self._free()) < max(free_at_start / 2, _MIN_FILL_BYTES):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return f"the agent filled the disk with {freed / 2**20:,.1f} MiB, which were deleted"

    def keep_output(self, destination: Path) -> None:
        with suppress(OSError):
            self.output.rmdir()  # if it is empty
        with suppress(FileNotFoundError):
            self.output.chmod(0o755)
            self.output.rename(destination)

    def keep_notes(self) -> None:
        """Raises LimitExceeded if they are too large."""
        self._notes.replace_with(self._notes_copy)

    def remove(self) -> None:
        remove_tree(self.output)
        remove_tree(self._notes_copy)

    def _free(self) -> int:
        return shutil.disk_usage(self._run).free
