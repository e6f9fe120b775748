"""Keeps an episode's record in its folder, whatever an agent does to that folder."""

import contextlib
import os
import shutil
from dataclasses import asdict
from typing import BinaryIO

from harness_rpc.errors import RecordError
from harness_rpc.runner.agents.models import TRANSCRIPT, Transcript
from harness_rpc.runner.agents.starting import AgentEnd
from harness_rpc.runner.results.folder import RunFolder
from harness_rpc.runner.results.summary import EpisodeId
from harness_rpc.wire.outcome import ERROR, RECORD_FILE, VERDICT, Outcome


def settle_record(
    folder: RunFolder,
    episode: EpisodeId,
    own: BinaryIO,
    end: AgentEnd,
    transcript: Transcript,
    verdict: Outcome | None = None,
) -> None:
    """`own` is the file as it was opened before the agent started. The worker is done with it.

    `verdict` is the outcome of a task that the run scored, which the worker could not record.
    """
    path, status = folder.file(episode, RECORD_FILE), os.fstat(own.fileno())
    if not status.st_size:  # the worker was lost before any of it arrived
        folder.vacate(episode, RECORD_FILE)
        return
    if not os.path.lexists(path) or not os.path.samestat(path.lstat(), status):
        with folder.vacate(episode, RECORD_FILE).open("xb") as copy:
            shutil.copyfileobj(own, copy)
    additions = {
        ERROR: end.error and {"status": end.status, "error": end.error},
        VERDICT: verdict and asdict(verdict),
        TRANSCRIPT: transcript.entries,
        "usage.json": transcript.usage,
    }
    for name in filter(additions.get, additions):
        from harness_rpc.records import add_to_record

        with contextlib.suppress(RecordError):  # the episode's folder says the same
            add_to_record(path, name, additions[name])
