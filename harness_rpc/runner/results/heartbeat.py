"""heartbeat.json, which lets a report tell a running episode from one that died."""

import contextlib
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Self

import msgspec

from harness_rpc.runner.results.layout import task_folders
from harness_rpc.runner.results.reading import Results

HEARTBEAT = "heartbeat.json"
_PERIOD_SECONDS = 1.0
_DEAD_AFTER_SECONDS = 10.0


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


def unfinished_worlds(results: Results) -> Iterator[str]:
    """A sentence for each world that began and has no result."""
    if results.manifest is None or not results.manifest.experiment.get("world"):
        return
    folders = task_folders(results.manifest.settings.tasks)
    for episode in results.manifest.settings.episodes():
        if episode in results.summaries:
            continue
        file = results.folder / folders[episode.task] / f"seed-{episode.seed}" / HEARTBEAT
        try:
            beat = msgspec.json.decode(file.read_bytes(), type=Beat)
        except (OSError, msgspec.DecodeError):
            continue
        silence = max(0.0, time.time() - beat.time)
        state = "stopped" if beat.ended else "dead" if silence > _DEAD_AFTER_SECONDS else "alive"
        yield f"{episode}: {state} in {beat.doing}; last heartbeat {silence:.0f} s ago."
