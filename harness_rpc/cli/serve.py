"""`harness serve`."""

import os
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from harness_rpc.errors import ConfigError
from harness_rpc.packages.starting import bench_or_experiment, prepare_start
from harness_rpc.server.binding import choose_host
from harness_rpc.toml_files import load_toml
from harness_rpc.wire.target import is_loopback

app = typer.Typer(add_completion=False)


@app.command()
def serve(
    bench: Annotated[str | None, typer.Argument(help="A bench or an experiment.")] = None,
    factory: Annotated[
        str | None, typer.Option(metavar="MOD:FN", help="What makes the worker.")
    ] = None,
    options: Annotated[
        Path | None, typer.Option(metavar="FILE.toml", help="The factory's arguments.")
    ] = None,
    embodiment: Annotated[str | None, typer.Option(help="A name or a file.")] = None,
    host: Annotated[str, typer.Option(help="Off loopback: a token, and TLS.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(help="0 takes a free one.")] = 8765,
    http: Annotated[
        bool, typer.Option("--http", help="Answer JSON over HTTP in place of gRPC.")
    ] = False,
    tls: Annotated[
        bool, typer.Option("--tls", help="Speak TLS on loopback too. Elsewhere it is the default.")
    ] = False,
    tls_cert: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your own certificate chain, in PEM.")
    ] = None,
    tls_key: Annotated[Path | None, typer.Option(metavar="FILE", help="Its private key.")] = None,
    plaintext: Annotated[
        bool, typer.Option("--plaintext", help="No TLS: for a mesh or a tunnel that encrypts.")
    ] = False,
    exit_with_stdin: Annotated[
        bool, typer.Option("--exit-with-stdin", help="Stop when standard input closes.")
    ] = False,
) -> None:
    """Serve one worker, and print its address as one line of JSON once it listens.

    The run's token is HARNESS_WORKER_TOKEN. With none, each local caller counts as the run.
    """
    token = os.environ.get("HARNESS_WORKER_TOKEN", "")
    exposed = not is_loopback(choose_host(host, port, bool(token)))
    if plaintext and (tls or tls_cert or tls_key):
        raise ConfigError("--plaintext can't go with --tls, --tls-cert or --tls-key")
    if tls_key and not tls_cert:
        raise ConfigError("--tls-key needs --tls-cert")
    protection = {}
    if tls or tls_cert or (exposed and not plaintext):
        from harness_rpc.server.certificates import tls_settings

        protection = tls_settings(tls_cert, tls_key)
    given = load_toml(options, dict) if options else {}
    found, experiment = bench_or_experiment(bench) if bench else (None, None)
    if experiment:
        from msgspec.structs import replace

        from harness_rpc.runner.planning.plan import make_plan

        plan = make_plan(replace(experiment, agent="idle", worker=experiment.worker | given), found)
        given = plan.worker_options(plan.settings.tasks[0], 0)
    start = prepare_start(
        found,
        factory,
        given,
        embodiment,
        host=host,
        port=port,
        http=http,
        token=token,
        exit_with_stdin=exit_with_stdin,
        **protection,
    )
    # This process becomes the worker: in the bench's own Python, and without the command line's
    # libraries or the token in its environment.
    with tempfile.TemporaryFile() as settings:
        settings.write(start.settings)
        settings.seek(0)
        os.set_inheritable(settings.fileno(), True)
        os.execve(start.argv[0], [*start.argv, str(settings.fileno())], start.variables)
