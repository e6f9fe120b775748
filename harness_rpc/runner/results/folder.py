"""Writes a run's folder. One runner at a time holds it, and what it remembers is the truth."""

import contextlib
import errno
import fcntl
import os
import re
import shutil
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import msgspec

from harness_rpc.errors import ConfigError
from harness_rpc.runner.results.layout import LEDGER, MANIFEST, PRACTICE, SUMMARY, task_folders
from harness_rpc.runner.results.manifest import (
    Manifest,
    RunSettings,
    StartInfo,
    changed_settings,
    read_manifest,
)
from harness_rpc.runner.results.reading import read_sealed
from harness_rpc.runner.results.summary import EpisodeId, Status, Summary, pretty_json
from harness_rpc.trees import remove_tree

_LOCK = ".lock"
_SLOT_SCRATCH = re.compile(r"\.(notes-\d+|output-\d+|worker-\d+\.log)")
_NEARLY_FULL_BYTES = 1 << 16


class RunFolder:
    """The methods that write raise OSError when the disk is full."""

    def __init__(self, path: Path, manifest: Manifest, lock: BinaryIO) -> None:
        self.path, self.manifest, self._lock = path, manifest, lock
        for leftover in list(path.iterdir()):
            if _SLOT_SCRATCH.fullmatch(leftover.name):  # of a killed run, maybe with more slots
                remove_tree(leftover)
        found = read_sealed(path, manifest)
        self.summaries = found.summaries
        self._wrong: list[EpisodeId] | None = found.mismatched  # None once it may be out of date
        self._discarded = sum(each not in found.summaries for each in found.mismatched)
        self._key = manifest.key
        self._tasks = task_folders(manifest.settings.tasks)
        self._practice_seeds = frozenset(manifest.settings.practice_seeds)
        self._begun: set[EpisodeId] = set()
        self._writing = threading.Lock()
        self._ledger_stamp: tuple[int, ...] | None = None

    def add_start(self, start: StartInfo) -> None:
        self._wrong = None
        starts = (*self.manifest.starts, msgspec.structs.replace(start, discarded=self._discarded))
        self.manifest = msgspec.structs.replace(self.manifest, starts=starts)
        self._write_manifest()

    def add_gap(self, gap: str) -> None:
        *before, last = self.manifest.starts
        last = msgspec.structs.replace(last, gaps=(*last.gaps, gap))
        self.manifest = msgspec.structs.replace(self.manifest, starts=(*before, last))
        self._write_manifest()

    def practised(self, status: Status) -> None:
        ends = {**self.manifest.practised, status: self.manifest.practised.get(status, 0) + 1}
        self.manifest = msgspec.structs.replace(self.manifest, practised=ends)
        self._write_manifest()

    def discard_if_unplayed(self) -> None:
        """A mistake that shows only as the first worker starts leaves no run behind."""
        if self.summaries or self.manifest.practised or len(self.manifest.starts) != 1:
            return
        for folder in [self._episode_folder(episode) for episode in self._begun]:
            remove_tree(folder)
            with contextlib.suppress(OSError):
                folder.parent.rmdir()
                (self.path / PRACTICE).rmdir()
        for name in (MANIFEST, LEDGER):
            remove_tree(self.path / name)
        self.manifest = msgspec.structs.replace(self.manifest, starts=())

    def vacate(self, episode: EpisodeId, name: str) -> Path:
        """The path for one of an episode's files, cleared of what an agent put there."""
        with self._writing:
            remove_tree(path := self._episode_folder(episode) / name)
        return path

    def file(self, episode: EpisodeId, name: str) -> Path:
        """The path for one of an episode's files, in a real folder."""
        with self._writing:
            return self._episode_folder(episode) / name

    def _episode_folder(self, episode: EpisodeId) -> Path:
        """Makes sure of a real folder, whatever stood in its place."""
        root = self.path / PRACTICE if episode.seed in self._practice_seeds else self.path
        task = root / self._tasks[episode.task]
        folder = task / f"seed-{episode.seed}"
        for each in (task, folder):
            if each.is_symlink() or not each.is_dir():
                remove_tree(each)
                each.mkdir(parents=True, exist_ok=True)
        return folder

    def begin(self, episode: EpisodeId) -> Path:
        """An empty folder for an episode that is about to be played."""
        with self._writing:
            self._begun.add(episode)
            folder = self._episode_folder(episode)
        for leftover in folder.iterdir():
            remove_tree(leftover)
        return folder

    def finish(self, summary: Summary) -> Summary:
        """Keeps a result for good, first in the ledger and then as its summary.json."""
        with self._writing:
            if old := self.summaries.get(summary.episode):
                earlier = (*old.earlier, old.status, *summary.earlier)
                summary = msgspec.structs.replace(summary, earlier=earlier)
            summary = summary.sealed(self._key)
            self._mend_ledger()
            with (self.path / LEDGER).open("ab") as ledger:
                ledger.write(msgspec.json.encode(summary) + b"\n")
                ledger.flush()
                os.fsync(ledger.fileno())
            self._ledger_stamp = _stamp(self.path / LEDGER)
            self.summaries[summary.episode] = summary
            self._write_summary(summary.episode)
        return summary

    def mend(self) -> list[EpisodeId]:
        """Undoes what others did to the results. Gives the episodes whose summary was wrong."""
        if not self.manifest.starts:
            return []
        with self._writing:
            self._mend_ledger()
            wrong, self._wrong = self._wrong, None
            if wrong is None:
                wrong = read_sealed(self.path, self.manifest).mismatched
            for episode in wrong:
                self._write_summary(episode)
            self._write_manifest()
        return wrong

    def close(self) -> None:
        if not self.manifest.starts:
            # A run that never started leaves nothing behind.
            with contextlib.suppress(OSError):
                (self.path / _LOCK).unlink()
                self.path.rmdir()
        self._lock.close()

    def _write_manifest(self) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        write_atomically(self.path / MANIFEST, pretty_json(self.manifest), durable=True)

    def _write_summary(self, episode: EpisodeId) -> None:
        file = self._episode_folder(episode) / SUMMARY
        if summary := self.summaries.get(episode):
            write_atomically(file, pretty_json(summary))
        else:
            remove_tree(file)

    def _mend_ledger(self) -> None:
        file = self.path / LEDGER
        if self._ledger_stamp is None or self._ledger_stamp != _stamp(file):
            self._write_manifest()
            lines = msgspec.json.Encoder().encode_lines(self.summaries.values())
            write_atomically(file, lines, durable=True)
            self._ledger_stamp = _stamp(file)


