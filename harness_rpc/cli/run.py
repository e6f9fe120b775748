"""`harness run`."""

import re
import signal
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from harness_rpc import runner
from harness_rpc.errors import ConfigError
from harness_rpc.packages import Experiment
from harness_rpc.runner.planning.plan import choose_experiment
from harness_rpc.runner.progress import ShownProgress
from harness_rpc.runner.runs import to_rerun

EPISODE_ERRORS, INCOMPLETE, INTERRUPTED = 3, 4, 130
_RAY_ADDRESS = re.compile(r"auto|local|[^-].*:\d+")

app = typer.Typer(add_completion=False)


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Typer has no option whose value may be left out, as that of --ray may."""
        words = [
            "--ray=" if word == "--ray" and not _RAY_ADDRESS.fullmatch(following) else word
            for word, following in zip(args, [*args[1:], ""], strict=False)
        ]
        return super().parse_args(ctx, words)


@app.command(cls=_Command)
def run(
    what: Annotated[
        list[str] | None,
        typer.Argument(metavar="NAME", help="An experiment or a bench, or `experiment FILE.toml`."),
    ] = None,
    agent: Annotated[
        str | None,
        typer.Option(
            metavar="A",
            help="MOD:FN, model:PROVIDER:NAME, a script, a command or idle. "
            "By default, the bench's reference agent.",
        ),
    ] = None,
    tasks: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="Tasks or groups, with commas.")
    ] = None,
    seeds: Annotated[list[str] | None, typer.Option(metavar="0-4,7", help="Seeds.")] = None,
    endpoint: Annotated[
        list[str] | None,
        typer.Option(metavar="ADDRESS", help="A worker that already runs. Repeat it for more."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option(metavar="DIR", help="By default, a new folder in runs/.")
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Play the episodes that have no result yet.")
    ] = False,
    rerun_errors: Annotated[
        bool, typer.Option("--rerun-errors", help="Resume, and replay worker and provider errors.")
    ] = False,
    rerun_agent_errors: Annotated[
        bool, typer.Option("--rerun-agent-errors", help="Resume, and replay the agent's crashes.")
    ] = False,
    slots: Annotated[int | None, typer.Option(metavar="N", help="Episodes side by side.")] = None,
    gpus: Annotated[
        str | None, typer.Option(metavar="0,1", help="Devices to deal out to the slots.")
    ] = None,
    ray: Annotated[
        str | None,
        typer.Option(metavar="[ADDRESS]", help="Play on a Ray cluster, by default Ray's choice."),
    ] = None,
    no_isolation: Annotated[
        bool, typer.Option("--no-isolation", help="Let the agent reach all that you can.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would be played and installed.")
    ] = False,
) -> None:
    """Play an experiment or a bench, and score it."""
    name = Experiment(name="endpoint") if endpoint and not what else _name(what or [])
    numbers, devices = ",".join(seeds) if seeds else None, _gpus(gpus)
    experiment = choose_experiment(
        name, agent, _tasks(tasks or []), numbers, not no_isolation, endpoint or ()
    )
    if dry_run:
        from harness_rpc.runner.dry_run import dry_run as describe

        rerun = to_rerun(rerun_errors, rerun_agent_errors)
        print(describe(experiment, output, resume, rerun, slots, devices), end="")
        return
    show_run(
        lambda: runner.run(
            experiment,
            output=output,
            resume=resume,
            rerun_errors=rerun_errors,
            rerun_agent_errors=rerun_agent_errors,
            slots=slots,
            gpus=devices,
            ray=False if ray is None else ray or True,
            progress=ShownProgress(),
        )
    )


def show_run(play: Callable[[], "runner.Report"]) -> None:
    """Plays a run, prints its report, and exits with the status that tells how it went."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        report = play()
    except runner.Incomplete as error:
        typer.echo(f"harness: {error}", err=True)
        raise typer.Exit(INCOMPLETE) from None
    except KeyboardInterrupt:
        raise typer.Exit(INTERRUPTED) from None
    print(runner.render(report), end="")
    total = report.runs[0].total
    if total.agent_errors or total.errors:
        raise typer.Exit(EPISODE_ERRORS)


def _name(words: list[str]) -> str | Path:
    match words:
        case ["experiment", file]:
            return Path(file) if Path(file).is_file() else file
        case [name] if name != "experiment":
            return name
    raise ConfigError("give one experiment or bench: harness run NAME, or run experiment FILE.toml")


def _tasks(lists: list[str]) -> list[str]:
    tasks = [task.strip() for each in lists for task in each.split(",") if task.strip()]
    if lists and not tasks:
        raise ConfigError("--tasks is empty; leave it out for the defaults")
    return tasks


def _gpus(text: str | None) -> list[int]:
    parts = [] if text is None else [part.strip() for part in text.split(",")]
    if not all(part.isdecimal() and len(part) < 5 for part in parts):
        raise ConfigError(f"--gpus is {text!r}; give device numbers, as in 0,1")
    return list(map(int, parts))
