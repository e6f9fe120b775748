"""`harness uninstall`."""

from typing import Annotated

import typer

from harness_rpc import packages

app = typer.Typer(add_completion=False)


@app.command()
def uninstall(
    names: Annotated[list[str], typer.Argument(metavar="NAME", help="Installed packages.")],
) -> None:
    """Remove installed packages. A linked folder stays as it is."""
    packages.uninstall(names)
    print(f"Uninstalled {', '.join(names)}")
