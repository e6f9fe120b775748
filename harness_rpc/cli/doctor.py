"""`harness doctor`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from harness_rpc.errors import ConfigError
from harness_rpc.isolation import sandbox
from harness_rpc.kinds import KINDS
from harness_rpc.packages import needs
from harness_rpc.packages.bench import load_bench
from harness_rpc.packages.lookup import LAYOUT, names_in, search_folders
from harness_rpc.packages.package import Package
from harness_rpc.runner.reports.formats import printable

_TOPICS = (*KINDS, "any", "isolation")


@click.command()
@click.argument(
    "topics", type=click.Choice(_TOPICS, case_sensitive=False), nargs=-1, help="Only these."
)
def command(topics: Sequence[str]) -> None:
    """Say what this machine lacks for each kind, and what installs it. If anything, exit with 1."""
    findings = [*_benches(), ("isolation", "bubblewrap", _isolation())]
    lacking = False
    for topic in topics or _TOPICS:
        print(topic)
        for _, name, problems in (each for each in findings if each[0] in (topic, None)):
            lines = [f"{name:<12} {problems[0] if problems else 'ready'}"]
            lines += [f"{'':<12}   {remedy}" for remedy in problems[1:]]
            for line in lines:
                print(f"  {printable(line)}")
            lacking |= bool(problems)
    raise SystemExit(int(lacking))


def _benches() -> Iterator[tuple[str | None, str, list[str]]]:
    """The kind, the name and the problems of each bench. Those of a broken one have no kind."""
    for folder in dict.fromkeys(map(Path.resolve, search_folders())):
        for name in names_in(folder, "bench"):
            try:
                bench = load_bench(folder / LAYOUT["bench"].format(name))
                yield bench.kind, name, _problems(bench.package)
            except ConfigError as error:
                yield None, name, [f"is broken: {error}"]


def _problems(package: Package | None) -> list[str]:
    declared = package.needs if package else ()
    lacking = [need for need in declared if not needs.is_met(need)]
    names = ", ".join(need.name for need in lacking)
    return [f"lacks {names}", *needs.install_commands(lacking)] if lacking else []


def _isolation() -> list[str]:
    return [problem] if (problem := sandbox.problem()) else []
