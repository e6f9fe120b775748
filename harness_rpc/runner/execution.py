"""Plays what a plan still lacks, in slots side by side."""

import contextlib
import threading
from collections.abc import Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

from harness_rpc import packages
from harness_rpc.errors import ConfigError
from harness_rpc.runner import isolation
from harness_rpc.runner.episode import Slot
from harness_rpc.runner.folder import RunFolder
from harness_rpc.runner.layout import NOTES
from harness_rpc.runner.manifest import changed_code
from harness_rpc.runner.notes import Notes
from harness_rpc.runner.plan import Plan
from harness_rpc.runner.progress import Progress
from harness_rpc.runner.provenance import describe_start
from harness_rpc.runner.schedule import Schedule
from harness_rpc.runner.summary import Episode
from harness_rpc.runner.waiting import Stopped
from harness_rpc.runner.workers import connect_endpoint


def execute(plan: Plan, folder: RunFolder, episodes: Sequence[Episode], progress: Progress) -> None:
    """However it ends, it leaves no worker and no agent running."""
    _prepare(plan)
    stop, schedule = threading.Event(), Schedule(episodes)
    count = min(plan.slots, len(episodes))
    notes, secrets = Notes(folder.path / NOTES), isolation.secrets(plan, folder.path)
    slots = [Slot(plan, number, folder, notes, secrets, stop) for number in range(count)]

    def keep_playing(slot: Slot) -> None:
        with contextlib.closing(slot), contextlib.suppress(Stopped):
            for episode in schedule.for_one_slot():
                if stop.is_set():
                    return
                progress.finished(folder.finish(slot.play(episode)))

    with contextlib.closing(slots[0]):
        slots[0].agent.check()
        start = describe_start(plan)
        if folder.manifest.starts and (changes := changed_code(folder.manifest.starts[-1], start)):
            progress.say(f"Since this run's last start, {'; '.join(changes)}.")
        for gap in start.gaps:
            progress.say(gap)
        folder.add_start(start)
        _practise(slots[0], folder, progress)
        with progress.playing(len(episodes)), ThreadPoolExecutor(count) as pool:
            try:
                playing = [pool.submit(keep_playing, slot) for slot in slots]
                wait(playing, return_when=FIRST_EXCEPTION)
            finally:
                stop.set()
    for each in playing:
        each.result()


def _practise(slot: Slot, folder: RunFolder, progress: Progress) -> None:
    """One episode at a time, so that each builds on the notes of all before it."""
    episodes, done = folder.manifest.settings.practice(), sum(folder.manifest.practised.values())
    for number, episode in enumerate(episodes[done:], done + 1):
        summary = slot.play(episode, practice=True)
        ending = "played" if summary.status == "scored" else f"{summary.status}: {summary.cause}"
        progress.say(f"[practice {number}/{len(episodes)}] {episode}: {ending}")
        folder.practised(summary.status)


def _prepare(plan: Plan) -> None:
    """What would fail every episode alike fails here, once."""
    if address := plan.settings.endpoint:
        with connect_endpoint(address) as worker:
            kind = worker.profile()["kind"]
        if plan.bench and kind != plan.bench.kind:
            raise ConfigError(
                f"{address} serves a {kind}; {plan.bench.name} needs a {plan.bench.kind}"
            )
    elif plan.bench:
        packages.prepare_environment(plan.bench)
