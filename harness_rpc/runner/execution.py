"""Plays what a plan still lacks, in slots side by side."""

import contextlib
import threading
from collections.abc import Sequence

from harness_rpc import packages
from harness_rpc.errors import ConfigError
from harness_rpc.runner import isolation
from harness_rpc.runner.episode import Slot
from harness_rpc.runner.folder import RunFolder
from harness_rpc.runner.layout import NOTES
from harness_rpc.runner.notes import Notes
from harness_rpc.runner.plan import Plan
from harness_rpc.runner.progress import Progress
from harness_rpc.runner.provenance import describe_start
from harness_rpc.runner.slots import note_start, play_in_slots
from harness_rpc.runner.summary import Episode
from harness_rpc.runner.workers import connect_endpoint


def execute(plan: Plan, folder: RunFolder, episodes: Sequence[Episode], progress: Progress) -> None:
    """However it ends, it leaves no worker and no agent running."""
    _prepare(plan)
    stop = threading.Event()
    count = min(plan.slots, len(episodes))
    notes, secrets = Notes(folder.path / NOTES), isolation.secrets(plan, folder.path)
    slots = [Slot(plan, number, folder, notes, secrets, stop) for number in range(count)]
    with contextlib.closing(slots[0]):
        slots[0].agent.check()
        note_start(describe_start(plan), folder, progress)
        _practise(slots[0], folder, progress)
        play_in_slots(slots, stop, folder, episodes, progress)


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
        if plan.bench and plan.bench.kind not in (kind, "any"):
            raise ConfigError(
                f"{address} serves a {kind}; {plan.bench.name} needs a {plan.bench.kind}"
            )
    elif plan.bench:
        packages.prepare_environment(plan.bench)
