"""Plays a plan's remaining episodes on this machine, in parallel slots."""

import contextlib
import threading
from collections.abc import Sequence

from harness_rpc import packages
from harness_rpc.episodes.summary import EpisodeId
from harness_rpc.runner.agents import isolation
from harness_rpc.runner.agents.choosing import shared_policy
from harness_rpc.runner.planning.plan import RunPlan
from harness_rpc.runner.playing.bench_slot import BenchSlot
from harness_rpc.runner.playing.endpoints import EndpointPool, usable_endpoints
from harness_rpc.runner.playing.provenance import describe_start
from harness_rpc.runner.playing.slots import play_in_slots, record_practice, record_start
from harness_rpc.runner.progress import ProgressReporter
from harness_rpc.runner.results.folder import RunFolder


def execute(
    plan: RunPlan, folder: RunFolder, episodes: Sequence[EpisodeId], progress: ProgressReporter
) -> None:
    """However it ends, it leaves no worker and no agent running."""
    # Fail here, once, on what would otherwise fail every episode.
    if plan.endpoints:
        plan.endpoints = usable_endpoints(plan, progress)
        plan.slots = min(plan.slots, len(plan.endpoints))
    elif plan.bench:
        packages.prepare_environment(plan.bench)
    stop = threading.Event()
    count = min(plan.slots, len(episodes))
    confinement = isolation.confinement(plan, folder.path)
    with shared_policy(plan, confinement, folder.path) as policy, contextlib.ExitStack() as stack:
        slots = [BenchSlot(plan, n, folder, confinement, stop, policy) for n in range(count)]
        stack.callback(slots[0].close)
        slots[0].agent.start()
        start = describe_start(plan)  # while the agent's host loads
        slots[0].agent.check()
        record_start(start, folder, progress)
        # One at a time, so that each builds on the notes of all before it.
        for episode in folder.practice_left():
            record_practice(slots[0].play(episode, practice=True), folder, progress)
        pool = EndpointPool(plan.endpoints[:count], progress)
        play_in_slots(slots, stop, folder, episodes, progress, pool.drop_if_unreachable)
