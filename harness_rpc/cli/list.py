"""`harness list`."""

import json

import click

from harness_rpc.packages.catalog import Listing, list_items
from harness_rpc.runner.reports.formats import align

_HEADINGS = {
    "packages": ("package", "version", "from", "summary"),
    "benches": ("bench", "kind", "package", "summary"),
    "experiments": ("experiment", "bench", "package", "description"),
    "embodiments": ("embodiment", "", "package", ""),
    "worlds": ("world", "", "package", ""),
}


@click.command()
@click.argument(
    "section", type=click.Choice(_HEADINGS), required=False, help="List only this section."
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(section: str | None, as_json: bool) -> None:
    """List the packages, benches, experiments, embodiments and worlds that have a name."""
    headings = [_HEADINGS[section]] if section else list(_HEADINGS.values())
    listings = [each for each in list_items() if any(each.item == row[0] for row in headings)]
    if as_json:
        print(json.dumps([each._asdict() for each in listings], indent=2))
        return
    for heading in headings:
        rows = [_row(each) for each in listings if each.item == heading[0]]
        if rows:
            print(*align([list(map(str.upper, heading)), *rows], left=4), sep="\n", end="\n\n")


def _row(listing: Listing) -> list[str]:
    note = f"broken: {listing.error}" if listing.error else listing.summary
    return [listing.name, listing.detail, listing.origin, " ".join(note.split())]
