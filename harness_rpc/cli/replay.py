"""`harness replay`."""

from pathlib import Path
from typing import Annotated

import typer

from harness_rpc import replay as replaying
from harness_rpc.errors import ConfigError
from harness_rpc.kinds import KINDS
from harness_rpc.records import Record, open_record
from harness_rpc.records.reader import record_file
from harness_rpc.replay.comparing import check_replayable
from harness_rpc.toml_files import load_toml

app = typer.Typer(add_completion=False)


@app.command()
def replay(
    episode: Annotated[Path, typer.Argument(help="An episode's folder, or its record.")],
    bench: Annotated[str | None, typer.Option(help="By default, the run's.")] = None,
    factory: Annotated[
        str | None, typer.Option(metavar="MOD:FN", help="A worker's factory, in place of a bench.")
    ] = None,
    options: Annotated[
        Path | None, typer.Option(metavar="FILE.toml", help="In place of the run's worker options.")
    ] = None,
    embodiment: Annotated[str | None, typer.Option(help="An embodiment's name or file.")] = None,
    ignore: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH", help="Don't compare this, such as frames or state.url."),
    ] = None,
    video: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the record as .mp4 or .gif.")
    ] = None,
    camera: Annotated[str | None, typer.Option(help="The video's. By default, the first.")] = None,
    speed: Annotated[float, typer.Option(help="The video's.")] = 1,
    check: Annotated[bool, typer.Option(help="--no-check starts no worker.")] = True,
) -> None:
    """Send a record's commands to a new worker. Exits with 1 if anything comes out differently."""
    if (episode / "world.log").exists():
        raise ConfigError(f"{episode} is a world's, with no commands to replay; see `harness view`")
    if not record_file(episode).exists():
        raise ConfigError(f"{episode} holds no record; give a folder such as RUN/TASK/seed-0")
    if not (check or video):
        raise ConfigError("--no-check leaves nothing to do; add --video FILE")
    with open_record(episode) as record:
        if video:
            replaying.write_video(record, video, camera=camera, speed=speed)
            print(f"Wrote {video}", flush=True)
        if not check:
            return
        check_replayable(record, ignored := ignore or [])
        given = load_toml(options, dict) if options else None
        with replaying.launch_for(
            record, bench, factory=factory, options=given, embodiment=embodiment
        ) as worker:
            difference = replaying.replay(record, worker, ignored)
        print(f"{difference}{_excuse(record)}" if difference else _same(record, ignored))
    raise typer.Exit(1 if difference else 0)


def _same(record: Record, ignored: list[str]) -> str:
    parts = {"state": True, "frames": record.has_images, "outcome": record.outcome is not None}
    compared = ", ".join(name for name, held in parts.items() if held and name not in ignored)
    notes = [f"The record has no {name}." for name, held in parts.items() if not held]
    notes += [f"Ignored: {', '.join(ignored)}."] * bool(ignored)
    return " ".join(
        [f"Exact: {len(record.steps):,} step(s), with the same {compared or 'verdicts'}.", *notes]
    )


def _excuse(record: Record) -> str:
    if "max_hz" in record.profile or KINDS[record.profile["kind"]].live:
        return "\nThis world moves by itself, so timing alone may be the cause. See --ignore."
    return ""
