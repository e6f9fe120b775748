"""Keeps a few records open, so that playing decodes each image once."""

import os
import threading
import time
from collections import OrderedDict
from pathlib import Path
from typing import NamedTuple

from harness_rpc.errors import RecordError
from harness_rpc.records import Record
from harness_rpc.viewer.files import Confined

_KEPT = 4
# A record that still grows has no index, so opening it means reading it through.
_DUTY = 0.1


class _Opened(NamedTuple):
    record: Record
    inode: int
    size: int
    good_until: float


class Shelf:
    def __init__(self, files: Confined) -> None:
        self._files, self._lock = files, threading.Lock()
        self._opened = OrderedDict[str, _Opened]()

    def get(self, path: str) -> Record:
        """A record closes when its last user lets go of it."""
        with self._files.open(path) as fd, self._lock:
            status, began = os.fstat(fd), time.monotonic()
            kept = self._opened.pop(path, None)
            if (
                kept is None
                or kept.inode != status.st_ino
                or (kept.size != status.st_size and began > kept.good_until)
            ):
                record = _open(fd, path)
                good_until = began + (time.monotonic() - began) / _DUTY
                kept = _Opened(record, status.st_ino, status.st_size, good_until)
            self._opened[path] = kept
            if len(self._opened) > _KEPT:
                self._opened.popitem(last=False)
            return kept.record

    def borrow(self, path: str) -> Record:
        """For one look, which should not push out the episode that is being played."""
        with self._files.open(path) as fd:
            return _open(fd, path)


def _open(fd: int, path: str) -> Record:
    """By the descriptor, as the path may have become a link since it was checked."""
    alias = f"/dev/fd/{fd}"
    try:
        record = Record(Path(alias))
    except RecordError as error:
        raise RecordError(str(error).replace(alias, path)) from None
    record.path = Path(path)
    return record
