"""Reads the heartbeats of a run's unfinished worlds, for its report."""

import time
from collections.abc import Iterator

import msgspec

from harness_rpc.episodes.heartbeat import HEARTBEAT, Beat
from harness_rpc.runner.results.layout import task_folders
from harness_rpc.runner.results.reading import Results

_DEAD_AFTER_SECONDS = 10.0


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
