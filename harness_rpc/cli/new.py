"""`harness new`."""

import click

from harness_rpc.kinds import DEFAULT_KIND, KINDS
from harness_rpc.packages.scaffold import new_package


@click.command()
@click.argument("name", help="The package's name, and its new folder's.")
@click.option("--kind", default=DEFAULT_KIND.name, help=f"One of: {', '.join(KINDS)}.")
def command(name: str, kind: str) -> None:
    """Write ./NAME, a small package that runs at once."""
    folder = new_package(name, kind)
    for file in sorted(path for path in folder.rglob("*") if path.is_file()):
        print(f"  {file}")
    print(f"\nTry it:\n  cd {folder}\n  harness run {name}\n  harness check {name}")
