"""The data behind a run's page."""

import math
import threading
import time
from pathlib import Path
from typing import Any

import msgspec

from harness_rpc.episodes.summary import EpisodeId, Summary
from harness_rpc.errors import BadRequest, ConfigError
from harness_rpc.runner.reports.report import RunReport, report_results
from harness_rpc.runner.results.layout import MANIFEST, RESULTS_LOG, SUMMARY, task_folders
from harness_rpc.runner.results.reading import read_results
from harness_rpc.viewer.files import ConfinedFolder

# Following a run takes at most this share of a core.
_MAX_CPU_SHARE = 0.1
_MAX_CAUSE_CHARS = 160


class RunGrid:
    """A run's results by task and seed. They are read again when they change."""

    def __init__(self, folder: Path) -> None:
        self._folder, self.files = folder, ConfinedFolder(folder)
        self._lock = threading.Lock()
        self._file_stats: object = None
        self._refresh_at = 0.0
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
            for episode in self._episodes.values():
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

    def find(self, episode_folder: str) -> tuple[EpisodeId, Summary | None]:
        """The episode in a folder such as `play/seed-0`."""
        with self._lock:
            self._refresh()
            if (episode := self._episodes.get(episode_folder)) is None:
                raise BadRequest(f"this run has no episode {episode_folder[:200]}")
            return episode, self._results.summaries.get(episode)

    def check_folder(self, episode_folder: str) -> str:
        """Raises for an unknown episode. A known one skips the refresh, which can be slow."""
        if episode_folder not in self._episodes:
            self.find(episode_folder)
        return episode_folder

    def _cell(self, episode: EpisodeId) -> list[object]:
        seed, found = episode.label, self._results.summaries.get(episode)
        if found is None:
            return [seed, "started" if episode in self._started else "waiting"]
        scores = found.reward, found.process_score, found.steps, found.wall_seconds
        cause = found.cause or found.reason or ""
        return [seed, found.verdict, *scores, cause[:_MAX_CAUSE_CHARS]]

    def _refresh(self) -> None:
        if (began := time.monotonic()) < self._refresh_at:
            return
        top = self.files.entries("")
        file_stats = [
            (top[n].st_size, top[n].st_mtime_ns) for n in (MANIFEST, RESULTS_LOG) if n in top
        ]
        if changed := file_stats != self._file_stats:
            self._read()
            self._file_stats = file_stats
        started = self._find_started()
        if changed or started or self._started:  # the report also tells of worlds' heartbeats
            report = msgspec.structs.replace(report_results(self._results).runs[0], faults=[])
            self._version += changed or (started, report) != (self._started, self._report)
            self._started, self._report = started, report
        self._refresh_at = began + (time.monotonic() - began) / _MAX_CPU_SHARE
        if self._results.manifest is None:  # summaries without a run, so none will be added
            self._refresh_at = math.inf

    def _read(self) -> None:
        results, root = read_results(self._folder), self._folder.resolve()
        # A summary's seal proves that it is this run's. These files have none, so refuse links.
        for file in [root / MANIFEST] if results.manifest else root.glob(f"*/seed-*/{SUMMARY}"):
            if file.resolve() != file:
                raise ConfigError(f"{file} lies behind a symbolic link")
        self._results = results
        manifest = results.manifest
        episodes = list(manifest.settings.episodes() if manifest else sorted(results.summaries))
        self._folders = task_folders(list(dict.fromkeys(each.task for each in episodes)))
        self._episodes = {f"{self._folders[e.task]}/{e.folder}": e for e in episodes}

    def _find_started(self) -> set[EpisodeId]:
        summaries = self._results.summaries
        if len(summaries) == len(self._episodes):
            return set()
        open_tasks = {each.task for each in self._episodes.values() if each not in summaries}
        found = (
            self._episodes.get(f"{self._folders[task]}/{name}")
            for task in open_tasks
            for name in self.files.entries(self._folders[task])
        )
        return {each for each in found if each and each not in summaries}
