"""`harness world`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from harness_rpc import runner, worlds
from harness_rpc.errors import ConfigError
from harness_rpc.runner.reports.formats import align

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    help="Worlds: workflows that hand a job to a whole agent, and judge the result.",
)

Name = Annotated[str, typer.Argument(metavar="NAME", help="A world's name, or MODULE:CLASS.")]


@app.command("list")
def list_worlds() -> None:
    """List the worlds that can be used by name."""
    found = worlds.get_registered_worlds()
    rows = [[name, " ".join(world.description.split())] for name, world in found.items()]
    print(*align([["WORLD", "DESCRIPTION"], *rows], left=2), sep="\n")


@app.command()
def schema(name: Name) -> None:
    """Print the JSON Schema of a world's config."""
    print(json.dumps(worlds.get_world(name).get_schema(), indent=2))


@app.command()
def run(
    name: Name,
    config: Annotated[Path, typer.Option(metavar="FILE", help="The config, as TOML or JSON.")],
    agent: Annotated[
        str | None, typer.Option(metavar="FILE|idle", help="Replaces the config's agents.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option(metavar="DIR", help="By default, a new folder in runs/.")
    ] = None,
    max_steps: Annotated[int | None, typer.Option(metavar="N", min=1)] = None,
    max_seconds: Annotated[float | None, typer.Option(metavar="S")] = None,
) -> None:
    """Run a world once, show its log, and score it."""
    from harness_rpc.cli.run import show_run
    from harness_rpc.packages import Budget, Experiment
    from harness_rpc.worlds.slot import StreamedProgress

    if max_seconds is not None and not 0 < max_seconds <= 1e9:
        raise ConfigError(f"--max-seconds is {max_seconds:g}; give a time above 0")
    budget = Budget(max_wall_seconds=max_seconds, max_steps=max_steps)
    experiment = Experiment(name=config.stem, world=name, configs=(str(config),), budget=budget)
    show_run(
        lambda: runner.run(experiment, agent=agent, output=output, progress=StreamedProgress())
    )
