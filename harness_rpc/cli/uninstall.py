"""`harness uninstall`."""

from collections.abc import Sequence

import click

from harness_rpc import packages


@click.command()
@click.argument("names", nargs=-1, required=True, metavar="NAME...", help="Installed packages.")
def command(names: Sequence[str]) -> None:
    """Remove installed packages. A linked folder stays as it is."""
    packages.uninstall(names)
    print(f"Uninstalled {', '.join(names)}")
