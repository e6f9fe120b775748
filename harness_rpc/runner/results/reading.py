"""Reads a run's results, and believes only what the runner wrote.

Each result is kept twice, sealed: as a line of the ledger and as its episode's summary.json. Either
copy is enough. Reading opens no record and no log.
"""

import math
import os
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from harness_rpc.errors import ConfigError
from harness_rpc.runner.results.layout import LEDGER, SUMMARY, task_folders
from harness_rpc.runner.results.manifest import Manifest, read_manifest
from harness_rpc.runner.results.summary import EpisodeId, Summary, pretty_json

_MAX_SUMMARY_BYTES = 256 << 20
_decoder = msgspec.json.Decoder(Summary)


@dataclass
class Results:
    folder: Path
    manifest: Manifest | None  # None for loose summaries, which nothing vouches for
    summaries: dict[EpisodeId, Summary] = field(default_factory=dict)
    # Episodes whose summary.json is missing, altered or made up.
    mismatched: list[EpisodeId] = field(default_factory=list)
    damaged_lines: int = 0


def read_results(folder: str | Path) -> Results:
    folder = Path(folder)
    if manifest := read_manifest(folder):
        return read_sealed(folder, manifest)
    results = Results(folder, None)
    for file in sorted(folder.glob(f"*/seed-*/{SUMMARY}")):
        summary = _decode(_read(file))
        if summary is None or summary.episode in results.summaries:
            raise ConfigError(f"{file} is no summary of format 1, or repeats another's episode")
        results.summaries[summary.episode] = summary
    if not results.summaries:
        raise ConfigError(f"{folder} holds no run; give a folder that `harness run` wrote")
    return results


def read_sealed(folder: Path, manifest: Manifest) -> Results:
    results, key = Results(folder, manifest), manifest.key
    ledger: dict[EpisodeId, Summary] = {}
    # What follows the last newline was cut short, or is being written.
    for line in _read(folder / LEDGER, limit=math.inf).split(b"\n")[:-1]:
        if summary := _verified(line, key):
            ledger[summary.episode] = _later(ledger.get(summary.episode), summary)
        else:
            results.damaged_lines += 1
    folders = task_folders(manifest.settings.tasks)
    for episode in manifest.settings.episodes():
        content = _read(f"{folder}/{folders[episode.task]}/seed-{episode.seed}/{SUMMARY}")
        summary = ledger.get(episode)
        if content != (pretty_json(summary) if summary else b""):
            copy = _verified(content, key)
            if copy and copy.episode == episode:
                summary = _later(summary, copy)
            if summary is None or summary != copy:
                results.mismatched.append(episode)
        if summary:
            results.summaries[episode] = summary
    return results


def _later(first: Summary | None, second: Summary) -> Summary:
    return first if first and len(first.earlier) >= len(second.earlier) else second


def _verified(content: bytes, key: bytes) -> Summary | None:
    summary = _decode(content)
    return summary if summary and summary.sealed(key).seal == summary.seal else None


def _decode(content: bytes) -> Summary | None:
    try:
        return _decoder.decode(content)
    except (msgspec.DecodeError, ValueError, RecursionError):
        return None


def _read(path: str | Path, limit: float = _MAX_SUMMARY_BYTES) -> bytes:
    """A file's content. A pipe, a device or a folder in its place counts as empty."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            size = os.fstat(descriptor).st_size
            chunks = []
            while 0 < size <= limit and (chunk := os.read(descriptor, size)):
                chunks.append(chunk)
                size -= len(chunk)
            return b"".join(chunks)
        finally:
            os.close(descriptor)
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return b""
    except OSError as error:
        raise ConfigError(f"can't read {path}: {error.strerror}") from None