def choose_folder(name: str, settings: RunSettings, output: Path | None, resume: bool) -> Path:
    """Where a run would go, changing nothing: `output`, or else runs/NAME, runs/NAME-2 and so on.

    A resumption takes the last of those with the same settings.
    """
    if output is not None:
        return output.expanduser()
    base = Path("runs", task_folders([name])[name])
    taken = dict(_numbered(base))
    earlier = []
    for number in sorted(taken, reverse=True) if resume else ():
        manifest = read_manifest(taken[number])
        if manifest and manifest.name == name:
            if not changed_settings(manifest.settings, settings):
                return taken[number]
            earlier.append(taken[number])
    if earlier:
        return earlier[0]
    return base.with_name(f"{base.name}-{max(taken) + 1}") if taken else base


def earlier_run(path: Path, settings: RunSettings, resume: bool) -> Manifest | None:
    """The run to resume at `path`, if there is one. Refuses to overwrite or to mix results."""
    manifest = read_manifest(path)
    if manifest is None:
        if (path / LEDGER).exists() or next(path.glob("*/seed-*"), None):
            raise ConfigError(f"{path} holds results but no {MANIFEST}; choose another --output")
        for name in task_folders(settings.tasks).values() if path.is_dir() else ():
            if (taken := path / name).is_file() or taken.is_symlink():
                raise ConfigError(f"{taken} is where results would go; choose another --output")
    elif not resume:
        raise ConfigError(f"{path} holds a run; add --resume, or choose another --output")
    elif changes := changed_settings(manifest.settings, settings):
        raise ConfigError(
            f"can't resume {path} with other settings: {'; '.join(changes)}. "
            "Change them back, or start a new run"
        )
    return manifest


def open_folder(new: Manifest, output: Path | None, resume: bool) -> RunFolder:
    """Takes hold of the folder of `choose_folder`, for the run `new` or the one that it resumes."""
    while True:
        path = choose_folder(new.name, new.settings, output, resume)
        try:
            earlier_run(path, new.settings, resume)
            path.mkdir(parents=True, exist_ok=output is not None or resume)
            break
        except (FileExistsError, ConfigError) as error:
            if output is None and not resume and path.exists():
                continue  # Another run took this number just now.
            raise (_unusable(path, error) if isinstance(error, OSError) else error) from None
        except OSError as error:
            raise _unusable(path, error) from None
    with contextlib.ExitStack() as on_failure:
        try:
            lock = on_failure.enter_context((path / _LOCK).open("ab"))
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ConfigError(f"another run is writing to {path}; wait for it to end") from None
        except OSError as error:
            raise _unusable(path, error) from None
        # Only now can nobody else change the answer.
        folder = RunFolder(path, earlier_run(path, new.settings, resume) or new, lock)
        on_failure.pop_all()
    return folder


def write_atomically(file: Path, content: bytes, durable: bool = False) -> None:
    draft = file.with_name(f".{file.name}.draft")
    remove_tree(draft)
    try:
        with draft.open("xb") as stream:
            stream.write(content)
            if durable:
                stream.flush()
                os.fsync(stream.fileno())
        if file.is_dir():
            remove_tree(file)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def blame_a_full_disk(folder: Path) -> None:
    """A fault on a full disk says nothing of the worker or the agent, so it is not kept."""
    if shutil.disk_usage(folder).free < _NEARLY_FULL_BYTES:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def _unusable(path: Path, error: OSError) -> ConfigError:
    return ConfigError(f"can't write results to {path}: {error.strerror}")


def _numbered(base: Path) -> Iterator[tuple[int, Path]]:
    for path in base.parent.glob(f"{base.name}*"):
        suffix = path.name.removeprefix(base.name)
        if not suffix or (suffix[0] == "-" and suffix[1:].isdecimal()):
            yield int(suffix[1:] or 1), path


def _stamp(file: Path) -> tuple[int, ...] | None:
    try:
        status = file.lstat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns
