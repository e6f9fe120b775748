"""Starts a worker like the one that made a record. It installs nothing."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harness_rpc import packages
from harness_rpc.client import Worker, launch
from harness_rpc.errors import ConfigError
from harness_rpc.packages.lookup import LAYOUT
from harness_rpc.records import Record
from harness_rpc.runner.results.manifest import Manifest, read_manifest


def launch_for(
    record: Record,
    bench: str | None = None,
    *,
    factory: str | None = None,
    options: Mapping[str, Any] | None = None,
    embodiment: str | None = None,
) -> Worker:
    """Launches a worker to replay a record on.

    Args:
        record: The episode. If it lies in a run's folder, that run gives the defaults.
        bench: A bench's name or file, in place of the run's.
        factory: A "module:callable", in place of a bench.
        options: The worker's options, in place of the run's.
        embodiment: An embodiment's name or file, in place of the bench's.

    Returns:
        The running worker. Close it, or use it in a `with` statement.

    Raises:
        ConfigError: The bench can't be found.
        LaunchError: The worker did not start.
    """
    manifest = manifest_of(record)
    if options is None:
        options = manifest.settings.worker if manifest else {}
    if factory:
        return launch(bench, factory=factory, options=options, embodiment=embodiment)
    found = packages.find_bench(bench) if bench else _bench_of(record, manifest)
    experiment = manifest.experiment if manifest else {}
    folders = [Path.cwd()]
    folders += [Path(experiment["folder"])] if experiment.get("folder") else []
    folders += [Path(experiment["file"]).parent] if experiment.get("file") else []
    options = packages.load_hooks(found).worker_options(record.task, options, 0, (), folders)
    return launch(found, options=options, embodiment=embodiment)


def manifest_of(record: Record) -> Manifest | None:
    """That of the run in whose folder the record lies, if any."""
    folder = record.path.resolve().parent
    return read_manifest(folder.parent.parent) if folder.name.startswith("seed-") else None


def _bench_of(record: Record, manifest: Manifest | None) -> packages.Bench:
    """The run's bench, from the folder that the run used if that remains, or else by name."""
    name = (manifest and manifest.settings.bench) or record.profile["name"]
    if manifest and manifest.starts:
        source = (manifest.starts[-1].code.get("package") or {}).get("source") or ""
        file = Path(source, LAYOUT["bench"].format(name))
        if file.is_file():
            return packages.find_bench(file)
    try:
        return packages.find_bench(name)
    except packages.NotFound:
        raise ConfigError(
            f"{record.path} was made by {name!r}, which is no bench here; "
            "name its worker with --bench or --factory"
        ) from None
