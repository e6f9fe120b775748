"""The run's side of isolation: whether it holds, what it hides, and where it has gaps."""

import json
import os
from collections.abc import Iterator
from glob import glob
from pathlib import Path

from harness_rpc import packages
from harness_rpc.errors import ConfigError
from harness_rpc.isolation import sandbox
from harness_rpc.isolation.policy import HIDDEN_VARIABLE, credentials, private_paths, repositories
from harness_rpc.packages.importing import is_reference
from harness_rpc.packages.store import dependencies, receipt_of
from harness_rpc.runner.agents.mounts import HiddenPaths
from harness_rpc.runner.planning.agent_forms import model_of
from harness_rpc.runner.planning.plan import RunPlan
from harness_rpc.runner.results.layout import MANIFEST

TOKEN_VARIABLES = ("HARNESS_WORKER_TOKEN", "HARNESS_HTTP_TOKEN")
DISPLAY_VARIABLES = (
    "AT_SPI_BUS_ADDRESS",
    "DBUS_SESSION_BUS_ADDRESS",
    "DISPLAY",
    "WAYLAND_DISPLAY",
    "XAUTHORITY",
    "XDG_RUNTIME_DIR",
)
# Each hidden folder is a mount, which every episode pays for.
_MAX_HIDDEN_RUNS = 32


def why_not_isolated(plan: RunPlan) -> str | None:
    return sandbox.problem() if plan.experiment.isolation.enabled else "it was turned off"


def gaps(plan: RunPlan) -> Iterator[str]:
    """A sentence for each way in which this run trusts its agent."""
    if problem := why_not_isolated(plan):
        yield f"The agent is not isolated, so it can read the grader and the results: {problem}."
        return
    workers = tuple(f"{module}." for module in _worker_modules(plan))
    if not plan.reference_agent and any(f"{m}.".startswith(workers) for m in plan.agent.modules):
        yield "The agent shares its module with the worker, so it can read the grader."
    if writable := plan.experiment.isolation.writable:
        yield f"An episode's agent can leave files for the next in {', '.join(writable)}."
    if plan.settings.endpoint and not any(map(os.environ.get, TOKEN_VARIABLES)):
        yield "The endpoint has no token, so the agent can reset it and read its score."


def secrets(plan: RunPlan, run: Path) -> HiddenPaths | None:
    """None where the agent is not isolated."""
    return None if why_not_isolated(plan) else secrets_of(plan, run)


def secrets_of(plan: RunPlan, run: Path) -> HiddenPaths:
    folders = []
    if plan.bench:
        folders = [plan.bench.folder, *(each.folder for each in dependencies(plan.bench.package))]
    # A model is given no file, and its provider's client may need one of these.
    needed = {path.resolve() for path in credentials() if model_of(plan.settings.agent)}
    hidden = [
        run := run.resolve(),
        *_runs_in(run.parent, run),
        *_runs_in(Path("runs").resolve(), run),
        *_origins(folders),
        packages.harness_home(),
        plan.experiment.file,
        *plan.defined.files,
        *repositories(plan.defined.files),
        *(path for path in private_paths() if path not in needed),
    ]
    return HiddenPaths(
        packages=list(map(str, folders)),
        modules=_worker_modules(plan),
        own_bench=plan.reference_agent,
        hidden=[*map(os.path.abspath, filter(None, hidden)), *given_paths(plan, "hidden")],
        readable=given_paths(plan, "readable"),
        writable=given_paths(plan, "writable"),
    )


def worker_variables(plan: RunPlan, run: Path) -> dict[str, str]:
    """For a worker that runs programs at the agent's word, which must see no more than it."""
    found = secrets(plan, run)
    hidden = [*found.hidden, *found.packages] if found else [str(run.resolve())]
    return {HIDDEN_VARIABLE: json.dumps(hidden)}


def _worker_modules(plan: RunPlan) -> list[str]:
    references = (plan.bench.factory, plan.bench.hooks) if plan.bench else ()
    sources = filter(is_reference, plan.bench.task_sources if plan.bench else ())
    return [each.partition(":")[0] for each in (*references, *sources) if each]


def given_paths(plan: RunPlan, key: str) -> list[str]:
    """The paths of the experiment's `[isolation]`, which start from its package."""
    experiment = plan.experiment
    base = experiment.folder or (experiment.file.parent if experiment.file else Path.cwd())
    paths = [base / os.path.expanduser(text) for text in getattr(experiment.isolation, key)]  # noqa: PTH111
    for path in paths:
        if not os.path.exists(path):  # noqa: PTH110
            raise ConfigError(f"{experiment.source}: isolation.{key} has {path}, which is missing")
    return list(map(str, paths))


def _runs_in(folder: Path, own: Path) -> list[Path]:
    """A folder that holds only runs is hidden whole, so that runs which start later are too."""

    def find(pattern: str) -> set[Path]:
        names = glob(pattern, root_dir=folder, include_hidden=True)  # noqa: PTH207 (never raises)
        return {folder / name for name in names}

    runs = {file.parent for file in find(f"*/{MANIFEST}") | find(f"*/*/{MANIFEST}")}
    only_runs = find("*") <= runs | {own}
    return [folder] if only_runs or len(runs) > _MAX_HIDDEN_RUNS else sorted(runs)


def _origins(folders: list[Path]) -> Iterator[str]:
    """The folders, archives and repositories on this machine that packages were installed from."""
    for receipt in filter(None, map(receipt_of, folders)):
        yield receipt.place.partition("#")[0].removeprefix("git+").removeprefix("file://")
