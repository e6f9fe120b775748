"""`harness install`."""

from collections.abc import Sequence

import click

from harness_rpc import packages


@click.command()
@click.argument(
    "sources",
    nargs=-1,
    required=True,
    metavar="SOURCE...",
    help="A folder, a git URL (URL@REF), an archive, or a name in HARNESS_REGISTRY.",
)
@click.option("--link", is_flag=True, help="Use the folder where it lies, so edits show at once.")
def command(sources: Sequence[str], link: bool) -> None:
    """Install packages and those that they depend on."""
    for package in packages.install(sources, link=link):
        print(f"Installed {package.name} {package.version} in {package.folder}")
