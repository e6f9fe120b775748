"""The command that starts a worker's process, for a bench or for a bare factory."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from harness_rpc import packages
from harness_rpc.errors import ConfigError
from harness_rpc.wire import json_codec

if TYPE_CHECKING:
    from harness_rpc.packages import Bench, Experiment


class WorkerCommand(NamedTuple):
    """How to start a worker's process."""

    argv: list[str]
    variables: dict[str, str]
    settings: bytes  # one line; it holds the token, so it goes in neither of the above


def bench_or_experiment(name: str | Path) -> "tuple[Bench, Experiment | None]":
    """The bench of a name or a file, or else the experiment of it with its bench."""
    try:
        return packages.find_bench(name), None
    except packages.NotFound as no_bench:
        try:
            experiment = packages.find_experiment(name)
        except packages.NotFound:
            raise no_bench from None
    except ConfigError:
        if not Path(name).is_file() or Path(name).name == "bench.toml":
            raise
        experiment = packages.find_experiment(name)
    if not experiment.bench or experiment.endpoint:
        raise ConfigError(f"{experiment.source} starts no worker: it names a world or an endpoint")
    return packages.find_bench(experiment.bench, experiment.folder), experiment


def prepare_start(
    bench: "str | Bench | None",
    factory: str | None,
    options: Mapping[str, Any],
    embodiment: str | Path | None,
    **settings: Any,
) -> WorkerCommand:
    """Builds the bench's environment if need be. `settings` are the server's other ones."""
    if (bench is None) == (factory is None):
        raise ConfigError('name either a bench or a factory ("module:callable")')
    embodiment_file = packages.find_embodiment(embodiment) if embodiment else None
    python, variables, folder = sys.executable, dict[str, str](), Path.cwd()
    if bench is not None:
        if isinstance(bench, str | os.PathLike):
            bench = packages.find_bench(bench)
        bench.check_options(options, "options")
        python, variables = packages.prepare_environment(bench)
        factory, folder = bench.factory, bench.folder
        embodiment_file = embodiment_file or bench.embodiment_file
    settings.update(factory=factory, folder=folder, options=options, embodiment=embodiment_file)
    if python == sys.executable:  # what this program can import, its worker can too
        settings["path"] = [entry for entry in sys.path if entry]
    try:
        line = json_codec.dumps(settings)
    except (TypeError, ValueError) as error:
        raise ConfigError(f"the options can't be sent to the worker: {error}") from None
    variables = {**os.environ, **variables}
    variables.pop("HARNESS_WORKER_TOKEN", None)
    # Without -P, a checkout in the current folder would hide the installed, built package.
    return WorkerCommand(
        [python, "-P", "-m", "harness_rpc.server"], variables, f"{line}\n".encode()
    )
