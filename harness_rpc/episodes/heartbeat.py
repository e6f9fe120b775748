"""heartbeat.json, which lets a report tell a running episode from one that died."""

import contextlib
import threading
import time
from pathlib import Path
from typing import Self

import msgspec

HEARTBEAT = "heartbeat.json"
_PERIOD_SECONDS = 1.0


class Beat(msgspec.Struct, frozen=True):
    time: float  # seconds since 1970
    doing: str
    ended: bool = False


class Heartbeat:
    """Writes heartbeat.json from a thread, so that a step that blocks still counts as alive."""

    def __init__(self, folder: Path) -> None:
        self.doing = "its start"
        self._file, self._ended = folder / HEARTBEAT, threading.Event()
        self._thread = threading.Thread(target=self._keep_beating, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._thread.join()

    def _keep_beating(self) -> None:
        draft, ended = self._file.with_name(f".{HEARTBEAT}.draft"), False
        while True:
            with contextlib.suppress(OSError):  # writing the log will report a full disk
                draft.write_bytes(msgspec.json.encode(Beat(time.time(), self.doing, ended)))
                draft.replace(self._file)
            if ended:
                return
            ended = self._ended.wait(_PERIOD_SECONDS)
