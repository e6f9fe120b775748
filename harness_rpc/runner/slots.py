"""Deals episodes out to slots, each in a thread of its own."""

import contextlib
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import Protocol

from harness_rpc.runner.folder import RunFolder
from harness_rpc.runner.manifest import Start, changed_code
from harness_rpc.runner.progress import Progress
from harness_rpc.runner.schedule import Schedule
from harness_rpc.runner.summary import Episode, Summary
from harness_rpc.runner.waiting import Stopped


class Player(Protocol):
    def play(self, episode: Episode) -> Summary: ...

    def close(self) -> None: ...


def note_start(start: Start, folder: RunFolder, progress: Progress) -> None:
    if folder.manifest.starts and (changes := changed_code(folder.manifest.starts[-1], start)):
        progress.say(f"Since this run's last start, {'; '.join(changes)}.")
    for gap in start.gaps:
        progress.say(gap)
    folder.add_start(start)


def practice_left(folder: RunFolder) -> list[Episode]:
    return folder.manifest.settings.practice()[sum(folder.manifest.practised.values()) :]


def note_practice(summary: Summary, folder: RunFolder, progress: Progress) -> None:
    folder.practised(summary.status)
    settings, done = folder.manifest.settings, sum(folder.manifest.practised.values())
    total = len(settings.tasks) * len(settings.practice_seeds)
    ending = "played" if summary.status == "scored" else f"{summary.status}: {summary.cause}"
    progress.say(f"[practice {done}/{total}] {summary.episode}: {ending}")


def play_in_slots(
    slots: Sequence[Player],
    stop: threading.Event,
    folder: RunFolder,
    episodes: Sequence[Episode],
    progress: Progress,
    retires: Callable[[int, Summary], bool] = lambda slot, summary: False,
) -> None:
    """What one slot raises sets `stop` for the others, and is raised once they have closed."""
    schedule = Schedule(episodes)

    def keep_playing(number: int, slot: Player) -> None:
        with contextlib.closing(slot), contextlib.suppress(Stopped):
            for episode in schedule.for_one_slot():
                if stop.is_set():
                    return
                progress.finished(summary := folder.finish(slot.play(episode)))
                if retires(number, summary):
                    return

    with progress.playing(len(episodes)), ThreadPoolExecutor(len(slots)) as pool:
        try:
            playing = [pool.submit(keep_playing, *each) for each in enumerate(slots)]
            wait(playing, return_when=FIRST_EXCEPTION)
        finally:
            stop.set()
    for each in playing:
        each.result()
