"""Keeps a few records open, so that playing decodes each image once."""

import os
import threading
import time
from collections import OrderedDict
from pathlib import Path
from typing import NamedTuple

from harness_rpc.errors import RecordError
from harness_rpc.records import Record
from harness_rpc.viewer.files import ConfinedFolder

_MAX_RECORDS = 4
# A growing record has no index, so opening it reads it all. That gets this share of a core.
_MAX_CPU_SHARE = 0.1


class _CacheEntry(NamedTuple):
    record: Record
    inode: int
    size: int
    fresh_until: float


class RecordCache:
    """The most recently used records. One that has grown is opened again."""

    def __init__(self, files: ConfinedFolder) -> None:
        self._files, self._lock = files, threading.Lock()
        self._entries = OrderedDict[str, _CacheEntry]()

    def get(self, path: str) -> Record:
        """The record stays open until its last reference is dropped."""
        with self._files.open(path) as fd, self._lock:
            status, began = os.fstat(fd), time.monotonic()
            entry = self._entries.pop(path, None)
            if (
                entry is None
                or entry.inode != status.st_ino
                or (entry.size != status.st_size and began > entry.fresh_until)
            ):
                record = _open(fd, path)
                fresh_until = began + (time.monotonic() - began) / _MAX_CPU_SHARE
                entry = _CacheEntry(record, status.st_ino, status.st_size, fresh_until)
            self._entries[path] = entry
            if len(self._entries) > _MAX_RECORDS:
                self._entries.popitem(last=False)
            return entry.record

    def open_uncached(self, path: str) -> Record:
        """For a single read, which should not evict the episode that is being played."""
        with self._files.open(path) as fd:
            return _open(fd, path)


def _open(fd: int, path: str) -> Record:
    """Opens it by the descriptor, as the path may have become a link since it was checked."""
    alias = f"/dev/fd/{fd}"
    try:
        record = Record(Path(alias))
    except RecordError as error:
        raise RecordError(str(error).replace(alias, path)) from None
    record.path = Path(path)
    return record
