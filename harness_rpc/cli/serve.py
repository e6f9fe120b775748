"""`harness serve`."""

import os
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from harness_rpc.packages.starting import prepare_start
from harness_rpc.toml_files import load_toml

app = typer.Typer(add_completion=False)


@app.command()
def serve(
    bench: Annotated[str | None, typer.Argument(help="A bench, in place of --factory.")] = None,
    factory: Annotated[
        str | None, typer.Option(metavar="MOD:FN", help="What makes the worker.")
    ] = None,
    options: Annotated[
        Path | None, typer.Option(metavar="FILE.toml", help="The factory's arguments.")
    ] = None,
    embodiment: Annotated[str | None, typer.Option(help="A name or a file.")] = None,
    host: Annotated[str, typer.Option(help="Any but loopback needs a token.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(help="0 takes a free one.")] = 8765,
    exit_with_stdin: Annotated[
        bool, typer.Option("--exit-with-stdin", help="Stop when standard input closes.")
    ] = False,
) -> None:
    """Serve one worker, and print its address as one line of JSON once it listens.

    The run's token is HARNESS_WORKER_TOKEN. With none, each local caller counts as the run.
    """
    start = prepare_start(
        bench,
        factory,
        load_toml(options, dict) if options else {},
        embodiment,
        host=host,
        port=port,
        token=os.environ.get("HARNESS_WORKER_TOKEN", ""),
        exit_with_stdin=exit_with_stdin,
    )
    # This process becomes the worker: in the bench's own Python, and without the command line's
    # libraries or the token in its environment.
    with tempfile.TemporaryFile() as settings:
        settings.write(start.settings)
        settings.seek(0)
        os.set_inheritable(settings.fileno(), True)
        os.execve(start.argv[0], [*start.argv, str(settings.fileno())], start.variables)
