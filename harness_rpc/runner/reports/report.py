"""What runs scored, as data."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import msgspec

from harness_rpc.runner.reports.scores import Comparison, Tally, compare, tally
from harness_rpc.runner.results.heartbeat import unfinished_worlds
from harness_rpc.runner.results.layout import LEDGER, MANIFEST, SUMMARY
from harness_rpc.runner.results.manifest import changed_code, changed_settings
from harness_rpc.runner.results.reading import Results, read_results
from harness_rpc.runner.results.summary import Status, Summary


class Fault(msgspec.Struct, frozen=True):
    """An episode that was not scored."""

    task: str
    seed: int
    status: Status
    error: str


class RunReport(msgspec.Struct, frozen=True, kw_only=True):
    folder: str
    bench: str | None
    agent: str | None
    reference_agent: bool
    planned: int
    total: Tally
    tasks: dict[str, Tally]
    faults: list[Fault]
    notes: list[str]  # what a reader must know before trusting the figures


class Report(msgspec.Struct, frozen=True, kw_only=True):
    format_version: int = 1
    runs: list[RunReport]
    comparisons: list[Comparison]  # the first run with each other one on the same bench


def report(run: str | Path, *others: str | Path) -> Report:
    """Scores the folders of one or more runs, finished or not."""
    return report_results(*map(read_results, (run, *others)))


def report_results(first: Results, *others: Results) -> Report:
    runs, comparisons = [_report_run(first)], []
    for other in others:
        runs.append(run := _report_run(other))
        if first.manifest and other.manifest:
            old, new = first.manifest.settings, other.manifest.settings
            if old.bench != new.bench:
                run.notes.append(f"Not compared with {first.folder}, which ran another bench.")
                continue
            alike = msgspec.structs.replace(new, agent=old.agent, tasks=old.tasks, seeds=old.seeds)
            if changes := changed_settings(old, alike):
                run.notes.append(f"Settings differ from {first.folder}: {'; '.join(changes)}.")
        names = str(first.folder), str(other.folder)
        comparisons.append(compare(names, first.summaries, other.summaries))
    return Report(runs=runs, comparisons=comparisons)


def _report_run(results: Results) -> RunReport:
    manifest, summaries = results.manifest, results.summaries
    order = list(manifest.settings.episodes() if manifest else sorted(summaries))
    finished = [summaries[episode] for episode in order if episode in summaries]
    by_task: dict[str, list[Summary]] = {}
    for summary in finished:
        by_task.setdefault(summary.task, []).append(summary)
    return RunReport(
        folder=str(results.folder),
        bench=manifest.settings.bench if manifest else None,
        agent=manifest.settings.agent if manifest else None,
        reference_agent=manifest is not None and manifest.reference_agent,
        planned=len(order),
        total=tally(finished),
        tasks={task: tally(each) for task, each in by_task.items()},
        faults=[Fault(s.task, s.seed, s.status, s.cause) for s in finished if s.status != "scored"],
        notes=list(_notes(results, len(order))),
    )


def _notes(results: Results, planned: int) -> Iterator[str]:
    if results.manifest is None:
        yield f"Unverified: there is no {MANIFEST}, so each {SUMMARY} is taken at its word."
        return
    if len(results.summaries) < planned:
        yield f"Incomplete: {len(results.summaries)} of {planned} episodes have a result."
        yield from unfinished_worlds(results)
    yield from dict.fromkeys(gap for start in results.manifest.starts for gap in start.gaps)
    if practice := len(results.manifest.settings.practice()):
        ends = results.manifest.practised
        faults = "".join(f", {n} ending in {end}" for end, n in ends.items() if end != "scored")
        yield f"Practice came first: {sum(ends.values())} of {practice} episode(s){faults}."
    if results.mismatched:
        yield (
            f"Ignored {len(results.mismatched)} {SUMMARY} that the runner did not leave so, "
            f"first that of {results.mismatched[0]}."
        )
    if results.damaged_lines:
        yield f"Ignored {results.damaged_lines} line(s) of {LEDGER} that the runner did not write."
    replays = Counter(status for each in results.summaries.values() for status in each.earlier)
    for status, count in replays.items():
        yield f"{count} attempt(s) that ended in {status} were played again and are not counted."
    passes = [each for each in results.summaries.values() if each.passed]
    if late := sum(bool(each.earlier) for each in passes):
        # An agent can bring an error about, so this is the figure that it can't have bettered.
        yield f"Success on first attempts alone: {len(passes) - late}/{len(results.summaries)}."
    for before, after in pairwise(results.manifest.starts):
        changes = changed_code(before, after)
        if after.discarded:
            changes.append(f"{after.discarded} damaged or made-up result(s) were discarded")
        if changes:
            yield f"Before the run was resumed at {after.time}: {'; '.join(changes)}."
