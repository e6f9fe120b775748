"""`harness install`."""

from typing import Annotated

import typer

from harness_rpc import packages

app = typer.Typer(add_completion=False)


@app.command()
def install(
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="SOURCE",
            help="A folder, a git URL (URL@REF), an archive, or a name in HARNESS_REGISTRY.",
        ),
    ],
    link: Annotated[
        bool, typer.Option("--link", help="Use the folder where it lies, so edits show at once.")
    ] = False,
) -> None:
    """Install packages and those that they depend on."""
    for package in packages.install(sources, link=link):
        print(f"Installed {package.name} {package.version} in {package.folder}")
