"""Plays what a plan still lacks, in slots side by side."""

import contextlib
import threading
from collections.abc import Sequence

from harness_rpc import packages
from harness_rpc.runner.agents import isolation
from harness_rpc.runner.planning.plan import Plan
from harness_rpc.runner.playing.endpoints import Roster, usable_endpoints
from harness_rpc.runner.playing.episode import Slot
from harness_rpc.runner.playing.notes import Notes
from harness_rpc.runner.playing.provenance import describe_start
from harness_rpc.runner.playing.slots import note_practice, note_start, play_in_slots, practice_left
from harness_rpc.runner.progress import Progress
from harness_rpc.runner.results.folder import RunFolder
from harness_rpc.runner.results.layout import NOTES
from harness_rpc.runner.results.summary import EpisodeId


def execute(
    plan: Plan, folder: RunFolder, episodes: Sequence[EpisodeId], progress: Progress
) -> None:
    """However it ends, it leaves no worker and no agent running."""
    # What would fail every episode alike fails here, once.
    if plan.endpoints:
        plan.endpoints = usable_endpoints(plan, progress)
        plan.slots = min(plan.slots, len(plan.endpoints))
    elif plan.bench:
        packages.prepare_environment(plan.bench)
    stop = threading.Event()
    count = min(plan.slots, len(episodes))
    notes, secrets = Notes(folder.path / NOTES), isolation.secrets(plan, folder.path)
    slots = [Slot(plan, number, folder, notes, secrets, stop) for number in range(count)]
    with contextlib.closing(slots[0]):
        slots[0].agent.start()
        start = describe_start(plan)  # while the agent's host loads
        slots[0].agent.check()
        note_start(start, folder, progress)
        # One at a time, so that each builds on the notes of all before it.
        for episode in practice_left(folder):
            note_practice(slots[0].play(episode, practice=True), folder, progress)
        roster = Roster(plan.endpoints[:count], progress)
        play_in_slots(slots, stop, folder, episodes, progress, roster.retires)
