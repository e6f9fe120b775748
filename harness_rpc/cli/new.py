"""`harness new`."""

from typing import Annotated

import typer

from harness_rpc.packages.scaffold import new_package

app = typer.Typer(add_completion=False)


@app.command()
def new(
    name: Annotated[str, typer.Argument(help="The package's name, and its new folder's.")],
    kind: Annotated[str, typer.Option(help="game, desktop, browser or robot.")] = "game",
) -> None:
    """Write ./NAME, a small package that runs at once."""
    folder = new_package(name, kind)
    for file in sorted(path for path in folder.rglob("*") if path.is_file()):
        print(f"  {file}")
    print(f"\nTry it:\n  cd {folder}\n  harness run {name}\n  harness check {name}")
