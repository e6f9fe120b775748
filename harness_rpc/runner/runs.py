"""A whole run: from a plan to a folder of results."""

import contextlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from harness_rpc import packages
from harness_rpc.errors import ConfigError, HarnessError
from harness_rpc.runner.folder import RunFolder, open_folder
from harness_rpc.runner.manifest import Manifest, Settings
from harness_rpc.runner.plan import Plan, choose_experiment, make_plan
from harness_rpc.runner.progress import Progress
from harness_rpc.runner.reports import Report, report_results
from harness_rpc.runner.results import Results
from harness_rpc.runner.summary import ERRORS, Episode, Summary


class Incomplete(HarnessError):
    """The run could not go on, as on a full disk. What was finished is kept."""


def run(
    name: str | Path,
    *,
    agent: str | None = None,
    tasks: Sequence[str] = (),
    seeds: str | Sequence[int] | None = None,
    output: str | Path | None = None,
    resume: bool = False,
    rerun_errors: bool = False,
    slots: int | None = None,
    gpus: Sequence[int] = (),
    isolate: bool = True,
    progress: Progress | None = None,
) -> Report:
    """Plays an experiment or a bench, as `harness run` does, and reports on it."""
    progress = progress or Progress()
    experiment = choose_experiment(name, agent, tasks, seeds, isolate)
    bench = packages.ensure_bench(experiment) if experiment.bench else None
    plan = make_plan(experiment, bench, slots, gpus)
    place = None if output is None else Path(output)
    with contextlib.closing(open_folder(_manifest(plan), place, resume or rerun_errors)) as folder:
        episodes = still_to_play(plan.settings, folder.summaries, rerun_errors)
        kept = len(plan.settings.tasks) * len(plan.settings.seeds) - len(episodes)
        progress.say(f"{folder.path}: {len(episodes)} episode(s) to play, {kept} finished")
        try:
            _play(plan, folder, episodes, progress)
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            raise Incomplete(
                f"the run in {folder.path} stopped: {where}{error.strerror or error}. "
                f"{_way_on(folder)}"
            ) from error
        except KeyboardInterrupt:
            progress.say(f"Interrupted. {_way_on(folder)}")
            raise
        return report_results(Results(folder.path, folder.manifest, folder.summaries))


def still_to_play(
    settings: Settings, finished: Mapping[Episode, Summary], rerun_errors: bool
) -> list[Episode]:
    return [
        episode
        for episode in settings.episodes()
        if episode not in finished or (rerun_errors and finished[episode].status in ERRORS)
    ]


def _play(plan: Plan, folder: RunFolder, episodes: Sequence[Episode], progress: Progress) -> None:
    try:
        if episodes:
            # Imported here, as a run with nothing left to play needs no gRPC.
            from harness_rpc.runner.execution import execute

            execute(plan, folder, episodes, progress)
    except ConfigError:
        folder.discard_if_unplayed()
        raise
    finally:
        if wrong := folder.mend():
            progress.say(
                f"Put right {len(wrong)} summary.json that were missing, altered or made up, "
                f"first that of {wrong[0]}."
            )


def _way_on(folder: RunFolder) -> str:
    return f"{len(folder.summaries)} finished episode(s) are kept; add --resume to go on."


def _manifest(plan: Plan) -> Manifest:
    return Manifest(
        id=os.urandom(16).hex(),
        name=plan.experiment.name,
        experiment=msgspec.to_builtins(plan.experiment, enc_hook=str),
        reference_agent=plan.reference_agent,
        settings=plan.settings,
    )
