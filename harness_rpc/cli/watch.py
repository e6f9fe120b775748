"""`harness watch`."""

from typing import Any

import click

from harness_rpc import viewer
from harness_rpc.cli.isolation_options import isolation_options
from harness_rpc.cli.view import PORT, show


@click.command()
@click.argument(
    "source",
    metavar="BENCH|ADDRESS",
    help="A bench or experiment to start, or a worker's HOST:PORT.",
)
@click.option("--agent", help="The agent to watch. Default: the reference agent.")
@click.option("--task", help="The task to start with. Default: the first.")
@click.option("--seed", type=int, help="The seed to start with. Default: the first.")
@click.option("--play", is_flag=True, help="Play yourself, with keyboard and mouse.")
@click.option("--fps", type=float, help="A fixed frame rate, even if it slows the worker.")
@isolation_options
@PORT
def command(source: str, no_isolation: bool, **options: Any) -> None:
    """Show a worker live in a local page.

    A worker at an address is only read, with HARNESS_WORKER_TOKEN, unless you add --play.
    """
    show(viewer.watch(source, isolate=not no_isolation, **options))
