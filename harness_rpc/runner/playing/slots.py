"""Distributes episodes over slots, each of which runs in its own thread."""

import contextlib
import threading
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import Protocol

from harness_rpc.episodes.summary import EpisodeId, Summary
from harness_rpc.isolation.waiting import Stopped
from harness_rpc.runner.progress import ProgressReporter
from harness_rpc.runner.results.folder import RunFolder
from harness_rpc.runner.results.manifest import StartInfo, changed_code


class EpisodePlayer(Protocol):
    """A slot: it plays one episode at a time."""

    def play(self, episode: EpisodeId) -> Summary: ...

    def close(self) -> None: ...


class EpisodeQueue:
    """The episodes left to play. A slot finishes its task first: a new task needs a new worker."""

    def __init__(self, episodes: Iterable[EpisodeId]) -> None:
        self._left = OrderedDict[str, deque[EpisodeId]]()
        self._lock = threading.Lock()
        for episode in episodes:
            self._left.setdefault(episode.task, deque()).append(episode)

    def __bool__(self) -> bool:
        return bool(self._left)

    def put_back(self, episode: EpisodeId) -> None:
        with self._lock:
            self._left.setdefault(episode.task, deque()).appendleft(episode)
            self._left.move_to_end(episode.task, last=False)

    def for_one_slot(self) -> Iterator[EpisodeId]:
        task = None
        while True:
            with self._lock:
                if not self._left:
                    return
                if task is None or task not in self._left:
                    # Tasks that no slot has begun come first; then the slots help each other.
                    task = next(iter(self._left))
                    self._left.move_to_end(task)
                episode = self._left[task].popleft()
                if not self._left[task]:
                    del self._left[task]
            yield episode


def record_start(start: StartInfo, folder: RunFolder, progress: ProgressReporter) -> None:
    if folder.manifest.starts and (changes := changed_code(folder.manifest.starts[-1], start)):
        progress.message(f"Since this run's last start, {'; '.join(changes)}.")
    for gap in start.gaps:
        progress.message(gap)
    folder.add_start(start)


def record_practice(summary: Summary, folder: RunFolder, progress: ProgressReporter) -> None:
    folder.add_practice(summary.status)
    settings, done = folder.manifest.settings, sum(folder.manifest.practised.values())
    total = len(settings.tasks) * len(settings.practice_seeds)
    ending = "played" if summary.status == "scored" else f"{summary.status}: {summary.cause}"
    progress.message(f"[practice {done}/{total}] {summary.episode}: {ending}")


def play_in_slots(
    slots: Sequence[EpisodePlayer],
    stop: threading.Event,
    folder: RunFolder,
    episodes: Sequence[EpisodeId],
    progress: ProgressReporter,
    drop_if_unreachable: Callable[[int, Summary], bool] = lambda slot, summary: False,
) -> None:
    """If one slot raises, `stop` ends the others, and the error is raised once they have closed."""
    queue = EpisodeQueue(episodes)

    def keep_playing(number: int, slot: EpisodePlayer) -> None:
        with contextlib.closing(slot), contextlib.suppress(Stopped):
            for episode in queue.for_one_slot():
                if stop.is_set():
                    return
                progress.finished(summary := folder.finish(slot.play(episode)))
                if drop_if_unreachable(number, summary):
                    return

    with progress.playing(len(episodes)), ThreadPoolExecutor(len(slots)) as pool:
        try:
            playing = [pool.submit(keep_playing, *each) for each in enumerate(slots)]
            wait(playing, return_when=FIRST_EXCEPTION)
        finally:
            stop.set()
    for each in playing:
        each.result()
