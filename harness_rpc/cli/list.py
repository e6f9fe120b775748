"""`harness list`."""

import json
from enum import StrEnum
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from harness_rpc.packages import list_items

app = typer.Typer(add_completion=False)


class Section(StrEnum):
    packages = "packages"
    benches = "benches"
    experiments = "experiments"
    embodiments = "embodiments"


_HEADINGS = {
    Section.packages: ("package", "version", "from", "summary"),
    Section.benches: ("bench", "kind", "package", "summary"),
    Section.experiments: ("experiment", "bench", "package", "description"),
    Section.embodiments: ("embodiment", "", "package", ""),
}


@app.command("list")
def list_command(
    section: Annotated[Section | None, typer.Argument(help="Only these.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """List the packages, benches, experiments and embodiments that can be used by name."""
    headings = [_HEADINGS[section]] if section else list(_HEADINGS.values())
    listings = [each for each in list_items() if any(each.item == row[0] for row in headings)]
    if as_json:
        print(json.dumps([each._asdict() for each in listings], indent=2))
        return
    console = Console()
    if not console.is_terminal:
        console.width = 1000  # one item a line, for grep
    for heading in headings:
        columns = (Column(name.upper(), overflow="fold") for name in heading)
        table = Table(*columns, box=None, pad_edge=False)
        for each in listings:
            if each.item == heading[0]:
                note = f"broken: {each.error}" if each.error else each.summary
                table.add_row(*map(_plain, (each.name, each.detail, each.origin, note)))
        if table.rows:
            for line in console.render_lines(table, pad=False):
                print("".join(segment.text for segment in line).rstrip())
            print()


def _plain(text: str) -> Text:
    """A package's words are neither markup nor terminal codes."""
    return Text(" ".join("".join(c if c.isprintable() else " " for c in text).split()))
