"""`harness watch`."""

import click

from harness_rpc import viewer
from harness_rpc.cli.view import PORT, show


@click.command()
@click.argument(
    "source",
    metavar="BENCH|ADDRESS",
    help="A bench or experiment to start, or a worker's HOST:PORT.",
)
@click.option("--agent", help="By default, the reference agent.")
@click.option("--task", help="By default, the first.")
@click.option("--seed", type=int, help="By default, the first.")
@click.option("--play", is_flag=True, help="Play yourself, with keyboard and mouse.")
@click.option("--fps", type=float, help="Images a second, whatever they cost the worker.")
@click.option("--no-isolation", is_flag=True, help="Let the agent reach all that you can.")
@PORT
def command(
    source: str,
    agent: str | None,
    task: str | None,
    seed: int | None,
    play: bool,
    fps: float | None,
    no_isolation: bool,
    port: int,
) -> None:
    """Show a worker live in a local page.

    A worker at an address is only read, with HARNESS_WORKER_TOKEN, unless you add --play.
    """
    show(
        viewer.watch(
            source,
            agent=agent,
            task=task,
            seed=seed,
            play=play,
            fps=fps,
            isolate=not no_isolation,
            port=port,
        )
    )
