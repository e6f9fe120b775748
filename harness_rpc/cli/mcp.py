"""`harness mcp`."""

import os
import re
import signal
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Literal

import click
from msgspec.structs import replace

from harness_rpc import client, packages
from harness_rpc.client.env import TOKEN_VARIABLE
from harness_rpc.errors import ConfigError
from harness_rpc.runner.planning.plan import Plan, choose_experiment, make_plan
from harness_rpc.runner.playing.workers import connect_endpoint
from harness_rpc.runner.results.layout import task_folders
from harness_rpc.runner.results.summary import EpisodeId
from harness_rpc.skills.notes import offer_notes
from harness_rpc.skills.toolbox import MAX_SIDE, Toolbox
from harness_rpc.toml_files import load_toml


@click.command()
@click.argument(
    "target",
    required=False,
    metavar="[BENCH|ADDRESS]",
    help="A bench, an experiment or a worker's address. Leave it out within `harness run`.",
)
@click.option("--task", help="Default: the bench's first.")
@click.option("--seed", type=int, default=0)
@click.option("--output", type=Path, metavar="DIR", help="For the result. Default: runs/mcp-NAME.")
@click.option("--options", type=Path, metavar="FILE.toml", help="The factory's arguments.")
@click.option(
    "--package",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Offers its skills/. Default: the bench's.",
)
@click.option(
    "--max-side", type=click.IntRange(min=16, max=16384), default=MAX_SIDE, help="Of an image."
)
@click.option(
    "--format", type=click.Choice(["png", "jpeg"]), help="Default: PNG for screens, else JPEG."
)
def command(
    target: str | None,
    task: str | None,
    seed: int,
    output: Path | None,
    options: Path | None,
    package: Path | None,
    max_side: int,
    format: Literal["png", "jpeg"] | None,
) -> None:
    """Offer one episode to an MCP client, on standard input and output.

    No tool resets or shows the score. It is written to a folder when the episode ends.
    """
    attached = TOKEN_VARIABLE in os.environ and not (task or seed or output or options)
    if target is None and not attached:
        raise ConfigError("name a bench or an address, as in: harness mcp fakegame")
    # The SDK guards standard output only while it serves. A package may print before and after.
    replies = os.fdopen(os.dup(1), "w", encoding="utf-8", newline="\n")
    os.dup2(2, 1)
    equip = partial(Toolbox, package=package, max_side=max_side, format=format)
    if target is None:
        from harness_rpc.adapters.mcp import serve_stdio

        toolbox = equip(client.attach())
        offer_notes(toolbox, os.environ)
        serve_stdio(toolbox, replies)
        return
    plan = _plan(target, task, options)
    episode, bench = EpisodeId(plan.settings.tasks[0], seed), plan.bench
    with _start_worker(plan, episode) as worker:
        from harness_rpc.adapters.mcp import serve_stdio
        from harness_rpc.adapters.mcp.session import ScoredSession

        named = plan.experiment.name if bench else worker.profile()["name"]
        [name] = task_folders([f"mcp-{named}"]).values()
        session = ScoredSession(
            worker,
            episode,
            output or Path("runs", name),
            partial(equip, package=package or (bench.folder if bench else None)),
            plan.defined.tasks.get(episode.task),
            plan.experiment.budget.max_steps,
        )
        _at_termination(session.close)
        try:
            serve_stdio(session, replies)
        finally:
            session.close()


def _plan(target: str, task: str | None, options: Path | None) -> Plan:
    """The tasks and the worker's options, as a run would choose them."""
    is_address = re.fullmatch(r"(?is)[^/]*:\d+(#.*)?|\w+://.*|\{.*", target)
    chosen = packages.Experiment(name=target, endpoint=target) if is_address else target
    experiment = choose_experiment(chosen, "idle", [task] if task else ())
    if experiment.world:
        raise ConfigError(f"{experiment.source} runs a world, which has no tools")
    if options:
        experiment = replace(experiment, worker=experiment.worker | load_toml(options, dict))
    plan = make_plan(experiment, packages.ensure_bench(experiment) if experiment.bench else None)
    if task and len(tasks := plan.settings.tasks) > 1:
        raise ConfigError(f"{task} is {len(tasks)} tasks; name one, such as {tasks[0]}")
    return plan


def _start_worker(plan: Plan, episode: EpisodeId) -> client.Worker:
    """The SDK loads meanwhile, as that takes about as long."""
    with ThreadPoolExecutor() as meanwhile:
        meanwhile.submit(import_module, "mcp")
        if plan.endpoints:
            return connect_endpoint(plan.endpoints[0])
        return client.launch(plan.bench, options=plan.worker_options(episode.task, 0))


def _at_termination(score: Callable[[], None]) -> None:
    """The thread that reads standard input can't be stopped, so this leaves without it."""

    def leave(number: int) -> None:
        try:
            score()
        finally:
            os._exit(128 + number)

    for each in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(each, lambda number, _: threading.Thread(target=leave, args=[number]).start())
