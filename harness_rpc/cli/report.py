"""`harness report`."""

from pathlib import Path
from typing import Annotated

import typer

from harness_rpc import runner

app = typer.Typer(add_completion=False)


@app.command()
def report(
    runs: Annotated[
        list[Path],
        typer.Argument(
            metavar="RUN...", help="Runs' folders. The first is compared with the rest."
        ),
    ],
    format: Annotated[str, typer.Option(metavar="table|json|csv|markdown")] = "table",
) -> None:
    """Show the scores of runs, finished or not."""
    print(runner.render(runner.report(*runs), format), end="")
