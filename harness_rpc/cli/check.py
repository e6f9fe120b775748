"""`harness check`."""

from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from harness_rpc import compliance
from harness_rpc.toml_files import load_toml

app = typer.Typer(add_completion=False)

_STYLES = {"passed": "green", "failed": "bold red", "not checked": "yellow"}


@app.command()
def check(
    bench: Annotated[str | None, typer.Argument(help="A bench or an experiment.")] = None,
    factory: Annotated[
        str | None, typer.Option(metavar="MOD:FN", help="A worker's factory, in place of a bench.")
    ] = None,
    options: Annotated[
        Path | None, typer.Option(metavar="FILE.toml", help="The factory's options.")
    ] = None,
    embodiment: Annotated[str | None, typer.Option(help="An embodiment's name or file.")] = None,
    agent: Annotated[
        str | None, typer.Option(metavar="MOD:FN", help="An agent that must win.")
    ] = None,
    task: Annotated[str | None, typer.Option(help="By default, the bench's first.")] = None,
    seeds: Annotated[str, typer.Option(help="The seeds that agents play.")] = "0-2",
    steps: Annotated[int, typer.Option(help="How many steps of two episodes to compare.")] = 40,
    timeout: Annotated[float, typer.Option(help="The seconds that each check may take.")] = 300,
) -> None:
    """Find what is wrong with a worker. Exits with 1 if a check fails."""
    console = Console()
    if not console.is_terminal:
        console.width = 1000  # one finding a line, for grep

    def show(finding: compliance.Finding) -> None:
        row = Table.grid(Column(width=13), Column(width=17), Column(overflow="fold"))
        verdict = Text(finding.verdict, _STYLES[finding.verdict])
        row.add_row(verdict, finding.check, Text(finding.message))
        for line in console.render_lines(row, pad=False):
            text = Text.assemble(*((part.text, part.style or "") for part in line))
            text.rstrip()
            console.print(text)

    report = compliance.check(
        bench,
        factory=factory,
        options=load_toml(options, dict) if options else None,
        embodiment=embodiment,
        agent=agent,
        task=task,
        seeds=seeds,
        steps=steps,
        timeout=timeout,
        on_finding=show,
    )
    console.print(Text(f"\n{report.tally}", "bold"))
    raise typer.Exit(0 if report else 1)
