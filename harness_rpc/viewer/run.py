"""A run as its grid shows it. It is read anew when it has changed, and seldom if that is slow."""

import math
import threading
import time
from pathlib import Path
from typing import Any

import msgspec

from harness_rpc.errors import BadRequest, ConfigError
from harness_rpc.runner.reports.report import RunReport, report_results
from harness_rpc.runner.results.layout import LEDGER, MANIFEST, SUMMARY, task_folders
from harness_rpc.runner.results.reading import read_results
from harness_rpc.runner.results.summary import EpisodeId, Summary
from harness_rpc.viewer.files import Confined

# Following a run takes at most this share of a core.
_DUTY = 0.1
_MAX_CAUSE = 160


def verdict(summary: Summary) -> str:
    if summary.status != "scored":
        return summary.status
    return "passed" if summary.passed else "failed"


class Run:
    def __init__(self, folder: Path) -> None:
        self._folder, self.files = folder, Confined(folder)
        self._lock = threading.Lock()
        self._stamp: object = None
        self._due = 0.0
        self._started: set[EpisodeId] = set()
        self._report: RunReport | None = None
        self._version = 0
        self._refresh()

    def overview(self, known_version: int) -> dict[str, Any] | None:
        """None if nothing has changed since that version."""
        with self._lock:
            self._refresh()
            if known_version == self._version:
                return None
            rows: dict[str, list[list[object]]] = {task: [] for task in self._folders}
            for episode in self._places.values():
                rows[episode.task].append(self._cell(episode))
            manifest = self._results.manifest
            return {
                "version": self._version,
                "name": self._folder.resolve().name,
                "description": manifest and manifest.experiment.get("description"),
                "report": msgspec.to_builtins(self._report),
                "tasks": [
                    {"name": task, "folder": folder, "cells": rows[task]}
                    for task, folder in self._folders.items()
                ],
            }

    def find(self, place: str) -> tuple[EpisodeId, Summary | None]:
        """The episode in a folder such as `play/seed-0`."""
        with self._lock:
            self._refresh()
            if (episode := self._places.get(place)) is None:
                raise BadRequest(f"this run has no episode {place[:200]}")
            return episode, self._results.summaries.get(episode)

    def checked(self, place: str) -> str:
        """Without reading the run again, which in a large one would hold up an image."""
        if place not in self._places:
            self.find(place)
        return place

    def _cell(self, episode: EpisodeId) -> list[object]:
        seed, found = str(episode.seed), self._results.summaries.get(episode)  # a seed has 64 bits
        if found is None:
            return [seed, "started" if episode in self._started else "waiting"]
        scores = found.reward, found.process_score, found.steps, found.wall_seconds
        return [seed, verdict(found), *scores, (found.cause or found.reason or "")[:_MAX_CAUSE]]

    def _refresh(self) -> None:
        if (began := time.monotonic()) < self._due:
            return
        top = self.files.entries("")
        stamp = [(top[n].st_size, top[n].st_mtime_ns) for n in (MANIFEST, LEDGER) if n in top]
        if changed := stamp != self._stamp:
            self._read()
            self._stamp = stamp
        started = self._find_started()
        if changed or started or self._started:  # the report also tells of worlds' heartbeats
            report = msgspec.structs.replace(
                report_results(self._results).runs[0], faults=[], tasks={}
            )
            self._version += changed or (started, report) != (self._started, self._report)
            self._started, self._report = started, report
        self._due = began + (time.monotonic() - began) / _DUTY
        if self._results.manifest is None:  # loose summaries, which no runner adds to
            self._due = math.inf

    def _read(self) -> None:
        results, root = read_results(self._folder), self._folder.resolve()
        # A sealed summary is this run's wherever it lies. Nothing vouches for these.
        for file in [root / MANIFEST] if results.manifest else root.glob(f"*/seed-*/{SUMMARY}"):
            if file.resolve() != file:
                raise ConfigError(f"{file} lies behind a symbolic link")
        self._results = results
        manifest = results.manifest
        episodes = list(manifest.settings.episodes() if manifest else sorted(results.summaries))
        self._folders = task_folders(list(dict.fromkeys(each.task for each in episodes)))
        self._places = {f"{self._folders[e.task]}/seed-{e.seed}": e for e in episodes}

    def _find_started(self) -> set[EpisodeId]:
        summaries = self._results.summaries
        if len(summaries) == len(self._places):
            return set()
        open_tasks = {each.task for each in self._places.values() if each not in summaries}
        found = (
            self._places.get(f"{self._folders[task]}/{name}")
            for task in open_tasks
            for name in self.files.entries(self._folders[task])
        )
        return {each for each in found if each and each not in summaries}
