"""`harness watch`."""

from typing import Annotated

import typer

from harness_rpc import viewer
from harness_rpc.cli.view import Port, show

app = typer.Typer(add_completion=False)


@app.command()
def watch(
    source: Annotated[
        str,
        typer.Argument(
            metavar="BENCH|ADDRESS", help="A bench or experiment to start, or a worker's HOST:PORT."
        ),
    ],
    agent: Annotated[str | None, typer.Option(help="By default, the reference agent.")] = None,
    task: Annotated[str | None, typer.Option(help="By default, the first.")] = None,
    seed: Annotated[int | None, typer.Option(help="By default, the first.")] = None,
    play: Annotated[
        bool, typer.Option("--play", help="Play yourself, with keyboard and mouse.")
    ] = False,
    fps: Annotated[
        float | None, typer.Option(help="Pictures a second, whatever they cost the worker.")
    ] = None,
    no_isolation: Annotated[
        bool, typer.Option("--no-isolation", help="Let the agent reach all that you can.")
    ] = False,
    port: Port = 0,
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
