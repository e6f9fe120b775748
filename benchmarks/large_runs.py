"""A run of many episodes, made quickly from the results of a real one."""

import itertools
from pathlib import Path

import msgspec
from msgspec.structs import replace

from harness_rpc import runner
from harness_rpc.episodes.summary import pretty_json
from harness_rpc.runner.results.layout import MANIFEST, RESULTS_LOG, SUMMARY


def fill_run(real: Path, path: Path, tasks: int, seeds: int) -> Path:
    """It has results, and no records."""
    results = runner.read_results(real)
    names = tuple(f"task-{number}" for number in range(tasks))
    settings = replace(results.manifest.settings, tasks=names, seeds=tuple(range(seeds)))
    manifest, summaries = replace(results.manifest, settings=settings), []
    key, models = manifest.key, itertools.cycle(results.summaries.values())
    for task, seed, _ in settings.episodes():
        summaries.append(replace(next(models), task=task, seed=seed).sealed(key))
        (folder := path / task / f"seed-{seed}").mkdir(parents=True)
        (folder / SUMMARY).write_bytes(pretty_json(summaries[-1]))
    (path / MANIFEST).write_bytes(pretty_json(manifest))
    (path / RESULTS_LOG).write_bytes(msgspec.json.Encoder().encode_lines(summaries))
    return path
